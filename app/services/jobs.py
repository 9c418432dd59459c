"""Background work, on Procrastinate's queue in Postgres. Every server runs a worker."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

import httpx
from procrastinate import App, PsycopgConnector, RetryStrategy

from app.biometrics.region import Modality
from app.services import privacy, reembedding, webhooks
from app.services.models import Models
from app.store.database import CONNECTION
from app.store.queue import Job

log = logging.getLogger(__name__)

DELIVERY = RetryStrategy(max_attempts=15, exponential_wait=2)  # after 2 s, 4 s, ... 18 hours in all
SLICE_S = 5  # of re-embedding in one job, so that a server can stop promptly
CONCURRENCY = 8  # mostly waiting for webhooks' targets
RESTART_S = 2


@asynccontextmanager
async def working(models: Models) -> AsyncIterator[None]:
    # A target's redirect is not followed, and no proxy from the environment is used.
    with httpx.Client(timeout=webhooks.TIMEOUT_S, trust_env=False) as http:
        worker = asyncio.create_task(_work(models, http))
        try:
            yield
        finally:
            while not worker.done():  # a cancellation is lost if it lands as a wait ends
                worker.cancel()
                await asyncio.wait([worker], timeout=RESTART_S)


async def _work(models: Models, http: httpx.Client) -> None:
    task = asyncio.current_task()
    while task and not task.cancelling():
        try:
            async with _queue(models, http).open_async() as queue:
                await queue.run_worker_async(
                    concurrency=CONCURRENCY,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    fetch_job_polling_interval=1,  # for retries; a new job wakes it at once
                    shutdown_graceful_timeout=2 * SLICE_S,
                )
        except Exception as error:
            log.error("Background work has stopped, and starts again: %s", type(error).__name__)
        if not task.cancelling():
            await asyncio.sleep(RESTART_S)


def _queue(models: Models, http: httpx.Client) -> App:
    site = models.site
    url = site.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    queue = App(connector=PsycopgConnector(conninfo=url, kwargs=CONNECTION, min_size=1, max_size=4))

    @queue.task(name=Job.DELIVER, retry=DELIVERY)
    def deliver(webhook: str, seq: int) -> None:
        webhooks.deliver(site, http, UUID(webhook), seq)

    @queue.task(name=Job.REEMBED, retry=RetryStrategy(wait=30))
    def reembed(modality: str) -> None:
        if not reembedding.advance(models, Modality(modality), SLICE_S):
            reembedding.leave_to_the_queue(site, Modality(modality))

    @queue.periodic(cron="*/10 * * * *")
    @queue.task(name="retention", lock="retention")
    def retention(timestamp: int) -> None:
        privacy.apply_retention(site)

    @queue.periodic(cron="* * * * *")
    @queue.task(name="rescue")
    async def rescue(timestamp: int) -> None:
        """Put back the jobs of a server that was killed."""
        for job in await queue.job_manager.get_stalled_jobs():
            await queue.job_manager.retry_job(job)

    return queue
