"""Running the real `lintel` command, for the benchmarks, the trials and the tests."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from lintel_client import Lintel

LINTEL = Path(sys.executable).with_name("lintel")


def run(*arguments: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, **settings}
    return subprocess.run([LINTEL, *arguments], env=environment, capture_output=True, text=True)


def succeed(*arguments: str | Path, **settings: str) -> str:
    result = run(*arguments, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@dataclass
class Server:
    process: subprocess.Popen[str]
    said: str

    def told(self, start: str) -> str:
        """Return the last word of the first output line that begins with `start`."""
        lines = (line for line in self.said.splitlines() if line.startswith(start))
        return next((line.split()[-1] for line in lines), "")

    @property
    def url(self) -> str:
        return self.told("Lintel is at")

    @property
    def key(self) -> str:
        return self.told("Admin key")

    def connect(self, key: str = "") -> Lintel:
        return Lintel(self.url, key or self.key, timeout_s=120, retries=0)

    def memory_mb(self) -> float:
        """Return the memory of all the server's processes, with shared pages counted once."""
        pid = self.process.pid
        pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        totals = (Path(f"/proc/{process_id}/smaps_rollup").read_text() for process_id in pids)
        return sum(int(text.split("Pss:")[1].split()[0]) for text in totals) / 1000


@contextmanager
def launched(
    *arguments: str | Path, stop: int = signal.SIGTERM, log: IO[Any] | None = None, **settings: str
) -> Iterator[Server]:
    with subprocess.Popen(
        [LINTEL, *arguments],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=log,
        text=True,
    ) as process:
        try:
            output = ""
            while "Lintel is at" not in output and process.stdout:
                output += (line := process.stdout.readline())
                assert line, "the server did not start"
            yield Server(process, output)
        finally:
            process.send_signal(stop)


def server(folder: Path, port: int = 0, **options: Any) -> AbstractContextManager[Server]:
    return launched("serve", "--port", str(port), "--data-dir", folder, **options)
