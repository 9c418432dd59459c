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
        bool, Option("--loosen", help="Also lower thresholds if the site's data allows it.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    reset: Annotated[bool, Option("--reset", help="Restore the shipped calibration.")] = False,
    plots: Annotated[Path, Option(file_okay=False, help="The folder for the plots.")] = Path(),
    data_dir: DataDir = None,
) -> None:
    """Fit the thresholds to this site's own people. Without --loosen, they only get stricter."""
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
            elif preview := site_calibration.preview_calibration(site, kind, loosen=loosen):
                plots.mkdir(parents=True, exist_ok=True)
                plot = plots / f"calibration-{kind}.svg"
                plot.write_bytes(calibration(preview.strangers, preview.owners))
                _print_preview(kind, preview)
                if not dry_run:
                    site_calibration.apply_calibration(site, SYSTEM, preview.fit)
                print(f"{'Nothing was changed' if dry_run else 'It is in force'}. See {plot}.\n")
            else:
                print(
                    f"{kind}: fewer than {site_calibration.MIN_PEOPLE} people, so nothing changes."
                )


def _print_preview(modality: str, preview: CalibrationPreview) -> None:
    print(f"{modality}: fitted on {preview.fit.people} people. Expected, before -> after:")
    print(f"{'Risk level':<12}{'Strangers let in':<22}Owners refused")
    for level in LEVELS:
        accepted = " -> ".join(
            f"{(risks <= level).mean():.2%}" for risks in preview.strangers.values()
        )
        refused = " -> ".join(
            f"{(risks > level).mean():.1%}" for risks in preview.owners.values() if len(risks)
        )
        extrapolated = level / preview.fit.people < preview.fit.calibration.measured_to
        note = "  (extrapolated)" if extrapolated else ""
        print(f"{level:<12g}{accepted:<22}{refused or 'nobody has two samples'}{note}")
    print("Owner figures come from enrolled samples, so expect more refusals at a door.")
