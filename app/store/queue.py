"""The queue of background jobs. It is Procrastinate's, in the site's own database."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

from procrastinate import App, PsycopgConnector, RetryStrategy, SyncPsycopgConnector
from sqlalchemy import Engine, text
from sqlalchemy.orm import Session

from app.store.database import CONNECTION
from app.store.direct import Driver

WEBHOOK_RETRIES = RetryStrategy(max_attempts=15, exponential_wait=2)  # 2 s, 4 s, ...: 18 hours
CONCURRENCY = 8  # most jobs only wait for a webhook's target


class Job(StrEnum):
    DELIVER = "deliver"
    REEMBED = "reembed"


@dataclass(frozen=True)
class JobHandlers:
    """Each takes the arguments that `defer` was given. A job that raises is tried again."""

    deliver: Callable[..., None]
    reembed: Callable[..., None]
    retention: Callable[[], None]  # runs every ten minutes


def defer(connection: Driver, job: Job, **arguments: Any) -> None:
    """Add a job in the caller's transaction, so that it exists only if that commits."""
    lock = None if job is Job.DELIVER else job  # jobs with a lock run one at a time
    _app().configure_task(job, connection=connection, lock=lock).defer(**arguments)


def waiting_jobs(session: Session) -> int:
    query = text("SELECT count(*) FROM procrastinate_jobs WHERE status = 'todo'")
    return int(session.execute(query).scalar_one())


async def run_worker(engine: Engine, handlers: JobHandlers, shutdown_wait_s: float) -> None:
    """Run jobs until the task is cancelled."""
    url = engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    queue = App(connector=PsycopgConnector(conninfo=url, kwargs=CONNECTION, min_size=1, max_size=4))
    queue.task(name=Job.DELIVER, retry=WEBHOOK_RETRIES)(handlers.deliver)
    queue.task(name=Job.REEMBED, retry=RetryStrategy(wait=30))(handlers.reembed)

    @queue.periodic(cron="*/10 * * * *")
    @queue.task(name="retention", lock="retention")
    def retention(timestamp: int) -> None:
        handlers.retention()

    @queue.periodic(cron="* * * * *")
    @queue.task(name="rescue")
    async def retry_jobs_of_dead_servers(timestamp: int) -> None:
        for job in await queue.job_manager.get_stalled_jobs():
            await queue.job_manager.retry_job(job)

    async with queue.open_async():
        await queue.run_worker_async(
            concurrency=CONCURRENCY,
            delete_jobs="always",
            install_signal_handlers=False,
            fetch_job_polling_interval=1,  # for retries; a new job wakes the worker at once
            shutdown_graceful_timeout=shutdown_wait_s,
        )


@cache
def _app() -> App:
    return App(connector=SyncPsycopgConnector())  # never opened: it uses callers' connections
