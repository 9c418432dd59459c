"""Combining the work of concurrent callers into batches, which is faster on a GPU."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Lock

import torch


class Batcher[Item, Result]:
    """A caller that finds the device free runs the queued items, up to `limit` at a time.

    It starts at once, and never waits for a batch to fill.
    """

    def __init__(self, work: Callable[[Sequence[Item]], list[Result]], limit: int) -> None:
        self.limit, self._work = limit, work
        self._waiting: deque[tuple[Item, Future[Result]]] = deque()
        self._device_lock = Lock()

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        futures = [Future[Result]() for _ in items]
        self._waiting.extend(list(zip(items, futures, strict=True)))
        for future in futures:
            while not future.done():
                with self._device_lock:
                    if not future.done():
                        self._run_one_batch()
        return [future.result() for future in futures]

    def _run_one_batch(self) -> None:
        batch = [self._waiting.popleft() for _ in range(min(self.limit, len(self._waiting)))]
        try:
            results = self._work([item for item, _ in batch])
        except BaseException as error:
            if isinstance(error, torch.OutOfMemoryError) and len(batch) > 1:
                self.limit = len(batch) // 2
                self._waiting.extendleft(reversed(batch))
                return
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
