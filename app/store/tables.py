"""The stored format. Any change here needs a migration."""

from datetime import datetime
from typing import Annotated, Any, ClassVar
from uuid import UUID, uuid4

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    DateTime,
    ForeignKey,
    Index,
    MetaData,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

MAX_FAILURES, SLOWED_INTERVAL_S, MAX_CLAIM_FAILURES = 10, 3, 5  # a new door's budget

Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4)]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
Json = JSONB(none_as_null=True)


def _owner(table: str, **options: Any) -> Mapped[Any]:
    """A row that goes when its owner does."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "%(table_name)s_%(column_0_name)s_idx",
            "uq": "%(table_name)s_%(column_0_name)s_key",
        }
    )
    type_annotation_map: ClassVar = {str: Text, datetime: DateTime(timezone=True)}


class SiteRow(Base):
    """Locking this row orders the events."""

    __tablename__ = "site"
    __table_args__ = (CheckConstraint("id = 1", name="site_is_single"),)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    uid: Mapped[UUID] = mapped_column(server_default=func.gen_random_uuid())
    key_fingerprint: Mapped[bytes]
    secrets: Mapped[bytes | None]  # encrypted; made at the first start
    time_zone: Mapped[str | None]
    event_retention_days: Mapped[int] = mapped_column(server_default="365")
    visitor_retention_days: Mapped[int] = mapped_column(server_default="30")
    head_seq: Mapped[int] = mapped_column(BigInteger, server_default="0")
    head_mac: Mapped[bytes] = mapped_column(server_default="")


class PersonRow(Base):
    __tablename__ = "people"
    __table_args__ = (Index("people_visitors_idx", "id", postgresql_where=text("visitor")),)

    id: Mapped[Id]
    external_id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    searchable: Mapped[str]  # both, case-folded here because not every Postgres knows Unicode
    active: Mapped[bool] = mapped_column(default=True)
    visitor: Mapped[bool] = mapped_column(server_default="false")
    valid_from: Mapped[datetime | None]
    valid_until: Mapped[datetime | None]
    retained_from: Mapped[datetime | None]  # a visitor's retention starts no earlier
    consent_method: Mapped[str]
    consent_at: Mapped[Now]
    consent_withdrawn_at: Mapped[datetime | None]
    created_at: Mapped[Now]

    badges: Mapped[list[BadgeRow]] = relationship(
        cascade="all, delete-orphan", passive_deletes=True, order_by="BadgeRow.code"
    )
    groups: Mapped[list[GroupRow]] = relationship(
        secondary="memberships", passive_deletes=True, order_by="GroupRow.name"
    )
    samples: Mapped[list[SampleRow]] = relationship(
        viewonly=True, order_by="(SampleRow.created_at, SampleRow.id)"
    )


class BadgeRow(Base):
    __tablename__ = "badges"

    code: Mapped[str] = mapped_column(primary_key=True)
    person_id: Mapped[UUID] = _owner("people", index=True)


class SampleRow(Base):
    """One enrolled region, from which any version's template can be made."""

    __tablename__ = "samples"

    id: Mapped[Id]
    person_id: Mapped[UUID] = _owner("people", index=True)
    modality: Mapped[str]
    hand: Mapped[str | None]
    region: Mapped[bytes] = mapped_column(deferred=True)  # encrypted
    has_mark: Mapped[bool] = mapped_column(server_default="true")  # format 1 made none of the photo
    created_at: Mapped[Now]


class CalibrationRow(Base):
    """What `lintel calibrate` has put into force."""

    __tablename__ = "calibrations"

    id: Mapped[Id]
    version: Mapped[str]
    people: Mapped[int]
    loosened: Mapped[bool]
    curves: Mapped[dict[str, Any]] = mapped_column(Json)
    created_at: Mapped[Now]


class PipelineRow(Base):
    """The recipe of a set of templates. One that is not active is still being filled."""

    __tablename__ = "pipelines"
    __table_args__ = (Index("pipelines_role_idx", "modality", "active", unique=True),)

    version: Mapped[str] = mapped_column(primary_key=True)
    modality: Mapped[str]
    active: Mapped[bool]
    method: Mapped[str]
    family: Mapped[str]
    scoring_digest: Mapped[str] = mapped_column(server_default="")  # `calibration` is for this
    weights: Mapped[bytes] = mapped_column(deferred=True)  # safetensors
    fitted: Mapped[bytes] = mapped_column(deferred=True)  # safetensors, encrypted
    calibration: Mapped[dict[str, Any] | None] = mapped_column(Json)
    calibration_id: Mapped[UUID | None] = mapped_column(ForeignKey("calibrations.id"))
    # A trigger keeps these: how many templates it has, and how often they have changed.
    size: Mapped[int] = mapped_column(server_default="0")
    generation: Mapped[int] = mapped_column(BigInteger, server_default="0")
    created_at: Mapped[Now]

    @property
    def scoring_version(self) -> str:
        return f"{self.version}/{self.scoring_digest}"


Version = Annotated[
    str, mapped_column(ForeignKey("pipelines.version", ondelete="CASCADE"), primary_key=True)
]


class TemplateRow(Base):
    __tablename__ = "templates"
    __table_args__ = (Index("templates_slot_idx", "version", "slot", unique=True),)

    version: Mapped[Version]
    sample_id: Mapped[UUID] = _owner("samples", primary_key=True, index=True)
    person_id: Mapped[UUID] = _owner("people", index=True)
    slot: Mapped[int]  # its place in the sketches
    partial: Mapped[bool]
    vector: Mapped[Any] = mapped_column(HALFVEC)  # rotated by the site's key
    detail: Mapped[bytes | None]  # encrypted


