"""The worker for background jobs, which every server runs."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

import httpx

from app.biometrics.region import Modality
from app.services.audit import webhooks
from app.services.gallery import reembedding
from app.services.operations.retention import apply_retention
from app.services.site import Site
from app.store.queue import JobHandlers, run_worker

log = logging.getLogger(__name__)

REEMBEDDING_JOB_S = 5  # short, so that a server can stop promptly
RESTART_S = 2


@asynccontextmanager
async def background_jobs(site: Site) -> AsyncIterator[None]:
    """Jobs are run for as long as the block lasts."""
    # For webhooks. It follows no redirect, and uses no proxy from the environment.
    with httpx.Client(timeout=webhooks.TIMEOUT_S, trust_env=False) as http:
        worker = asyncio.create_task(_work_until_cancelled(site, _handlers(site, http)))
        try:
            yield
        finally:
            while not worker.done():  # a cancellation is lost if it arrives just as a wait ends
                worker.cancel()
                await asyncio.wait([worker], timeout=RESTART_S)


async def _work_until_cancelled(site: Site, handlers: JobHandlers) -> None:
    task = asyncio.current_task()
    while task and not task.cancelling():
        try:
            await run_worker(site.engine, handlers, shutdown_wait_s=2 * REEMBEDDING_JOB_S)
        except Exception as error:
            log.error("The job worker failed, and is started again: %s", type(error).__name__)
        if not task.cancelling():
            await asyncio.sleep(RESTART_S)


def _handlers(site: Site, http: httpx.Client) -> JobHandlers:
    def deliver(webhook: str, seq: int) -> None:
        webhooks.deliver(site, http, UUID(webhook), seq)

    def reembed(modality: str) -> None:
        if not reembedding.fill_pending(site, Modality(modality), REEMBEDDING_JOB_S):
            reembedding.continue_in_background(site, Modality(modality))

    return JobHandlers(deliver, reembed, retention=lambda: apply_retention(site))
