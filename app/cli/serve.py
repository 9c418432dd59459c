"""`lintel serve`, and `lintel demo`."""

import logging
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.local import DataDir, settings_for
from app.errors import SetupError

if TYPE_CHECKING:
    from app.services.site import Site
    from app.settings import Settings

Port = Annotated[int, typer.Option(min=0, max=65535)]


def serve(
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network.")] = "127.0.0.1",
    data_dir: DataDir = None,
) -> None:
    """Run the service."""
    _run_server(settings_for(data_dir), host, port)


def demo(
    port: Port = 8000,
    photos: Annotated[Path, typer.Option(help="Where to put photos to try.")] = Path("lintel-demo"),
) -> None:
    """Run a temporary site with generated palms, to try everything without a camera."""
    from app.cli.demo_site import populate
    from app.settings import Settings

    def prepare(site: Site) -> None:
        door_key = populate(site, photos)
        print(f"All people and palms here are synthetic. Photos to try are in {photos}.")
        print(f"The demo door's key: {door_key}")

    with tempfile.TemporaryDirectory(prefix="lintel-demo-") as folder:
        # Ignore the settings of any real site, so that the demo never opens its database.
        settings = Settings.model_construct(data_dir=Path(folder), model_dir=Settings().model_dir)
        _run_server(settings, "127.0.0.1", port, prepare)


def _run_server(
    settings: Settings, host: str, port: int, prepare: Callable[[Site], None] | None = None
) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Open the port first. A new site shows its admin key only once, so it must not fail after that.
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SetupError(f"Cannot listen on port {port}: {error.strerror}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{address}:{listener.getsockname()[1]}"

    import uvicorn

    from app.api.main import create_api
    from app.cli.logs import log_as_json
    from app.console.pages import add_console
    from app.services.auth import service as auth
    from app.services.auth import sessions
    from app.services.gallery.reembedding import prepare_to_serve
    from app.services.site import open_site

    log_as_json(logging.WARNING if prepare else logging.INFO)
    with listener, open_site(settings) as site:
        prepare_to_serve(site)
        api, configured_key = add_console(create_api(site)), settings.admin_key
        first_key = auth.create_first_admin_key(
            site, configured_key.get_secret_value() if configured_key else None
        )
        if first_key and not configured_key:
            print(f"Admin key, shown only now: {first_key.secret}", flush=True)
        if first_key:
            print(f"Sign in, once: {url}/#link={sessions.create_link(site, first_key.row.id)}")
        if prepare:
            prepare(site)
        site.models.start_workers()
        print(f"Lintel is at {url}", flush=True)
        config = uvicorn.Config(
            api, log_config=None, access_log=False, timeout_graceful_shutdown=20
        )
        uvicorn.Server(config).run([listener])
