"""How long each stage of the current request took."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

STAGES: ContextVar[dict[str, float] | None] = ContextVar("stages", default=None)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Add the seconds to that stage's. A stage within it counts only for itself."""
    stages = STAGES.get()
    stages = {} if stages is None else stages  # outside a request
    started, before = time.perf_counter(), sum(stages.values())
    try:
        yield
    finally:
        within = sum(stages.values()) - before
        stages[name] = stages.get(name, 0) + time.perf_counter() - started - within
