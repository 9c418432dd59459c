"""A private Postgres in the data folder, for sites that do not run their own."""

import logging
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock, Timeout
from sqlalchemy import URL

from app.errors import SetupError
from app.store.postgres_binaries import find_binaries

log = logging.getLogger(__name__)

USER = "lintel"
PORT = 5432  # only names the socket: nothing listens on the network
SOCKET_LINE, STATUS_LINE = 4, 7  # of postmaster.pid
WATCH_INTERVAL_S, JOIN_TIMEOUT_S = 1, 60
SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "shared_buffers": "512MB",  # taken only as it is used
    "log_error_verbosity": "terse",  # the details of an error quote people's data
}

# Postgres refuses to run as root, and another user may be unable to enter the data folder. In a
# user namespace it has an ordinary id and no privileges, but still owns root's files.
NOT_ROOT = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[URL]:
    """Start it, and stop it afterwards. If another process is in charge of it, just connect."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    server, leaving = _Server(data_dir.resolve()), Event()

    def watch() -> None:
        while not leaving.wait(WATCH_INTERVAL_S):
            if not _is_alive(server.cluster):
                try:
                    server.start()
                except (SetupError, OSError) as error:
                    log.error("%s", error)

    watcher = Thread(target=watch, daemon=True)
    try:
        deadline = time.monotonic() + JOIN_TIMEOUT_S
        while not server.start():
            if time.monotonic() > deadline:
                raise SetupError(f"Another Lintel is starting in {data_dir}. Try again.")
            time.sleep(0.2)
        watcher.start()
        query = {"host": str(server.sockets), "port": str(PORT)}
        yield URL.create("postgresql", USER, database="postgres", query=query)
    finally:
        leaving.set()
        if watcher.is_alive():
            watcher.join()
        server.stop()


class _Server:
    """Whoever holds the lock is in charge. If they go, another process takes over."""

    def __init__(self, data_dir: Path) -> None:
        self.cluster, self._log = data_dir / "postgres", data_dir / "postgres.log"
        self._lock = FileLock(data_dir / "postgres.lock", thread_local=False)
        self.sockets: Path | None = None  # not in the data folder, whose path may be too long

    def start(self) -> bool:
        """Whether it runs now, under this process or another."""
        if not self._lock.is_locked:
            with suppress(Timeout):
                self._lock.acquire(blocking=False)
        record = _record(self.cluster)
        if _is_alive(self.cluster):  # under another process, or it outlived a killed one
            ready = record[STATUS_LINE:] == ["ready"]
            self.sockets = Path(record[SOCKET_LINE]) if ready else self.sockets
            return ready
        if not self._lock.is_locked:
            return False
        if not (self.cluster / "PG_VERSION").exists():
            _create(find_binaries(None), self.cluster)
        if record and Path("/proc", record[0]).exists():  # another program has that id now
            (self.cluster / "postmaster.pid").unlink()
        self.sockets = self.sockets or Path(tempfile.mkdtemp(prefix="lintel-"))
        self.sockets.mkdir(mode=0o700, exist_ok=True)
        if self.sockets.lstat().st_uid != os.geteuid():
            raise SetupError(f"Another user has taken {self.sockets}. Restart Lintel.")
        settings = {**SETTINGS, "unix_socket_directories": self.sockets}
        options = shlex.join(f"--{name}={value}" for name, value in settings.items())
        self._control("start", "--log", self._log, "--options", options)
        return True

    def stop(self) -> None:
        if self._lock.is_locked:
            try:
                if _is_alive(self.cluster):
                    self._control("stop")
                if self.sockets:
                    shutil.rmtree(self.sockets, ignore_errors=True)
            finally:
                self._lock.release()

    def _control(self, *arguments: str | Path) -> None:
        binaries = find_binaries((self.cluster / "PG_VERSION").read_text().strip())
        command: list[str | Path] = [binaries / "pg_ctl", "--pgdata", self.cluster]
        _run([*command, "--wait", "--timeout=600", *arguments], hint=f" See {self._log}.")


def _record(cluster: Path) -> list[str]:
    try:
        return [line.strip() for line in (cluster / "postmaster.pid").read_text().splitlines()]
    except FileNotFoundError:
        return []


def _is_alive(cluster: Path) -> bool:
    """After a reboot the recorded process id may be any program's, so look where that works."""
    try:
        return Path("/proc", _record(cluster)[0], "cwd").readlink() == cluster
    except OSError, IndexError:
        return False


def _create(binaries: Path, cluster: Path) -> None:
    draft = cluster.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)
    # Trust is safe: only this user can enter the socket's folder.
    options = [f"--username={USER}", "--auth-local=trust", "--auth-host=reject"]
    _run([binaries / "initdb", "--pgdata", draft, *options, "--encoding=UTF8", "--locale=C"])
    draft.rename(cluster)


def _run(command: list[str | Path], hint: str = "") -> None:
    as_root = os.geteuid() == 0
    full = [*NOT_ROOT, *command] if as_root else command
    result = subprocess.run(full, capture_output=True, text=True, cwd="/")
    if result.returncode:
        if as_root and result.stderr.startswith("unshare"):
            hint = " Run Lintel as an ordinary user, or set LINTEL_DATABASE_URL."
        cause = result.stderr.strip().partition("\n")[0]
        raise SetupError(f"The embedded Postgres failed ({cause}).{hint}")
