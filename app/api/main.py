"""Building the FastAPI application from the route modules."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI

from app.api import (
    attempts,
    doors,
    events,
    groups,
    health,
    importing,
    keys,
    observation,
    pairing,
    people,
    problems,
    recognition,
    samples,
    webhooks,
)
from app.api import site as site_routes
from app.services.operations.jobs import background_jobs
from app.services.site import Site

MODULES = (recognition, health, people, samples, importing, doors, groups, keys, events, webhooks)
# Threads that photos cannot occupy, so that a request is refused quickly when the queue is full.
SPARE_THREADS = 32


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = problems.Problem.model_json_schema()
        return document


def create_api(site: Site) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threads = site.models.queue.capacity + SPARE_THREADS
        current_default_thread_limiter().total_tokens = threads
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(threads))
        async with background_jobs(site):
            yield

    api = Api(
        title="Lintel",
        summary="Recognises people at doors from a photo of their palm or their eyes.",
        version=version("lintel-biometrics"),
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
        # FastAPI's API viewers load third-party scripts, so the console serves its own viewer.
        docs_url=None,
        redoc_url=None,
    )
    api.state.site, api.state.metrics = site, observation.Metrics()
    api.state.held_bytes = 0
    api.add_middleware(observation.Observed, metrics=api.state.metrics)
    problems.add_handlers(api)
    for module in (attempts, *MODULES, pairing, site_routes, observation):
        api.include_router(module.router)
    return api
