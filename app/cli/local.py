"""What the commands that open a site's database share. Slow imports wait until they are needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import SetupError

if TYPE_CHECKING:
    from app.services.site import Site
    from app.settings import Settings

DataDir = Annotated[Path | None, typer.Option(help="The site's folder. Default: LINTEL_DATA_DIR.")]


def settings_for(data_dir: Path | None) -> Settings:
    from app.settings import Settings

    return Settings(data_dir=data_dir) if data_dir else Settings()


def existing(data_dir: Path | None) -> Settings:
    """A mistyped folder must not become a new, empty site."""
    settings = settings_for(data_dir)
    if not (settings.database_url or (settings.data_dir / "postgres").is_dir()):
        raise SetupError(f"There is no site in {settings.data_dir}. Name one with --data-dir.")
    return settings


@contextmanager
def site_in(data_dir: Path | None) -> Iterator[Site]:
    settings = existing(data_dir)

    from app.services.site import open_site

    with open_site(settings) as site:
        yield site


@contextmanager
def background_site_in(data_dir: Path | None) -> Iterator[Site]:
    """For bulk work. The process gets a low priority, so that a server's doors come first."""
    with site_in(data_dir) as site:
        os.nice(10)
        yield site
