"""The stored format. Any change here needs a migration."""

from datetime import datetime
from typing import Any, ClassVar
from uuid import UUID, uuid4

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import CheckConstraint, DateTime, ForeignKey, MetaData, Text, func
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "%(table_name)s_%(column_0_name)s_idx",
            "uq": "%(table_name)s_%(column_0_name)s_key",
        }
    )
    type_annotation_map: ClassVar = {str: Text, datetime: DateTime(timezone=True)}


class SiteRow(Base):
    __tablename__ = "site"
    __table_args__ = (CheckConstraint("id = 1", name="site_is_single"),)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    key_fingerprint: Mapped[bytes]


class KeyRow(Base):
    __tablename__ = "api_keys"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    role: Mapped[str]
    digest: Mapped[bytes] = mapped_column(unique=True)  # SHA-256
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())


class PersonRow(Base):
    __tablename__ = "people"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    external_id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    searchable: Mapped[str]  # both, case-folded here because not every Postgres knows Unicode
    active: Mapped[bool] = mapped_column(default=True)
    consent_method: Mapped[str]
    consent_at: Mapped[datetime] = mapped_column(server_default=func.now())
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())

    badges: Mapped[list["BadgeRow"]] = relationship(
        cascade="all, delete-orphan", passive_deletes=True, order_by="BadgeRow.code"
    )
    samples: Mapped[list["SampleRow"]] = relationship(
        viewonly=True, order_by="(SampleRow.created_at, SampleRow.id)"
    )


class BadgeRow(Base):
    __tablename__ = "badges"

    code: Mapped[str] = mapped_column(primary_key=True)
    person_id: Mapped[UUID] = mapped_column(ForeignKey("people.id", ondelete="CASCADE"), index=True)


class SampleRow(Base):
    """One enrolled region, from which any version's template can be made."""

    __tablename__ = "samples"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    person_id: Mapped[UUID] = mapped_column(ForeignKey("people.id", ondelete="CASCADE"), index=True)
    modality: Mapped[str]
    region: Mapped[bytes] = mapped_column(deferred=True)  # encrypted
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())


class PipelineRow(Base):
    """The recipe that a modality's templates were made with."""

    __tablename__ = "pipelines"

    version: Mapped[str] = mapped_column(primary_key=True)
    modality: Mapped[str] = mapped_column(unique=True)
    method: Mapped[str]
    family: Mapped[str]
    weights: Mapped[bytes] = mapped_column(deferred=True)  # safetensors
    fitted: Mapped[bytes] = mapped_column(deferred=True)  # safetensors, encrypted
    calibration: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())


class TemplateRow(Base):
    __tablename__ = "templates"

    version: Mapped[str] = mapped_column(
        ForeignKey("pipelines.version", ondelete="CASCADE"), primary_key=True
    )
    sample_id: Mapped[UUID] = mapped_column(
        ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    person_id: Mapped[UUID] = mapped_column(ForeignKey("people.id", ondelete="CASCADE"), index=True)
    partial: Mapped[bool]
    vector: Mapped[Any] = mapped_column(HALFVEC)  # rotated by the site's key
    detail: Mapped[bytes | None]  # encrypted
