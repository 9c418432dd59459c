"""`lintel calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from app.cli.local import DataDir, background_site_in

if TYPE_CHECKING:
    from app.services.gallery.schemas import CalibrationPreview

LEVELS = (1e-1, 1e-2, 1e-3, 1e-4)


def calibrate(
    modality: Annotated[Literal["palm", "periocular"] | None, Option(help="Default: both.")] = None,
    loosen: Annotated[
        bool, Option("--loosen", help="Follow the site also where it allows lower scores.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    reset: Annotated[bool, Option("--reset", help="Go back to the shipped one.")] = False,
    plots: Annotated[Path, Option(file_okay=False, help="The folder for the plots.")] = Path(),
    data_dir: DataDir = None,
) -> None:
    """Fit the thresholds to this site's own people. Unless told to, it only tightens them."""
    with background_site_in(data_dir) as site:
        from app.biometrics.region import Modality
        from app.evaluation.plots import calibration
        from app.services.callers import SYSTEM
        from app.services.gallery import calibration as site_calibration

        for kind in [Modality(modality)] if modality else Modality:
            if reset:
                if not dry_run:
                    site_calibration.reset_calibration(site, SYSTEM, kind)
                print(f"{kind}: {'would go' if dry_run else 'is'} back to the shipped calibration.")
            elif study := site_calibration.preview_calibration(site, kind, loosen=loosen):
                plots.mkdir(parents=True, exist_ok=True)
                plot = plots / f"calibration-{kind}.svg"
                plot.write_bytes(calibration(study.strangers, study.owners))
                _show(kind, study)
                if not dry_run:
                    site_calibration.apply_calibration(site, SYSTEM, study.fit)
                print(f"{'Nothing was changed' if dry_run else 'It is in force'}. See {plot}.\n")
            else:
                print(
                    f"{kind}: fewer than {site_calibration.MIN_PEOPLE} people, so nothing changes."
                )


def _show(modality: str, study: CalibrationPreview) -> None:
    print(f"{modality}: fitted on {study.fit.people} people. Expected, before -> after:")
    print(f"{'Risk level':<12}{'Strangers let in':<22}Owners refused")
    for level in LEVELS:
        accepted = " -> ".join(f"{(one <= level).mean():.2%}" for one in study.strangers.values())
        refused = " -> ".join(
            f"{(one > level).mean():.1%}" for one in study.owners.values() if len(one)
        )
        unseen = level / study.fit.people < study.fit.calibration.measured_to
        note = "  (extrapolated)" if unseen else ""
        print(f"{level:<12g}{accepted:<22}{refused or 'nobody has two samples'}{note}")
    print("Owners are judged by their enrolled samples, so expect more refusals at a door.")
