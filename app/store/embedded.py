"""A private Postgres in the data folder, for sites that do not run their own."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL

from app.errors import SetupError
from app.store.postgres_binaries import find_binaries

USER = "lintel"
PORT = 5432  # only names the socket: nothing listens on the network
SOCKET_LINE = 4  # of postmaster.pid

# Postgres refuses to run as root, and another user may be unable to enter the data folder. In a
# user namespace it has an ordinary id and no privileges, but still owns root's files.
NOT_ROOT = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[URL]:
    """Start it, and stop it afterwards. If another process is in charge of it, just connect."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    cluster, in_charge = data_dir.resolve() / "postgres", FileLock(data_dir / "postgres.lock")
    try:
        in_charge.acquire(blocking=False)
    except Timeout:
        yield _url(cluster)
        return
    try:
        with _running(cluster):
            yield _url(cluster)
    finally:
        in_charge.release()


@contextmanager
def _running(cluster: Path) -> Iterator[None]:
    version = cluster / "PG_VERSION"
    binaries = find_binaries(version.read_text().strip() if version.exists() else None)
    if not version.exists():
        _create(binaries, cluster)
    control: list[str | Path] = [
        binaries / "pg_ctl",
        "--pgdata",
        cluster,
        "--wait",
        "--timeout=600",
    ]
    if _answers(binaries, cluster):  # it outlived a killed server
        _run([*control, "stop"])
    _forget_reused_process_id(cluster)
    log = cluster.parent / "postgres.log"
    # Not in the data folder, whose path may be longer than a socket's can be.
    with tempfile.TemporaryDirectory(prefix="lintel-") as sockets:
        settings = {
            "listen_addresses": "",
            "port": PORT,
            "unix_socket_directories": sockets,
            "jit": "off",  # compiling takes longer than any of our queries
            "log_error_verbosity": "terse",  # the details of an error quote people's data
        }
        options = shlex.join(f"--{name}={value}" for name, value in settings.items())
        try:
            _run([*control, "start", "--log", log, "--options", options], hint=f" See {log}.")
            yield
        finally:
            if _answers(binaries, cluster):
                _run([*control, "stop"])


def _answers(binaries: Path, cluster: Path) -> bool:
    """Ask the socket: after a reboot, the recorded process id may be any other program's."""
    if not (sockets := _sockets(cluster)):
        return False
    command = [str(binaries / "pg_isready"), "--quiet", f"--host={sockets}", f"--port={PORT}"]
    return subprocess.run([*command, f"--username={USER}", "--dbname=postgres"]).returncode < 2


def _forget_reused_process_id(cluster: Path) -> None:
    """Postgres will not start while another program has the process id that it last recorded."""
    record = cluster / "postmaster.pid"
    with suppress(OSError, IndexError):
        if Path("/proc", record.read_text().split()[0], "cwd").readlink() != cluster:
            record.unlink()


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


def _sockets(cluster: Path) -> str | None:
    try:
        return (cluster / "postmaster.pid").read_text().splitlines()[SOCKET_LINE]
    except (FileNotFoundError, IndexError):
        return None


def _url(cluster: Path) -> URL:
    if not (sockets := _sockets(cluster)):
        raise SetupError(f"Another Lintel is starting in {cluster.parent}. Try again.")
    query = {"host": sockets, "port": str(PORT)}
    return URL.create("postgresql", USER, database="postgres", query=query)
