"""How long each stage of the current request took."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

STAGES: ContextVar[dict[str, float] | None] = ContextVar("stages", default=None)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Add the seconds to that stage's. Outside a request they are dropped."""
    started = time.perf_counter()
    try:
        yield
    finally:
        if (stages := STAGES.get()) is not None:
            stages[name] = stages.get(name, 0) + time.perf_counter() - started
