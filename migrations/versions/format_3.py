"""Format 3: Procrastinate 3.12's queue, attempts, risk budgets, pairing, and new columns."""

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
DOORS = """
ALTER TABLE people ADD liveness_excused boolean NOT NULL DEFAULT false;
ALTER TABLE doors
    DROP max_failures, DROP slowed_interval_s, DROP max_claim_failures,
    DROP failures, DROP last_try_at,
    ADD liveness text NOT NULL DEFAULT 'challenge',
    ADD risk_per_hour double precision NOT NULL DEFAULT 0.01,
    ADD max_photos_per_s integer NOT NULL DEFAULT 60,
    ADD budget_left double precision NOT NULL DEFAULT 1,
    ADD budget_spent_at timestamptz,
    ADD budget_tightened boolean NOT NULL DEFAULT false;
UPDATE doors SET liveness = 'off' WHERE cropped;
-- A restore repeats later changes of a door, so they must name only columns that exist. An empty
-- change would mean a deletion.
UPDATE revocations
    SET changes = changes - ARRAY['max_failures', 'slowed_interval_s', 'max_claim_failures']
    WHERE kind = 'doors';
DELETE FROM revocations WHERE kind = 'doors' AND changes = '{}';
UPDATE revocations SET changes = changes || jsonb_build_object(
        'liveness', CASE WHEN (changes -> 'cropped')::boolean THEN 'off' ELSE 'challenge' END)
    WHERE kind = 'doors' AND changes -> 'cropped' IS NOT NULL;
DROP TABLE claim_failures;
CREATE TABLE claim_budgets (
    claim text PRIMARY KEY,
    share_left double precision NOT NULL,
    spent_at timestamptz NOT NULL,
    tightened boolean NOT NULL
);
CREATE UNLOGGED TABLE attempts (
    id uuid PRIMARY KEY,
    door_id uuid NOT NULL REFERENCES doors ON DELETE CASCADE,
    frames integer NOT NULL DEFAULT 0,
    progress bytea NOT NULL,
    expires_at timestamptz NOT NULL
);
ALTER TABLE attempts ALTER progress SET STORAGE EXTERNAL;  -- it does not compress
CREATE TABLE pairing_codes (
    door_id uuid PRIMARY KEY REFERENCES doors ON DELETE CASCADE,
    digest text NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL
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
    driver.execute(COLUMNS + DOORS)
    # A new site gets the current queue from format 2, and a restore leaves the queue in place.
    if driver.execute("SELECT to_regtype('procrastinate_lock_mode')").fetchone()[0] is None:
        for name in QUEUE_MIGRATIONS:
            script = files("procrastinate.sql.migrations").joinpath(name).read_text()
            driver.execute(script.replace(" CONCURRENTLY", ""))  # not allowed in a transaction
