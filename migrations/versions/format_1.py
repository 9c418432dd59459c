"""Format 1: people, badges, samples, pipelines, templates and keys."""

from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects.postgresql import JSONB

revision = "1"
down_revision = None


def _now(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now())


def _person() -> sa.Column[UUID]:
    owner = sa.ForeignKey("people.id", ondelete="CASCADE")
    return sa.Column("person_id", sa.Uuid, owner, nullable=False)


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    op.create_table(
        "site",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("key_fingerprint", sa.LargeBinary, nullable=False),
        sa.CheckConstraint("id = 1", name="site_is_single"),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
        _now("created_at"),
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("external_id", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("searchable", sa.Text, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("consent_method", sa.Text, nullable=False),
        _now("consent_at"),
        _now("created_at"),
    )
    op.create_table("badges", sa.Column("code", sa.Text, primary_key=True), _person())
    op.create_table(
        "samples",
        sa.Column("id", sa.Uuid, primary_key=True),
        _person(),
        sa.Column("modality", sa.Text, nullable=False),
        sa.Column("region", sa.LargeBinary, nullable=False),
        _now("created_at"),
    )
    op.create_table(
        "pipelines",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("modality", sa.Text, nullable=False, unique=True),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("family", sa.Text, nullable=False),
        sa.Column("weights", sa.LargeBinary, nullable=False),
        sa.Column("fitted", sa.LargeBinary, nullable=False),
        sa.Column("calibration", JSONB),
        _now("created_at"),
    )
    version = sa.ForeignKey("pipelines.version", ondelete="CASCADE")
    sample = sa.ForeignKey("samples.id", ondelete="CASCADE")
    op.create_table(
        "templates",
        sa.Column("version", sa.Text, version, primary_key=True),
        sa.Column("sample_id", sa.Uuid, sample, primary_key=True),
        _person(),
        sa.Column("partial", sa.Boolean, nullable=False),
        sa.Column("vector", HALFVEC, nullable=False),
        sa.Column("detail", sa.LargeBinary),
    )
    for table in ("badges", "samples", "templates"):
        op.create_index(f"{table}_person_id_idx", table, ["person_id"])
    op.create_index("templates_sample_id_idx", "templates", ["sample_id"])
    # Ciphertext does not compress, so Postgres need not try.
    op.execute("ALTER TABLE samples ALTER region SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE templates ALTER detail SET STORAGE EXTERNAL")
