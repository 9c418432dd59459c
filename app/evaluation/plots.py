"""The report's plots, as SVG."""

from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from app.biometrics.matching.cohort import Numbers
from app.evaluation.metrics import own_and_others
from app.evaluation.results import Result

PERCENT = FuncFormatter(lambda share, _: f"{100 * share:.6g}%")
STYLES = ("-", "--", ":", "-.")


def cmc(results: Sequence[Result]) -> bytes:
    axes = _new_axes("Cumulative match", "Rank", "Probes whose owner is within it")
    for number, result in enumerate(results):
        _plot_line(axes, number, result, np.arange(len(result.metrics.cmc)) + 1, result.metrics.cmc)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PERCENT)
    return _render_svg(axes)


def det(results: Sequence[Result]) -> bytes:
    axes = _new_axes("Detection error trade-off", "False matches", "False non-matches")
    # A log scale has no 0, so zero errors are drawn as half an error.
    min_x = 0.5 / max(result.scores.scores.size for result in results)
    min_y = 0.5 / max(len(result.scores.truth) for result in results)
    for number, result in enumerate(results):
        x, y = result.metrics.false_matches, result.metrics.false_non_matches
        _plot_line(
            axes, number, result, np.append(1, x).clip(min_x), np.append(y[0], y).clip(min_y)
        )
    axes.set(xscale="log", yscale="log", xlim=(min_x / 1.5, 1), ylim=(min_y / 1.5, 1))
    axes.xaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)
    return _render_svg(axes)


def distributions(result: Result) -> bytes:
    axes = _new_axes("Scores", "Score", "Probes")
    mates, others = own_and_others(result.scores.scores, result.scores.truth)
    groups = [scores[np.isfinite(scores)] for scores in (mates, others.max(1))]
    edges = np.histogram_bin_edges(np.concatenate(groups), 50).tolist()
    for scores, label, colour in zip(groups, ("Owner", "Best stranger"), ("C0", "C3"), strict=True):
        axes.hist(scores, edges, label=label, color=colour, alpha=0.6)
    return _render_svg(axes)


def stated_and_observed(axes: Axes, risks: Mapping[str, Numbers], least: float) -> None:
    """Plot the share of strangers accepted at each risk level. `risks` has one per attempt."""
    stated = np.geomspace(least, 0.1, 40)
    for number, (label, attempts) in enumerate(risks.items()):
        colour = "C3" if label == "Everybody" else f"C{number}"  # the same in every panel
        observed = np.searchsorted(np.sort(attempts), stated, "right") / len(attempts)
        axes.plot(stated, np.where(observed > 0, observed, np.nan), label=label, color=colour)
    axes.plot(stated, stated, "k:", label="As stated")
    axes.plot(stated, 2 * stated, ":", color="grey", label="Twice that")
    axes.set(xscale="log", yscale="log", xlim=(least, 0.1), ylim=(least / 10, 0.3))


def calibration(strangers: Mapping[str, Numbers], owners: Mapping[str, Numbers]) -> bytes:
    """Plot false accepts and false rejects by risk level, from the risk of each attempt."""
    axes = _new_axes("Expected errors", "Risk level", "Share of attempts")
    least = 1e-6
    stranger_risks = {f"Strangers in, {name}": risks for name, risks in strangers.items()}
    stated_and_observed(axes, stranger_risks, least)
    levels = np.geomspace(least, 0.1, 40)
    for number, (name, risks) in enumerate(owners.items()):
        if len(risks):
            refused = (risks[:, None] > levels).mean(0)
            axes.plot(levels, refused, "--", color=f"C{number}", label=f"Owners refused, {name}")
    axes.set(ylim=(1e-4, 1))
    return _render_svg(axes)


def _new_axes(title: str, x: str, y: str) -> Axes:
    axes = Figure((5.4, 3.8)).subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot_line(axes: Axes, number: int, result: Result, x: np.ndarray, y: np.ndarray) -> None:
    style = STYLES[number // 10 % len(STYLES)]
    axes.plot(x, y, style, color=colormaps["tab10"](number % 10), label=result.label)


def _render_svg(axes: Axes) -> bytes:
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False)
    output, figure = BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(output, format="svg", bbox_inches="tight")
    return output.getvalue()
