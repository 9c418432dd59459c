"""Worker processes for photos, since one interpreter cannot keep many cores busy."""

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
        self._here = Lock()

    def fork(self, count: int) -> None:
        """While nothing else runs. Each process gets `shared` as it is, without a copy."""
        context = multiprocessing.get_context("fork")
        for _ in range(count):
            ours, theirs = context.Pipe()
            self._pipes.append(ours)
            context.Process(target=self._serve, args=[theirs], daemon=True).start()
            theirs.close()
        self._idle = list(self._pipes)

    def run[**Arguments, Result](
        self,
        work: Callable[Concatenate[Shared, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        try:
            pipe = self._idle.pop()  # the last to be used, whose caches are warm
        except IndexError:
            pipe = None
        if not pipe:
            return work(self._shared, *arguments, **options)
        try:
            pipe.send((work, arguments, options))
            result, stages = pipe.recv()
        except (EOFError, OSError) as error:
            log.error("A worker process has died. Threads do its work until the next start")
            raise SetupError("A worker failed. Try again.") from error
        self._idle.append(pipe)
        if (ours := STAGES.get()) is not None:
            ours.update(stages)
        if isinstance(result, Exception):
            raise result
        return cast(Result, result)

    def run_here_if_idle[**Arguments, Result](
        self,
        work: Callable[Concatenate[Shared, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """While nothing else is under way it stays in this thread, which saves a millisecond."""
        if len(self._idle) < len(self._pipes) or not self._here.acquire(blocking=False):
            return self.run(work, *arguments, **options)
        try:
            return work(self._shared, *arguments, **options)
        finally:
            self._here.release()

    def close(self) -> None:
        self._idle.clear()
        while self._pipes:
            self._pipes.pop().close()

    def _serve(self, pipe: Connection) -> None:
        """It ends when the server does, however that ends, and not before its requests have."""
        self.close()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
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
