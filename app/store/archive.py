"""A backup file: a ZIP with a manifest and each table in Postgres's COPY text format."""

import shutil
import zlib
from datetime import datetime
from pathlib import Path
from typing import IO, cast
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import psycopg
from psycopg import sql
from pydantic import BaseModel, ValidationError
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from app.errors import LintelError
from app.store.database import upgrade
from app.store.direct import driver
from app.store.site_key import put_in_place
from app.store.tables import Base, SiteRow

MANIFEST = "manifest.json"
NOTE = "The encryption key is not in this backup. Without it, the samples cannot be read."
# These tables hold temporary data, or are rebuilt by triggers.
LEFT_OUT = ("sessions", "claim_budgets", "attempts", "pairing_codes", "sketches", "tallies")
COUNTED = ("pipelines", "size")  # this column is left out too: a trigger recomputes it
DAMAGE = (BadZipFile, KeyError, EOFError, zlib.error)


class Manifest(BaseModel):
    note: str = NOTE
    format: str
    site: UUID
    key_fingerprint: str
    made_at: datetime
    tables: dict[str, list[str]]  # each table's columns; the tables are in loading order


class BadBackup(LintelError):
    def __init__(self, file: Path) -> None:
        super().__init__("bad_backup", f"{file} is damaged, or is not a Lintel backup.")


def write(snapshot: Session, file: Path) -> Manifest:
    """Write the backup atomically: `file` is never partly written."""
    site = snapshot.get_one(SiteRow, 1)
    manifest = Manifest(
        format=snapshot.scalar(text("SELECT version_num FROM alembic_version")),
        site=site.uid,
        key_fingerprint=site.key_fingerprint.hex(),
        made_at=snapshot.execute(select(func.now())).scalar_one(),
        tables={
            table.name: [
                column.name for column in table.columns if (table.name, column.name) != COUNTED
            ]
            for table in Base.metadata.sorted_tables
            if table.name not in LEFT_OUT
        },
    )
    draft = file.with_name(f"{file.name}.part")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    try:
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            for table, columns in manifest.tables.items():
                with (
                    archive.open(table, "w", force_zip64=True) as output,
                    driver(snapshot)
                    .cursor()
                    .copy(_copy_statement(table, columns, "TO STDOUT")) as rows,
                ):
                    for row in rows:
                        output.write(row)
        put_in_place(draft, file)
    finally:
        draft.unlink(missing_ok=True)
    return manifest


def manifest_of(file: Path) -> Manifest:
    try:
        with ZipFile(file) as archive:
            return Manifest.model_validate_json(archive.read(MANIFEST))
    except (*DAMAGE, ValidationError) as error:
        raise BadBackup(file) from error


def load(session: Session, file: Path, manifest: Manifest) -> None:
    """Replace all tables with those in the backup, then migrate them to the current format."""
    names = ", ".join(table.name for table in Base.metadata.sorted_tables)
    session.execute(text(f"DROP TABLE {names}, alembic_version"))
    session.expunge_all()
    upgrade(session.connection(), manifest.format)
    try:
        with ZipFile(file) as archive:
            for table, columns in manifest.tables.items():
                with (
                    archive.open(table) as rows,
                    driver(session)
                    .cursor()
                    .copy(_copy_statement(table, columns, "FROM STDIN")) as copy,
                ):
                    shutil.copyfileobj(rows, cast(IO[bytes], copy))
    except (*DAMAGE, psycopg.DataError, psycopg.IntegrityError) as error:
        raise BadBackup(file) from error
    upgrade(session.connection())


def _copy_statement(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) " + direction).format(sql.Identifier(table), names)
