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
    "shared_buffers": "512MB",  # memory is allocated only when it is used
    "log_error_verbosity": "terse",  # error details can contain personal data
}

# Postgres refuses to run as root, and another user may be unable to enter the data folder. In a
# user namespace it has an ordinary id and no privileges, but still owns root's files.
NOT_ROOT = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[URL]:
    """Start it, and stop it afterwards. If another process manages it, only connect."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    server, stopping = _Server(data_dir.resolve()), Event()

    def watch() -> None:
        while not stopping.wait(WATCH_INTERVAL_S):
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
        stopping.set()
        if watcher.is_alive():
            watcher.join()
        server.stop()


class _Server:
    """The process that holds the lock manages Postgres. If it exits, another one takes over."""

    def __init__(self, data_dir: Path) -> None:
        self.cluster, self._log = data_dir / "postgres", data_dir / "postgres.log"
        self._lock = FileLock(data_dir / "postgres.lock", thread_local=False)
        self.sockets: Path | None = None  # not in the data folder, whose path may be too long

    def start(self) -> bool:
        """Start Postgres if needed. Return whether it is ready, whichever process started it."""
        if not self._lock.is_locked:
            with suppress(Timeout):
                self._lock.acquire(blocking=False)
        pid_file = _read_pid_file(self.cluster)
        if _is_alive(self.cluster):  # started by another process, which may have been killed
            ready = pid_file[STATUS_LINE:] == ["ready"]
            self.sockets = Path(pid_file[SOCKET_LINE]) if ready else self.sockets
            return ready
        if not self._lock.is_locked:
            return False
        if not (self.cluster / "PG_VERSION").exists():
            _create_cluster(find_binaries(None), self.cluster)
        if pid_file and Path("/proc", pid_file[0]).exists():  # another program now has that pid
            (self.cluster / "postmaster.pid").unlink()
        self.sockets = self.sockets or Path(tempfile.mkdtemp(prefix="lintel-"))
        self.sockets.mkdir(mode=0o700, exist_ok=True)
        if self.sockets.lstat().st_uid != os.geteuid():
            raise SetupError(f"Another user owns {self.sockets}. Restart Lintel.")
        settings = {**SETTINGS, "unix_socket_directories": self.sockets}
        options = shlex.join(f"--{name}={value}" for name, value in settings.items())
        self._pg_ctl("start", "--log", self._log, "--options", options)
        return True

    def stop(self) -> None:
        if self._lock.is_locked:
            try:
                if _is_alive(self.cluster):
                    self._pg_ctl("stop")
                if self.sockets:
                    shutil.rmtree(self.sockets, ignore_errors=True)
            finally:
                self._lock.release()

    def _pg_ctl(self, *arguments: str | Path) -> None:
        binaries = find_binaries((self.cluster / "PG_VERSION").read_text().strip())
        command: list[str | Path] = [binaries / "pg_ctl", "--pgdata", self.cluster]
        _run([*command, "--wait", "--timeout=600", *arguments], hint=f" See {self._log}.")


def _read_pid_file(cluster: Path) -> list[str]:
    try:
        return [line.strip() for line in (cluster / "postmaster.pid").read_text().splitlines()]
    except FileNotFoundError:
        return []


def _is_alive(cluster: Path) -> bool:
    """Check the process's working directory: after a reboot, another program may have its pid."""
    try:
        return Path("/proc", _read_pid_file(cluster)[0], "cwd").readlink() == cluster
    except OSError, IndexError:
        return False


def _create_cluster(binaries: Path, cluster: Path) -> None:
    draft = cluster.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)
    # Trust authentication is safe: only this user can enter the socket's folder.
    options = [f"--username={USER}", "--auth-local=trust", "--auth-host=reject"]
    _run([binaries / "initdb", "--pgdata", draft, *options, "--encoding=UTF8", "--locale=C"])
    draft.rename(cluster)


def _run(command: list[str | Path], hint: str = "") -> None:
    as_root = os.geteuid() == 0
    full_command = [*NOT_ROOT, *command] if as_root else command
    result = subprocess.run(full_command, capture_output=True, text=True, cwd="/")
    if result.returncode:
        if as_root and result.stderr.startswith("unshare"):
            hint = " Run Lintel as an ordinary user, or set LINTEL_DATABASE_URL."
        cause = result.stderr.strip().partition("\n")[0]
        raise SetupError(f"The embedded Postgres failed ({cause}).{hint}")
