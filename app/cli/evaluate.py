"""`lintel evaluate`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from app.errors import LintelError

if TYPE_CHECKING:
    from app.evaluation.metrics import Estimate
    from app.evaluation.results import Result

EXPERIMENT_HELP = (
    "A study from the papers; repeatable. Palm: dimensions, wavelength, orientations, samples, "
    "rotation, shift, distance. Periocular: glasses, eyeball, pose, backbones, features, gender. "
    "Or all."
)
INTERVALS = "Percentages, with 95% intervals from resampling people."
LIVENESS_NOTE = (
    "APCER: attacks that pass. BPCER: live presentations that do not. The bound is the top of a "
    "95% interval that takes the presentations as independent."
)
METHOD_HELP = (
    "Repeat to compare. Palm: default, ihol, hol, hog. Periocular: default, hog-cnn-gender. "
    "Options follow a colon: ihol:cell=8."
)


def evaluate(
    folder: Annotated[
        Path, typer.Argument(help="Contains gallery/ and probe/, or one folder per person.")
    ],
    modality: Annotated[Literal["palm", "periocular"], Option()],
    cropped: Annotated[bool, Option("--cropped", help="The photos are ready-cut regions.")] = False,
    method: Annotated[list[str] | None, Option(help=METHOD_HELP)] = None,
    matcher: Annotated[
        Literal["cosine", "euclidean", "svm"] | None, Option(help="Default: the method's own.")
    ] = None,
    experiment: Annotated[list[str] | None, Option(help=EXPERIMENT_HELP)] = None,
    labels: Annotated[
        Path | None,
        Option(
            exists=True,
            dir_okay=False,
            help="A table with Eyeglasses and Male columns, one row per photo.",
        ),
    ] = None,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Align every pair of palms, not a shortlist. Slow.")
    ] = False,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Instead, verify every photo against every other.")
    ] = False,
    with_eyes: Annotated[
        Path | None, Option(help="Instead, fuse the palms with these faces, paired at random.")
    ] = None,
    liveness: Annotated[
        bool,
        Option("--liveness", help="Instead, try attacks and live people on the movement check."),
    ] = False,
    rounds: Annotated[int, Option(min=1, help="With --liveness: tries of each presentation.")] = 1,
    seed: Annotated[int, Option(min=0, help="For splitting and resampling.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    scores: Annotated[Path | None, Option(dir_okay=False, help="Write the scores as CSV.")] = None,
    report: Annotated[Path | None, Option(dir_okay=False, help="Write an HTML report.")] = None,
    cache: Annotated[bool, Option(help="Keep templates on disk for the next run.")] = True,
) -> None:
    """Measure methods on labelled photos."""
    from app.evaluation.protocol import read_protocol

    if liveness:
        if any((cropped, method, matcher, experiment, all_pairs, with_eyes, scores, report)):
            raise typer.BadParameter(
                "--liveness takes only --modality, --rounds, --seed and --json."
            )
        return _evaluate_liveness(folder, modality, rounds, seed, as_json)
    if (all_pairs or with_eyes) and (experiment or scores or report or len(method or []) > 1):
        raise typer.BadParameter("--all-pairs and --with-eyes print one method's figures only.")
    if with_eyes and (modality != "palm" or all_pairs or method):
        raise typer.BadParameter("--with-eyes takes --modality palm, and the default method.")
    protocol = read_protocol(folder, seed)
    for output in filter(None, (scores, report)):
        output.parent.mkdir(parents=True, exist_ok=True)  # fail now, rather than after the work

    from app.biometrics.matching.matchers import Matcher
    from app.biometrics.recipe import parse_method
    from app.biometrics.region import Modality
    from app.evaluation import experiments, gender, results
    from app.evaluation.all_pairs import all_pairs as verify_all
    from app.evaluation.extraction import Extractor
    from app.evaluation.fusion import Side, fused
    from app.evaluation.scoring import Run, score
    from app.settings import CACHE_DIR, Settings

    kind, names = Modality(modality), list(experiment or [])
    cache_dir = CACHE_DIR / "features" if cache else None
    extractor = Extractor(Settings(), kind, cropped=cropped, cache_dir=cache_dir)
    if all_pairs:
        figures = verify_all(extractor, protocol, (method or ["default"])[0], seed)
        return _print_figures(figures, "All pairs of photos.", as_json)
    if with_eyes:
        eyes = Extractor(Settings(), Modality.PERIOCULAR, cropped=False, cache_dir=cache_dir)
        figures = fused(Side(extractor, protocol), Side(eyes, read_protocol(with_eyes, seed)), seed)
        return _print_figures(figures, "Made-up people: palms and eyes paired at random.", as_json)
    study = experiments.Study(extractor, labels, seed)
    genders: dict[str, Estimate] = {}
    if kind is Modality.PERIOCULAR and {"gender", "all"} & set(names):
        if labels:
            genders = gender.gender_accuracy(extractor, protocol.shots, labels)
        elif "gender" in names:
            raise LintelError("bad_labels", "The gender study needs --labels, with a Male column.")
        else:
            study.note("Not run: the gender study, which needs --labels.")
        names = [name for name in names if name != "gender"]
    runs = []
    if names or not genders:
        methods = method or [experiments.PAPER_METHOD[kind] if names else "default"]
        chosen = Matcher(matcher) if matcher else None
        bases = [Run(name, protocol, name, chosen, exhaustive=exhaustive) for name in methods]
        runs = experiments.plan(study, names, bases)
    for run in runs:
        parse_method(kind, run.method)
    measured = [results.assess(score(extractor, run), seed) for run in runs]

    if as_json:
        summary: dict[str, Any] = results.as_json(measured, study.notes) if measured else {}
        if genders:
            summary["gender_accuracy"] = {name: vars(figure) for name, figure in genders.items()}
        print(json.dumps(summary))
    else:
        _print_results(measured, study.notes, genders)
    if scores:
        results.write_scores(measured, scores)
    if report and measured:
        from app.evaluation.report import write_report

        write_report(extractor, measured, study.notes, report)
    return None


def _evaluate_liveness(folder: Path, modality: str, rounds: int, seed: int, as_json: bool) -> None:
    from app.biometrics.region import Modality
    from app.evaluation.extraction import Extractor
    from app.evaluation.liveness import measure_liveness
    from app.settings import Settings

    extractor = Extractor(Settings(), Modality(modality), cropped=False, cache_dir=None)
    kinds = measure_liveness(extractor, folder, rounds, seed)
    if as_json:
        return print(json.dumps({"kinds": [vars(kind) for kind in kinds]}))
    for kind in kinds:
        errors = f"{kind.errors} of {kind.presentations}"
        rate = f"{kind.metric} {kind.rate:.1f}% (up to {kind.rate_high:.1f})"
        details = [f"{count} {result}" for result, count in kind.results.items()]
        details += [f"median {kind.median_s} s"] if kind.median_s else []
        print(f"{kind.kind:<30}{errors:<12}{rate:<28}{', '.join(details)}")
    return print(LIVENESS_NOTE)


def _format_estimate(figure: Estimate | None, places: int = 2) -> str:
    if not figure:
        return ""
    return f"{figure.value:.{places}f} ({figure.low:.{places}f} to {figure.high:.{places}f})"


def _print_figures(figures: Mapping[str, Estimate], note: str, as_json: bool) -> None:
    if as_json:
        values = {name: figure.value for name, figure in figures.items()}
        intervals = {name: [figure.low, figure.high] for name, figure in figures.items()}
        print(json.dumps({**values, "intervals": intervals, "notes": [note]}))
    else:
        lines = (f"{name:<28}{_format_estimate(figure, 3)}" for name, figure in figures.items())
        print(*lines, note, INTERVALS, sep="\n")


def _print_results(
    measured: Sequence[Result], notes: Sequence[str], genders: Mapping[str, Estimate]
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from app.evaluation.results import headings

    console = Console(markup=False, emoji=False, highlight=False)
    for start in range(0, len(measured), 2):  # two runs fit into 80 columns
        results = measured[start : start + 2]
        columns = [Column(result.label, justify="right", overflow="fold") for result in results]
        table = Table("", *columns, box=box.SIMPLE_HEAD)
        protocols = [result.scores.run.protocol for result in results]
        table.add_row("People / probes", *(f"{len(p.people)} / {len(p.probes)}" for p in protocols))
        for name, heading in headings(results).items():
            table.add_row(
                heading, *(_format_estimate(result.metrics.figures.get(name)) for result in results)
            )
        console.print(table)
    refused = [
        f"{count} {code}"
        for result in measured[:1]
        for code, count in result.scores.refusals.items()
    ]
    lines = [
        f"Gender told correctly, {name}: {_format_estimate(figure)}"
        for name, figure in genders.items()
    ]
    lines += [f"Refused: {', '.join(refused)}."] if refused else []
    for line in (*lines, *notes, INTERVALS):
        console.print(line, soft_wrap=True)
