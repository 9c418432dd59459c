"""Helpers for commands that open a site's database. Slow imports are inside the functions."""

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
    """Return the settings of an existing site. A mistyped folder must not create a new site."""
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
    """Open the site for bulk work, at a low CPU priority so that door requests are not slowed."""
    with site_in(data_dir) as site:
        os.nice(10)
        yield site
