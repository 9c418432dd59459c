"""`lintel import`."""

import csv
import json
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.local import DataDir, background_site_in
from app.errors import NotFound

if TYPE_CHECKING:
    from app.services.people.schemas import ImportPhoto, ImportRefusal


def import_people(
    source: Annotated[
        Path, Argument(exists=True, help="A CSV file, or a folder with one folder per person.")
    ],
    consent: Annotated[
        str | None, Option(help="How people gave consent, if no column has it.")
    ] = None,
    modality: Annotated[
        Literal["palm", "periocular"] | None,
        Option(help="Used if no column or folder name gives the modality."),
    ] = None,
    cropped: Annotated[bool, Option("--cropped", help="The photos are ready-cut regions.")] = False,
    encoding: Annotated[
        str, Option(help="The encoding of a CSV file that has no byte-order mark.")
    ] = "utf-8",
    dates: Annotated[
        Literal["dmy", "mdy"] | None,
        Option(help="The order of day and month in dates like 01/02/2030."),
    ] = None,
    column: Annotated[
        list[str] | None, Option(help="What a heading means: 'Left on=valid_until', 'Born=ignore'.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything, but store nothing.")
    ] = False,
    report: Annotated[Path | None, Option(dir_okay=False, help="Write refusals as CSV.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Enrol many people. Run it again to resume. It exits with 3 if anything was refused."""
    if any("=" not in pair for pair in column or []):
        raise typer.BadParameter("Write HEADING=MEANING.", param_hint="--column")
    mapping = {pair.rpartition("=")[0]: pair.rpartition("=")[2].strip() for pair in column or []}
    with background_site_in(data_dir) as site:
        from app.biometrics.region import Modality
        from app.progress import progress_bar
        from app.services.callers import SYSTEM
        from app.services.people.errors import UnmappedColumns
        from app.services.people.importing import plans
        from app.services.people.importing.importer import Importer
        from app.store import site as site_store

        with site.snapshot() as session:
            zone = site_store.get(session).time_zone
        kind = Modality(modality) if modality else None
        choices = plans.Choices(consent, kind, encoding, dates, zone, mapping)
        if source.is_dir():
            files = [file for top in source.iterdir() for file in (top, *top.rglob("*"))]
            paths = [file.relative_to(source).as_posix() for file in files if not file.is_dir()]
            folder, plan = source, plans.from_folder(paths, choices)
        else:
            try:
                folder, plan = source.parent, plans.from_table(source.read_bytes(), choices)
            except UnmappedColumns as error:
                example = shlex.quote(f"{error.extras['columns'][0]}=ignore")
                error.detail += f" For example: --column {example}"
                raise

        def read_photo(photo: ImportPhoto) -> bytes:
            try:
                return (folder / photo.path).read_bytes()
            except (OSError, ValueError) as error:
                raise NotFound("photo_not_found", f"The file cannot be read: {error}.") from error

        counts = Counter(created=0, existing=0, refused=len(plan.refusals), samples_added=0)
        refusals, limited = plan.refusals, []
        site.models.start_workers()
        results = Importer(site, SYSTEM, cropped=cropped, dry_run=dry_run).run(
            plan.entries, read_photo
        )
        with progress_bar("People", len(plan.entries)) as advance:
            for entry, result in zip(plan.entries, results, strict=True):
                counts.update({result.person: 1, "samples_added": result.samples_added})
                refusals += result.refusals
                limited += [entry.external_id] * result.limited
                advance(1)

    if as_json:
        listed = [refusal.model_dump() for refusal in refusals]
        lists = {"limited": limited, "ignored_columns": plan.ignored_columns, "refusals": listed}
        print(json.dumps({**counts, **lists}))
    else:
        for refusal in refusals:
            location = filter(
                None, (refusal.line and f"line {refusal.line}", refusal.external_id, refusal.photo)
            )
            print(f"Refused {', '.join(map(str, location))}: {refusal.detail} ({refusal.code})")
        if limited:
            print(f"Ended or shortened the access of: {', '.join(limited)}.")
        if plan.ignored_columns:
            print(f"Ignored the columns: {', '.join(plan.ignored_columns)}.")
        summary = "{created} people added, {existing} there already, {refused} refused; "
        print((summary + "{samples_added} samples added.").format(**counts))
        print("This was a dry run: nothing was stored.\n" if dry_run else "", end="")
    if report:
        _write_refusals(report, refusals)
    raise typer.Exit(3 if refusals else 0)


def _write_refusals(report: Path, refusals: list[ImportRefusal]) -> None:
    from app.services.people.schemas import ImportRefusal
    from app.text import spreadsheet_text

    with report.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        csv.writer(file).writerow(ImportRefusal.model_fields)
        for refusal in refusals:
            csv.writer(file).writerow(spreadsheet_text(str(cell or "")) for _, cell in refusal)
