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

RISK_PER_HOUR, MAX_PHOTOS_PER_S = 0.01, 60  # a new door's limits

Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4)]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
Json = JSONB(none_as_null=True)


def _cascading_foreign_key(table: str, **options: Any) -> Mapped[Any]:
    """A foreign key to `table`. Deleting the referenced row also deletes this row."""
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
    """The site's only row. Writers lock it, so that events are recorded in order."""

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
    # The name and external_id, case-folded in Python because not every Postgres can fold Unicode.
    searchable: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)
    visitor: Mapped[bool] = mapped_column(server_default="false")
    liveness_excused: Mapped[bool] = mapped_column(server_default="false")
    valid_from: Mapped[datetime | None]
    valid_until: Mapped[datetime | None]
    retained_from: Mapped[datetime | None]  # earliest start of a visitor's retention period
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
    person_id: Mapped[UUID] = _cascading_foreign_key("people", index=True)


class SampleRow(Base):
    """One enrolled region, from which any version's template can be made."""

    __tablename__ = "samples"

    id: Mapped[Id]
    person_id: Mapped[UUID] = _cascading_foreign_key("people", index=True)
    modality: Mapped[str]
    hand: Mapped[str | None]
    region: Mapped[bytes] = mapped_column(deferred=True)  # encrypted
    # Whether the photo's hash was stored. Samples from storage format 1 have no photo hash.
    has_photo_hash: Mapped[bool] = mapped_column(server_default="true")
    created_at: Mapped[Now]


class CalibrationRow(Base):
    """A calibration that `lintel calibrate` has applied."""

    __tablename__ = "calibrations"

    id: Mapped[Id]
    version: Mapped[str]
    people: Mapped[int]
    loosened: Mapped[bool]
    curves: Mapped[dict[str, Any]] = mapped_column(Json)
    created_at: Mapped[Now]


class PipelineRow(Base):
    """How a set of templates is made. An inactive pipeline is still being filled with templates."""

    __tablename__ = "pipelines"
    __table_args__ = (Index("pipelines_role_idx", "modality", "active", unique=True),)

    version: Mapped[str] = mapped_column(primary_key=True)
    modality: Mapped[str]
    active: Mapped[bool]
    method: Mapped[str]
    family: Mapped[str]
    # Identifies the scoring that `calibration` was made for.
    scoring_digest: Mapped[str] = mapped_column(server_default="")
    weights: Mapped[bytes] = mapped_column(deferred=True)  # safetensors
    fitted: Mapped[bytes] = mapped_column(deferred=True)  # safetensors, encrypted
    calibration: Mapped[dict[str, Any] | None] = mapped_column(Json)
    calibration_id: Mapped[UUID | None] = mapped_column(ForeignKey("calibrations.id"))
    # A trigger updates these: the number of templates, and how often they have changed.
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
    sample_id: Mapped[UUID] = _cascading_foreign_key("samples", primary_key=True, index=True)
    person_id: Mapped[UUID] = _cascading_foreign_key("people", index=True)
    slot: Mapped[int]  # its position in the sketches
    partial: Mapped[bool]
    vector: Mapped[Any] = mapped_column(HALFVEC)  # rotated by the site's key
    detail: Mapped[bytes | None]  # encrypted


class SketchRow(Base):
    """The vector signs of a block of templates, packed to fill a page. A trigger updates them."""

    __tablename__ = "sketches"

    version: Mapped[Version]
    block: Mapped[int] = mapped_column(primary_key=True)
    places: Mapped[bytes]  # one byte per template: its slot within the block
    signs: Mapped[bytes]


class DoorRow(Base):
    __tablename__ = "doors"

    id: Mapped[Id]
    name: Mapped[str]
    mode: Mapped[str]
    everyone: Mapped[bool] = mapped_column(default=False)
    risk: Mapped[float | None]  # if null, the server's default for the door's mode
    cropped: Mapped[bool] = mapped_column(default=False)
    mirrored: Mapped[bool] = mapped_column(default=False)
    matcher: Mapped[str] = mapped_column(default="cosine")
    rankings: Mapped[bool] = mapped_column(default=False)
    liveness: Mapped[str] = mapped_column(default="challenge")
    risk_per_hour: Mapped[float] = mapped_column(default=RISK_PER_HOUR)
    max_photos_per_s: Mapped[int] = mapped_column(default=MAX_PHOTOS_PER_S)
    # Its risk budget. See `budgets.Budget`.
    budget_left: Mapped[float] = mapped_column(server_default="1")
    budget_spent_at: Mapped[datetime | None]
    budget_tightened: Mapped[bool] = mapped_column(server_default="false")
    last_seen_at: Mapped[datetime | None]
    created_at: Mapped[Now]


class GroupRow(Base):
    __tablename__ = "groups"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    hours: Mapped[list[dict[str, Any]] | None] = mapped_column(Json)  # null means at any time
    created_at: Mapped[Now]

    doors: Mapped[list[DoorRow]] = relationship(
        secondary="group_doors", passive_deletes=True, order_by="DoorRow.name"
    )


