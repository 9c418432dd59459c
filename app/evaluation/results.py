"""The figures of a run, and their export as JSON and CSV."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from app.evaluation.metrics import Metrics, Resampler, estimate, measure
from app.evaluation.scoring import NOBODY, Scores
from app.text import spreadsheet_text

HEADINGS = {
    "rank1": "Rank-1",
    "eer": "EER",
    "fnir_at_fpir_1pct": "FNIR at FPIR 1%",
    "tar_at_far_1e-3": "TAR at FAR 1e-3",
    "failed_to_acquire": "Unusable",
    "matched": "Matched",
    "wrong_person": "Wrong person",
    "strangers_accepted": "Strangers let in",
}


@dataclass(frozen=True)
class Result:
    scores: Scores
    metrics: Metrics

    @property
    def label(self) -> str:
        return self.scores.run.label


def assess(scores: Scores, seed: int = 0) -> Result:
    owners = [shot.person for shot in scores.run.protocol.probes]
    resampler = Resampler(np.unique(owners, return_inverse=True)[1], seed)
    metrics = measure(scores.scores, scores.ranking, scores.truth, scores.usable, resampler)
    if scores.admitted is not None:
        (admitted, as_stranger), mated = scores.admitted.T, scores.truth != NOBODY
        door_rates = {
            "matched": resampler.share(admitted == scores.truth, mated),
            "wrong_person": resampler.share(
                (admitted != scores.truth) & (admitted != NOBODY), mated
            ),
            "strangers_accepted": resampler.share(as_stranger != NOBODY, scores.usable),
        }
        figures = metrics.figures | {name: estimate(rates) for name, rates in door_rates.items()}
        metrics = replace(metrics, figures=figures)
    return Result(scores, metrics)


def headings(results: Sequence[Result]) -> dict[str, str]:
    """The headline figures that at least one of the results has."""
    present = {name for result in results for name in result.metrics.figures}
    return {name: heading for name, heading in HEADINGS.items() if name in present}


def as_json(results: Sequence[Result], notes: Sequence[str]) -> dict[str, Any]:
    """The top level has the first run's figures. `runs` has the figures of every run."""
    runs = [_summary(result) for result in results]
    return {**runs[0], "notes": list(notes), "runs": runs}


def write_scores(results: Sequence[Result], file: Path) -> None:
    """One row for each pair that was compared. The byte-order mark is for spreadsheets."""
    with file.open("w", newline="", encoding="utf-8-sig", errors="replace") as output:
        writer = csv.writer(output)
        writer.writerow(["run", "probe", "probe_person", "gallery_person", "mate", "score"])
        for result in results:
            scores, protocol = result.scores, result.scores.run.protocol
            people = [spreadsheet_text(person) for person in protocol.people]
            for shot, truth, row in zip(protocol.probes, scores.truth, scores.scores, strict=True):
                first_cells = [
                    spreadsheet_text(cell) for cell in (result.label, str(shot.path), shot.person)
                ]
                writer.writerows(
                    [*first_cells, people[column], int(column == truth), f"{row[column]:.6f}"]
                    for column in np.flatnonzero(np.isfinite(row))
                )


def _summary(result: Result) -> dict[str, Any]:
    run, metrics = result.scores.run, result.metrics
    stride = max(1, len(metrics.false_matches) // 100)
    det = np.column_stack([metrics.false_matches, metrics.false_non_matches])[::stride]
    return {
        "label": run.label,
        "protocol": run.protocol.name,
        "method": run.method,
        "matcher": result.scores.matcher,
        "people": len(run.protocol.people),
        "gallery": len(run.protocol.gallery),
        "probes": len(run.protocol.probes),
        **{name: figure.value for name, figure in metrics.figures.items()},
        "intervals": {name: [figure.low, figure.high] for name, figure in metrics.figures.items()},
        "refusals": dict(result.scores.refusals),
        "cmc": (100 * metrics.cmc).round(3).tolist(),
        "det": (100 * det).round(5).tolist(),
    }
