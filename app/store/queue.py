"""Putting background jobs on Procrastinate's queue, in the caller's transaction."""

from enum import StrEnum
from functools import cache
from typing import Any

from procrastinate import App, SyncPsycopgConnector
from sqlalchemy import text
from sqlalchemy.orm import Session

from app.store.direct import Driver


class Job(StrEnum):
    DELIVER = "deliver"
    REEMBED = "reembed"


def defer(connection: Driver, job: Job, **arguments: Any) -> None:
    """The job exists if, and only if, the transaction commits."""
    lock = None if job is Job.DELIVER else job  # one at a time, on all replicas
    _app().configure_task(job, connection=connection, lock=lock).defer(**arguments)


def waiting_jobs(session: Session) -> int:
    query = text("SELECT count(*) FROM procrastinate_jobs WHERE status = 'todo'")
    return int(session.execute(query).scalar_one())


@cache
def _app() -> App:
    return App(connector=SyncPsycopgConnector())  # never opened: it borrows connections
