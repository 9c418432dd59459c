"""`lintel import`."""

import csv
import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from app.cli.local import DataDir, models_in
from app.errors import NotFound

if TYPE_CHECKING:
    from app.services.importing.entries import Refusal, Source


def import_people(
    source: Annotated[Path, Argument(exists=True, help="A CSV file, or a folder of folders.")],
    consent: Annotated[str | None, Option(help="How they agreed, if no column says.")] = None,
    modality: Annotated[
        Literal["palm", "periocular"] | None, Option(help="If no column or folder says.")
    ] = None,
    cropped: Annotated[bool, Option("--cropped", help="The photos are ready-cut regions.")] = False,
    encoding: Annotated[str, Option(help="Of a CSV without a byte-order mark.")] = "utf-8",
    dates: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="For dates like 01/02/2030.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check all, and store nothing.")] = False,
    report: Annotated[Path | None, Option(dir_okay=False, help="Write refusals as CSV.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Enrol many people. Run it again to resume. It exits with 3 if anything was refused."""
    with models_in(data_dir) as models:
        from tqdm import tqdm

        from app.biometrics.region import Modality
        from app.services import overview
        from app.services.callers import SHELL
        from app.services.importing import plans
        from app.services.importing.importer import Importer

        with models.site.snapshot() as session:
            zone = overview.policy(session).time_zone
        kind = Modality(modality) if modality else None
        choices = plans.Choices(consent, kind, encoding, dates, zone)
        if source.is_dir():
            files = [file for top in source.iterdir() for file in (top, *top.rglob("*"))]
            paths = [file.relative_to(source).as_posix() for file in files if not file.is_dir()]
            folder, plan = source, plans.from_folder(paths, choices)
        else:
            folder, plan = source.parent, plans.from_table(source.read_bytes(), choices)

        def read(photo: "Source") -> bytes:
            try:
                return (folder / photo.path).read_bytes()
            except (OSError, ValueError) as error:
                raise NotFound("photo_not_found", f"The file cannot be read: {error}.") from error

        counts = Counter(created=0, existing=0, refused=len(plan.refusals), samples_added=0)
        refusals = plan.refusals
        models.fork()
        results = Importer(models, SHELL, cropped=cropped, dry_run=dry_run).run(plan.entries, read)
        for result in tqdm(results, total=len(plan.entries), unit=" people", disable=None):
            counts.update({result.person: 1, "samples_added": result.samples_added})
            refusals += result.refusals

    if as_json:
        listed = [one.model_dump() for one in refusals]
        print(json.dumps({**counts, "ignored_columns": plan.ignored_columns, "refusals": listed}))
    else:
        for one in refusals:
            where = filter(None, (one.line and f"line {one.line}", one.external_id, one.photo))
            print(f"Refused {', '.join(map(str, where))}: {one.detail} ({one.code})")
        if plan.ignored_columns:
            print(f"Ignored the columns: {', '.join(plan.ignored_columns)}.")
        summary = "{created} people added, {existing} there already, {refused} refused; "
        print((summary + "{samples_added} samples added.").format(**counts))
        print("This was a dry run: nothing was stored.\n" if dry_run else "", end="")
    if report:
        _write(report, refusals)
    raise typer.Exit(3 if refusals else 0)


def _write(report: Path, refusals: list["Refusal"]) -> None:
    from app.services.importing.entries import Refusal
    from app.text import spreadsheet_text

    with report.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        csv.writer(file).writerow(Refusal.model_fields)
        for one in refusals:
            csv.writer(file).writerow(spreadsheet_text(str(cell or "")) for _, cell in one)