class GroupDoorRow(Base):
    __tablename__ = "group_doors"

    group_id: Mapped[UUID] = _cascading_foreign_key("groups", primary_key=True)
    door_id: Mapped[UUID] = _cascading_foreign_key("doors", primary_key=True)


class MembershipRow(Base):
    __tablename__ = "memberships"

    person_id: Mapped[UUID] = _cascading_foreign_key("people", primary_key=True)
    group_id: Mapped[UUID] = _cascading_foreign_key("groups", primary_key=True, index=True)


class KeyRow(Base):
    __tablename__ = "keys"

    id: Mapped[Id]
    role: Mapped[str]
    name: Mapped[str]
    door_id: Mapped[UUID | None] = _cascading_foreign_key("doors")
    digest: Mapped[bytes] = mapped_column(unique=True)  # SHA-256
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    created_at: Mapped[Now]


class SessionRow(Base):
    """A browser that is signed in, or a single-use sign-in link."""

    __tablename__ = "sessions"

    digest: Mapped[bytes] = mapped_column(primary_key=True)  # SHA-256
    key_id: Mapped[UUID] = _cascading_foreign_key("keys")
    is_link: Mapped[bool]
    expires_at: Mapped[datetime]


class WebhookRow(Base):
    __tablename__ = "webhooks"

    id: Mapped[Id]
    url: Mapped[str]
    types: Mapped[list[str]] = mapped_column(ARRAY(Text))
    door_id: Mapped[UUID | None] = _cascading_foreign_key("doors")
    secret: Mapped[bytes]  # encrypted
    last_result: Mapped[str | None]
    last_tried_at: Mapped[datetime | None]
    created_at: Mapped[Now]


class PhotoHashRow(Base):
    """A hash that detects a copy of an earlier photo. The photo cannot be rebuilt from it."""

    __tablename__ = "marks"
    __table_args__ = (Index("marks_person_idx", "person_id", "at"),)

    mark: Mapped[bytes] = mapped_column(primary_key=True)
    person_id: Mapped[UUID | None] = _cascading_foreign_key("people")
    enrolled: Mapped[bool]
    at: Mapped[Now] = mapped_column(index=True)


class ClaimBudgetRow(Base):
    """The risk budget of a claimed identity that has failed lately. See `budgets.Budget`."""

    __tablename__ = "claim_budgets"

    claim: Mapped[str] = mapped_column(primary_key=True)  # a keyed hash
    share_left: Mapped[float]
    spent_at: Mapped[datetime]
    tightened: Mapped[bool]


class AttemptRow(Base):
    """An attempt that is not decided yet. It is unlogged, so it never reaches the WAL."""

    __tablename__ = "attempts"
    __table_args__ = ({"prefixes": ["UNLOGGED"]},)

    id: Mapped[Id]
    door_id: Mapped[UUID] = _cascading_foreign_key("doors")
    frames: Mapped[int] = mapped_column(server_default="0")  # how many have been taken
    progress: Mapped[bytes]  # encrypted
    expires_at: Mapped[datetime]


class PairingCodeRow(Base):
    """A short code that a reader can exchange, once, for a key of the door."""

    __tablename__ = "pairing_codes"

    door_id: Mapped[UUID] = _cascading_foreign_key("doors", primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)  # a keyed hash
    expires_at: Mapped[datetime]


class EventRow(Base):
    """Events contain ids, never names. An id identifies nobody after its row is erased."""

    __tablename__ = "events"
    __table_args__ = tuple(
        Index(f"events_{column}_idx", column, "seq")
        for column in ("type", "outcome", "door_id", "person_id")
    )

    seq: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    at: Mapped[datetime] = mapped_column(index=True)
    type: Mapped[str]
    outcome: Mapped[str | None]
    key_id: Mapped[UUID | None]  # null for the server itself or its command line
    door_id: Mapped[UUID | None]
    person_id: Mapped[UUID | None]
    data: Mapped[str]  # JSON, exactly as it was signed
    mac: Mapped[bytes]


class TallyRow(Base):
    """The number of attempts in each hour. A trigger updates it."""

    __tablename__ = "tallies"

    hour: Mapped[datetime] = mapped_column(primary_key=True)
    type: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


class RevocationRow(Base):
    """Something that was revoked. A restore or a repeated import must not bring it back."""

    __tablename__ = "revocations"

    id: Mapped[Id]
    seq: Mapped[int] = mapped_column(BigInteger)  # the last event before it
    kind: Mapped[str]  # the table
    subject: Mapped[UUID] = mapped_column(index=True)
    other: Mapped[str | None] = mapped_column(index=True)  # a second id, or a keyed hash
    changes: Mapped[dict[str, Any] | None] = mapped_column(Json)  # null if the row was deleted
