"""How long each stage of the current request took."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

STAGES: ContextVar[dict[str, float] | None] = ContextVar("stages", default=None)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Add the elapsed seconds to the named stage. Time spent in nested stages is excluded."""
    stages = STAGES.get()
    stages = {} if stages is None else stages  # outside a request
    started, recorded_before_s = time.perf_counter(), sum(stages.values())
    try:
        yield
    finally:
        nested_s = sum(stages.values()) - recorded_before_s
        stages[name] = stages.get(name, 0) + time.perf_counter() - started - nested_s
