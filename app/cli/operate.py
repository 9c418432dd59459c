"""Commands for whoever runs the server."""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import SetupError

if TYPE_CHECKING:
    from app.settings import Settings

DataDir = Annotated[Path | None, typer.Option(help="The site's folder. Default: LINTEL_DATA_DIR.")]


def _settings(data_dir: Path | None) -> "Settings":
    from app.settings import Settings

    return Settings(data_dir=data_dir) if data_dir else Settings()


def _existing_site(data_dir: Path | None) -> "Settings":
    """A mistyped folder must not become a new, empty site."""
    settings = _settings(data_dir)
    if not (settings.database_url or (settings.data_dir / "postgres").is_dir()):
        raise SetupError(f"There is no site in {settings.data_dir}. Name one with --data-dir.")
    return settings


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network.")] = "127.0.0.1",
    data_dir: DataDir = None,
) -> None:
    """Run the service."""
    settings = _settings(data_dir)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:  # first, so that a port in use cannot cost a new site the one showing of its key
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SetupError(f"Cannot listen on port {port}: {error.strerror}.") from error

    import uvicorn

    from app.api.main import create_api
    from app.services.keys import ensure_admin_key
    from app.services.site import open_site

    with listener, open_site(settings) as site:
        with site.transaction() as session:
            given = settings.admin_key.get_secret_value() if settings.admin_key else None
            if key := ensure_admin_key(session, given):
                print(f"Admin key, shown only now: {key}", flush=True)
        address = f"[{host}]" if family == socket.AF_INET6 else host
        print(f"Lintel is at http://{address}:{listener.getsockname()[1]}", flush=True)
        # No access log: a search for somebody would leave their name in it.
        config = uvicorn.Config(
            create_api(site), log_config=None, access_log=False, timeout_graceful_shutdown=20
        )
        uvicorn.Server(config).run([listener])


def models() -> None:
    """Download the detection models, and print their folder."""
    from app.biometrics.mediapipe.files import SHA256, read_model

    folder = _settings(None).model_dir
    for name in SHA256:
        read_model(folder, name)
    print(folder)


def reembed(data_dir: DataDir = None) -> None:
    """Make every template again from its kept region, refitting a paper method on the gallery."""
    from app.services.site import open_site

    with open_site(_existing_site(data_dir), refit=True):
        print("The gallery is re-embedded.")


def new_admin_key(data_dir: DataDir = None) -> None:
    """Replace the admin key, and print the new one."""
    from sqlalchemy.orm import Session

    from app.services.keys import replace_admin_key
    from app.services.site import open_database

    with (
        open_database(_existing_site(data_dir)) as engine,
        Session(engine) as session,
        session.begin(),
    ):
        key = replace_admin_key(session)
    print(key)
