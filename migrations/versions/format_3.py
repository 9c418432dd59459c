"""Format 3: Procrastinate 3.12's job queue, and the earliest start of a visitor's retention."""

from importlib.resources import files
from typing import Any

from alembic import op

revision = "3"
down_revision = "2"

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
    driver.execute("ALTER TABLE people ADD retained_from timestamptz")
    # A new site gets the current queue from format 2, and a restore leaves the queue in place.
    if driver.execute("SELECT to_regtype('procrastinate_lock_mode')").fetchone()[0] is None:
        for name in QUEUE_MIGRATIONS:
            script = files("procrastinate.sql.migrations").joinpath(name).read_text()
            driver.execute(script.replace(" CONCURRENTLY", ""))  # not allowed in a transaction
