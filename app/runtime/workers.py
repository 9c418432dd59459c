"""Worker processes for photos, because one Python process cannot keep many CPU cores busy."""

import logging
import multiprocessing
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, Concatenate, cast

from app.errors import SetupError
from app.stopwatch import STAGES

log = logging.getLogger(__name__)


class Workers[Shared]:
    """Work runs in an idle process. If there is none, it runs in the caller's thread."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._pipes: list[Connection] = []
        self._idle: list[Connection] = []
        self._inline_lock = Lock()

    def fork(self, count: int) -> None:
        """Start the worker processes. Call this only while nothing else is running.

        Each process inherits `shared` in its current state. It is not copied.
        """
        context = multiprocessing.get_context("fork")
        for _ in range(count):
            parent_end, child_end = context.Pipe()
            self._pipes.append(parent_end)
            context.Process(target=self._serve, args=[child_end], daemon=True).start()
            child_end.close()
        self._idle = list(self._pipes)

    def run[**Arguments, Result](
        self,
        work: Callable[Concatenate[Shared, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        try:
            pipe = self._idle.pop()  # the most recently used worker, whose caches are warm
        except IndexError:
            pipe = None
        if not pipe:
            return work(self._shared, *arguments, **options)
        try:
            pipe.send((work, arguments, options))
            result, stages = pipe.recv()
        except (EOFError, OSError) as error:
            log.error("A worker process has died. Threads do its work until Lintel restarts")
            raise SetupError("A worker failed. Try again.") from error
        self._idle.append(pipe)
        if (request_stages := STAGES.get()) is not None:
            request_stages.update(stages)
        if isinstance(result, Exception):
            raise result
        return cast(Result, result)

    def run_here_if_idle[**Arguments, Result](
        self,
        work: Callable[Concatenate[Shared, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Like `run`, but use this thread if no other work is running. That saves about 1 ms."""
        if len(self._idle) < len(self._pipes) or not self._inline_lock.acquire(blocking=False):
            return self.run(work, *arguments, **options)
        try:
            return work(self._shared, *arguments, **options)
        finally:
            self._inline_lock.release()

    def close(self) -> None:
        self._idle.clear()
        while self._pipes:
            self._pipes.pop().close()

    def _serve(self, pipe: Connection) -> None:
        """A worker's main loop. It ends when the server process ends, for any reason.

        It ignores stop signals, so that the server can finish its requests first.
        """
        self.close()
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signal_number, signal.SIG_IGN)
        with suppress(EOFError, OSError):
            while True:
                work, arguments, options = pipe.recv()
                stages: dict[str, float] = {}
                STAGES.set(stages)
                try:
                    result: Any = work(self._shared, *arguments, **options)
                except Exception as error:
                    error.add_note(traceback.format_exc())
                    result = error
                pipe.send((result, stages))