class SketchRow(Base):
    """The signs of a block of templates' vectors, packed to fill a page. A trigger keeps them."""

    __tablename__ = "sketches"

    version: Mapped[Version]
    block: Mapped[int] = mapped_column(primary_key=True)
    places: Mapped[bytes]  # a byte a template: its slot within the block
    signs: Mapped[bytes]


class DoorRow(Base):
    __tablename__ = "doors"

    id: Mapped[Id]
    name: Mapped[str]
    mode: Mapped[str]
    everyone: Mapped[bool] = mapped_column(default=False)
    risk: Mapped[float | None]  # by default, the server's for its mode
    cropped: Mapped[bool] = mapped_column(default=False)
    mirrored: Mapped[bool] = mapped_column(default=False)
    matcher: Mapped[str] = mapped_column(default="cosine")
    rankings: Mapped[bool] = mapped_column(default=False)
    max_failures: Mapped[int] = mapped_column(default=MAX_FAILURES)
    slowed_interval_s: Mapped[int] = mapped_column(default=SLOWED_INTERVAL_S)
    max_claim_failures: Mapped[int] = mapped_column(default=MAX_CLAIM_FAILURES)
    failures: Mapped[list[datetime]] = mapped_column(
        ARRAY(DateTime(timezone=True)), server_default="{}"
    )
    last_try_at: Mapped[datetime | None]
    last_seen_at: Mapped[datetime | None]
    created_at: Mapped[Now]


class GroupRow(Base):
    __tablename__ = "groups"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    hours: Mapped[list[dict[str, Any]] | None] = mapped_column(Json)  # none: at any time
    created_at: Mapped[Now]

    doors: Mapped[list[DoorRow]] = relationship(
        secondary="group_doors", passive_deletes=True, order_by="DoorRow.name"
    )


class GroupDoorRow(Base):
    __tablename__ = "group_doors"

    group_id: Mapped[UUID] = _owner("groups", primary_key=True)
    door_id: Mapped[UUID] = _owner("doors", primary_key=True)


class MembershipRow(Base):
    __tablename__ = "memberships"

    person_id: Mapped[UUID] = _owner("people", primary_key=True)
    group_id: Mapped[UUID] = _owner("groups", primary_key=True, index=True)


class KeyRow(Base):
    __tablename__ = "keys"

    id: Mapped[Id]
    role: Mapped[str]
    name: Mapped[str]
    door_id: Mapped[UUID | None] = _owner("doors")
    digest: Mapped[bytes] = mapped_column(unique=True)  # SHA-256
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    created_at: Mapped[Now]


class SessionRow(Base):
    """A browser that is signed in, or a link that signs one in once."""

    __tablename__ = "sessions"

    digest: Mapped[bytes] = mapped_column(primary_key=True)  # SHA-256
    key_id: Mapped[UUID] = _owner("keys")
    is_link: Mapped[bool]
    expires_at: Mapped[datetime]


class WebhookRow(Base):
    __tablename__ = "webhooks"

    id: Mapped[Id]
    url: Mapped[str]
    types: Mapped[list[str]] = mapped_column(ARRAY(Text))
    door_id: Mapped[UUID | None] = _owner("doors")
    secret: Mapped[bytes]  # encrypted
    last_result: Mapped[str | None]
    last_tried_at: Mapped[datetime | None]
    created_at: Mapped[Now]


class PhotoHashRow(Base):
    """What tells a copy of a photo that was seen before. No picture can be made from it."""

    __tablename__ = "marks"
    __table_args__ = (Index("marks_person_idx", "person_id", "at"),)

    mark: Mapped[bytes] = mapped_column(primary_key=True)
    person_id: Mapped[UUID | None] = _owner("people")
    enrolled: Mapped[bool]
    at: Mapped[Now] = mapped_column(index=True)


class ClaimFailureRow(Base):
    __tablename__ = "claim_failures"

    claim: Mapped[str] = mapped_column(primary_key=True)  # a keyed hash
    at: Mapped[datetime] = mapped_column(primary_key=True)


class EventRow(Base):
    """Events name nobody: they hold ids, which mean nothing once their rows are erased."""

    __tablename__ = "events"
    __table_args__ = tuple(
        Index(f"events_{column}_idx", column, "seq")
        for column in ("type", "outcome", "door_id", "person_id")
    )

    seq: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    at: Mapped[datetime] = mapped_column(index=True)
    type: Mapped[str]
    outcome: Mapped[str | None]
    key_id: Mapped[UUID | None]  # none: the server itself, or its shell
    door_id: Mapped[UUID | None]
    person_id: Mapped[UUID | None]
    data: Mapped[str]  # JSON, exactly as it was signed
    mac: Mapped[bytes]


class TallyRow(Base):
    """Attempts by the hour. A trigger keeps them."""

    __tablename__ = "tallies"

    hour: Mapped[datetime] = mapped_column(primary_key=True)
    type: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


class RevocationRow(Base):
    """Something taken away, which neither a restore nor a repeated import may bring back."""

    __tablename__ = "revocations"

    id: Mapped[Id]
    seq: Mapped[int] = mapped_column(BigInteger)  # the last event before it
    kind: Mapped[str]  # the table
    subject: Mapped[UUID] = mapped_column(index=True)
    other: Mapped[str | None] = mapped_column(index=True)  # a second id, or a keyed hash
    changes: Mapped[dict[str, Any] | None] = mapped_column(Json)  # none: the row was deleted
