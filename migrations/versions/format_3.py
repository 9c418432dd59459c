"""Format 3: Procrastinate 3.12's queue, and columns for retention, scoring versions and replays."""

from importlib.resources import files
from typing import Any

from alembic import op

revision = "3"
down_revision = "2"

COLUMNS = """
ALTER TABLE people ADD retained_from timestamptz;
ALTER TABLE pipelines ADD scoring_digest text NOT NULL DEFAULT '';
ALTER TABLE samples ADD has_photo_hash boolean NOT NULL DEFAULT true;
-- Format 2 stores a sample and its photo's mark in one transaction, so their times are equal.
UPDATE samples SET has_photo_hash = false WHERE NOT EXISTS (
    SELECT FROM marks WHERE marks.person_id = samples.person_id AND enrolled AND at = created_at
);
"""
QUEUE_MIGRATIONS = [
    "03.11.00_01_pre_fetch_job_skip_null_lock.sql",
    "03.12.00_01_pre_add_lock_mode.sql",
    "03.12.00_02_pre_retry_job_fail_on_queueing_lock_conflict.sql",
    "03.12.00_03_pre_add_todo_doing_lock_index.sql",
    "03.12.00_50_post_add_lock_mode.sql",
    "03.12.00_51_post_drop_id_lock_index.sql",
]


def upgrade() -> None:
    driver: Any = op.get_bind().connection.driver_connection
    driver.execute(COLUMNS)
    # A new site gets the current queue from format 2, and a restore leaves the queue in place.
    if driver.execute("SELECT to_regtype('procrastinate_lock_mode')").fetchone()[0] is None:
        for name in QUEUE_MIGRATIONS:
            script = files("procrastinate.sql.migrations").joinpath(name).read_text()
            driver.execute(script.replace(" CONCURRENTLY", ""))  # not allowed in a transaction
