"""Importing from a browser or a program: first get a plan, then send one request per person."""

from typing import Annotated, Literal

from fastapi import File, UploadFile
from pydantic import Field, Json

from app.api.fields import Strict
from app.api.guard import CurrentCaller, CurrentSite, also_for, guarded_router
from app.biometrics.region import Modality
from app.errors import InvalidRequest, NotFound
from app.services.callers import Role
from app.services.people.importing import plans
from app.services.people.importing.importer import Importer
from app.services.people.schemas import ImportEntry, ImportPhoto, ImportPlan, ImportResult
from app.store import site as site_store
from app.text import Text

router = guarded_router("people", "/v1/import")
ENROLLERS = also_for(Role.ENROLLER)


class PlanForm(Strict):
    table: UploadFile | None = Field(default=None, description="A CSV file.")
    listing: UploadFile | None = Field(
        default=None, description="Instead of a table: one `person/photo` path per line."
    )
    consent: Text | None = None
    modality: Modality | None = None
    encoding: Text = "utf-8"
    dates: Literal["dmy", "mdy"] | None = None
    columns: Json[dict[str, str]] | None = Field(
        default=None,
        description='What each heading means: `{"Left": "valid_until", "Born": "ignore"}`.',
    )


class PersonForm(Strict):
    entry: Json[ImportEntry] = Field(description="One of the plan's entries.")
    photos: list[UploadFile] = Field(
        default=[],
        description="The entry's photos, in order. Send an empty file for a missing photo.",
    )
    cropped: bool = False
    dry_run: bool = False


@router.post("/plan", openapi_extra=ENROLLERS)
def plan_import(site: CurrentSite, form: Annotated[PlanForm, File()]) -> ImportPlan:
    """Read a table or a list of files. Nothing is stored."""
    with site.snapshot() as session:
        zone = site_store.get(session).time_zone
    choices = plans.Choices(
        form.consent, form.modality, form.encoding, form.dates, zone, form.columns or {}
    )
    if form.table:
        return plans.from_table(form.table.file.read(), choices)
    if form.listing:
        listing = form.listing.file.read().decode(errors="replace")
        return plans.from_folder(listing.split("\n"), choices)
    raise InvalidRequest("invalid_request", "Attach a `table` or a `listing`.")


@router.post("/person", openapi_extra=ENROLLERS)
def import_person(
    site: CurrentSite, caller: CurrentCaller, form: Annotated[PersonForm, File()]
) -> ImportResult:
    """Add the person and each usable photo. Repeating the request changes nothing."""
    if len(form.photos) != len(form.entry.photos):
        raise InvalidRequest("invalid_request", "Attach one file for each of the entry's photos.")
    files = iter(form.photos)

    def read(source: ImportPhoto) -> bytes:
        if data := next(files).file.read():
            return data
        raise NotFound("photo_not_found", "The file is missing, or empty.")

    importer = Importer(site, caller, cropped=form.cropped, dry_run=form.dry_run)
    return next(importer.run([form.entry], read))
