"""Restoring a backup over the site that made it, without undoing what happened since."""

from sqlalchemy import select, text
from sqlalchemy.orm import Session

from app.store.tables import RevocationRow

# These tables keep their present rows. Of `pipelines`, only the calibration is kept.
KEPT_TABLES = (
    *("site", "events", "tallies", "revocations"),
    *("keys", "marks", "calibrations", "pipelines"),
)
_PUT_BACK = [
    "DELETE FROM site",
    "INSERT INTO site TABLE kept_site",
    "DELETE FROM events",
    "INSERT INTO events TABLE kept_events",
    "DELETE FROM tallies",
    "INSERT INTO tallies TABLE kept_tallies",
    "INSERT INTO calibrations TABLE kept_calibrations ON CONFLICT DO NOTHING",
    """UPDATE pipelines SET calibration = kept.calibration, calibration_id = kept.calibration_id,
            scoring_digest = kept.scoring_digest
        FROM kept_pipelines AS kept WHERE kept.version = pipelines.version""",
    # If the version has changed since, only the id is kept. It makes re-embedding refit.
    """UPDATE pipelines SET calibration_id = kept.calibration_id FROM kept_pipelines AS kept
        WHERE kept.active AND pipelines.active AND kept.modality = pipelines.modality
        AND pipelines.calibration_id IS NULL""",
    "DELETE FROM keys WHERE id IN (SELECT id FROM kept_keys)",
    """INSERT INTO keys SELECT * FROM kept_keys
        WHERE door_id IS NULL OR door_id IN (SELECT id FROM doors)""",
    """INSERT INTO marks SELECT * FROM kept_marks
        WHERE person_id IS NULL OR person_id IN (SELECT id FROM people) ON CONFLICT DO NOTHING""",
]
_PUT_BACK_REVOCATIONS = """
    INSERT INTO revocations TABLE kept_revocations ON CONFLICT DO NOTHING RETURNING id"""


def lock_site_table(session: Session) -> None:
    """Every other transaction waits from now until this one ends."""
    session.execute(text("LOCK site"))


def set_aside_present_rows(session: Session) -> None:
    for name in KEPT_TABLES:
        session.execute(text(f"CREATE TEMP TABLE kept_{name} ON COMMIT DROP AS TABLE {name}"))


def put_back_present_rows(session: Session) -> list[RevocationRow]:
    """Returns the revocations that are newer than the backup, oldest first."""
    for statement in _PUT_BACK:
        session.execute(text(statement))
    is_newer = RevocationRow.id.in_(session.scalars(text(_PUT_BACK_REVOCATIONS)).all())
    return list(session.scalars(select(RevocationRow).where(is_newer).order_by(RevocationRow.seq)))
