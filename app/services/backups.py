"""Backing a site up, restoring it, and rotating its encryption key."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, select, text, update
from sqlalchemy.orm import Session

from app.errors import Conflict, SetupError
from app.services.action import Action, Event
from app.services.site import Site
from app.store import archive
from app.store.rekeying import rekey_gallery, rekey_site
from app.store.site_key import Lasting, Secrets, read_key
from app.store.tables import BadgeRow, Base, PersonRow, RevocationRow, SiteRow
from app.store.vault import Vault

# Restoring over the site itself keeps these as they are now; of a pipeline, its calibration.
# If the version has changed since, the id alone is kept, so that re-embedding calibrates anew.
PRESENT = ("site", "events", "tallies", "revocations", "keys", "marks", "calibrations", "pipelines")
PUT_BACK = """
    DELETE FROM site; INSERT INTO site TABLE kept_site;
    DELETE FROM events; INSERT INTO events TABLE kept_events;
    DELETE FROM tallies; INSERT INTO tallies TABLE kept_tallies;
    INSERT INTO calibrations TABLE kept_calibrations ON CONFLICT DO NOTHING;
    UPDATE pipelines SET calibration = kept.calibration, calibration_id = kept.calibration_id
        FROM kept_pipelines AS kept WHERE kept.version = pipelines.version;
    UPDATE pipelines SET calibration_id = kept.calibration_id FROM kept_pipelines AS kept
        WHERE kept.active AND pipelines.active AND kept.modality = pipelines.modality
        AND pipelines.calibration_id IS NULL;
    DELETE FROM keys WHERE id IN (SELECT id FROM kept_keys);
    INSERT INTO keys SELECT * FROM kept_keys
        WHERE door_id IS NULL OR door_id IN (SELECT id FROM doors);
    INSERT INTO marks SELECT * FROM kept_marks
        WHERE person_id IS NULL OR person_id IN (SELECT id FROM people) ON CONFLICT DO NOTHING"""
LATER = "INSERT INTO revocations TABLE kept_revocations ON CONFLICT DO NOTHING RETURNING id"


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    reapplied: int | None  # later erasures and revocations; None if this was another database


def back_up(site: Site, file: Path) -> archive.Manifest:
    with site.snapshot() as session:
        manifest = archive.write(session, file)
    with site.action() as action:
        action.record(Event.SITE_BACKED_UP, made_at=manifest.made_at)
    return manifest


def restore(site: Site, file: Path, key_file: Path | None, *, replace: bool) -> Restored:
    """In one transaction. The site need not have been opened: its database may be empty."""
    manifest = archive.manifest_of(file)
    secret = _key_of(site, manifest, key_file)
    with site.action(gallery=True, long=True) as action:
        session = action.session
        session.execute(text("LOCK site"))
        here = session.get(SiteRow, 1)
        if session.scalar(select(exists(PersonRow))) and not replace:
            detail = "This site has people, and those enrolled since the backup would be lost."
            raise Conflict("site_not_empty", f"{detail} To go on, add --replace.")
        old = Vault(secret)
        new = site.keyring.vault(here.key_fingerprint) if here else site.keyring.first(secret)
        if same := here is not None and here.uid == manifest.site:
            for name in PRESENT:
                session.execute(
                    text(f"CREATE TEMP TABLE kept_{name} ON COMMIT DROP AS TABLE {name}")
                )
        archive.load(session, file, manifest)
        if new.fingerprint != old.fingerprint:
            rekey_gallery(session, old, new)
            rekey_site(session, old, new)
        reapplied = _bring_up_to_date(action) if same else None
        action.record(Event.SITE_RESTORED, made_at=manifest.made_at, reapplied=reapplied)
    return Restored(manifest.made_at, reapplied)


def rotate_key(site: Site) -> int:
    """In one transaction, while doors go on working. Return the number of samples."""
    with site.action(gallery=True, long=True) as action:
        old = site.secrets(action.session)
        new = site.keyring.prepare(old.vault)
        count = rekey_gallery(action.session, old.vault, new)
        turn = action.turn
        # Whoever has the old key must not be able to sign the events from here on.
        audit = old.lasting.audit | {turn.seq + 1: secrets.token_hex()}
        turn.secrets = Secrets(new, Lasting(pepper=old.lasting.pepper, audit=audit))
        rekey_site(action.session, old.vault, new).secrets = turn.secrets.lasting.sealed(new)
        action.session.flush()
        action.record(Event.SITE_REKEYED, samples=count)
    site.keyring.settle(new)
    return count


def _key_of(site: Site, manifest: archive.Manifest, key_file: Path | None) -> str:
    fingerprint = bytes.fromhex(manifest.key_fingerprint)
    secret = read_key(key_file) if key_file else site.keyring.secret_for(fingerprint, retired=True)
    if not secret or Vault(secret).fingerprint != fingerprint:
        raise SetupError("Name the encryption key that the backup was made under, with --key-file.")
    return secret


def _bring_up_to_date(action: Action) -> int:
    session = action.session
    for statement in PUT_BACK.split(";"):
        session.execute(text(statement))
    later = RevocationRow.id.in_(session.scalars(text(LATER)).all())
    revocations = session.scalars(
        select(RevocationRow).where(later).order_by(RevocationRow.seq)
    ).all()
    for one in revocations:
        _reapply(session, action.turn.secrets, one)
    return len(revocations)


def _reapply(session: Session, keys: Secrets, revoked: RevocationRow) -> None:
    table = Base.metadata.tables[revoked.kind]
    which: list[ColumnElement[bool]]
    if table is BadgeRow.__table__:
        codes = session.scalars(select(BadgeRow.code).filter_by(person_id=revoked.subject))
        which = [BadgeRow.code.in_([code for code in codes if keys.digest(code) == revoked.other])]
    else:
        first, *second = table.primary_key
        which = [first == revoked.subject, *(column == UUID(revoked.other) for column in second)]
    statement = update(table).values(revoked.changes) if revoked.changes else delete(table)
    session.execute(statement.where(*which))
    if table is PersonRow.__table__ and not revoked.changes:  # as `privacy.erase` does
        others = RevocationRow.subject == revoked.subject, RevocationRow.id != revoked.id
        session.execute(delete(RevocationRow).where(*others, RevocationRow.kind != revoked.kind))
