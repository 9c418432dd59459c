"""Running the real command."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.client import Client

LINTEL = Path(sys.executable).with_name("lintel")


def run(*arguments, **settings):
    environment = {**os.environ, **settings}
    return subprocess.run([LINTEL, *arguments], env=environment, capture_output=True, text=True)


def succeed(*arguments, **settings):
    result = run(*arguments, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@dataclass
class Server:
    process: subprocess.Popen
    said: str

    def told(self, start):
        """The last word of the line that starts so."""
        lines = (line for line in self.said.splitlines() if line.startswith(start))
        return next((line.split()[-1] for line in lines), None)

    @property
    def url(self):
        return self.told("Lintel is at")

    @property
    def key(self):
        return self.told("Admin key")

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key or self.key}"}
        return Client(httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60))


@contextmanager
def launched(*arguments, stop=signal.SIGTERM, log=None, **settings):
    command, environment = [LINTEL, *arguments], {**os.environ, **settings}
    options = {"env": environment, "stdout": subprocess.PIPE, "stderr": log, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            said = ""
            while "Lintel is at" not in said:
                said += (line := process.stdout.readline())
                assert line, "the server did not start"
            yield Server(process, said)
        finally:
            process.send_signal(stop)


def server(folder, port=0, **options):
    return launched("serve", "--port", str(port), "--data-dir", folder, **options)
