"""Judging an eye network on the held-out people. Every choice about it is made on these figures."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.eye_batches import Batches
from scripts.training.eye_sheets import Bands
from scripts.training.loop import fast_maths

MIN_PHOTOS, MAX_PHOTOS = 4, 20  # of a web person

type Embedder = Callable[[Tensor], Tensor]


def web_rows(bands: Bands) -> np.ndarray:
    """The held-out web photos, without sunglasses, and without a few people's many repeats."""
    is_web = np.isin(bands.sources, ("lfw", "celeba"))
    usable = np.flatnonzero(bands.held_out & is_web & ~bands.hidden)
    people = bands.people[usable]
    each = (usable[people == person][:MAX_PHOTOS] for person in np.unique(people))
    return np.concatenate([rows for rows in each if len(rows) >= MIN_PHOTOS])


def mates_and_strangers(scores: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
    same = people[:, None] == people
    return scores[same.triu(1)], scores[(~same).triu(1)]


def threshold(strangers: Tensor, rate: float) -> float:
    return strangers.topk(max(1, round(rate * len(strangers)))).values[-1].item()


def accepted(mates: Tensor, score: float) -> float:
    return 100 * (mates > score).float().mean().item()


def true_accept_rate(scores: Tensor, people: Tensor, false_accept_rate: float = 1e-3) -> float:
    """In percent, from a square table of scores."""
    mates, strangers = mates_and_strangers(scores, people)
    return accepted(mates, threshold(strangers, false_accept_rate))


def summary(scores: Tensor, people: Tensor) -> str:
    """Each photo is searched for among all the others."""
    nearest = scores.clone().fill_diagonal_(-1).argmax(1)
    rank1 = 100 * (people[nearest] == people).float().mean()
    rates = (
        f"{true_accept_rate(scores, people, rate):.1f} at FAR {rate:g}" for rate in (1e-3, 1e-4)
    )
    return f"rank-1 {rank1:.1f}, TAR {' and '.join(rates)}"


@torch.no_grad()
def report(embed: Embedder, bands: Bands, batches: Batches) -> str:
    """True accept rates on web photos, also at the thresholds that look-alike strangers set."""

    def scores_of(rows: np.ndarray) -> tuple[Tensor, Tensor]:
        indices, vectors = torch.from_numpy(rows).to(batches.device), []
        for part in indices.split(64):
            eyes = [batches.plain(part, side) for side in (0, 1)]
            with fast_maths(batches.device):
                sums = embed(eyes[0]).float() + embed(eyes[1]).float()
            vectors.append(functional.normalize(sums))
        units = torch.cat(vectors)
        return units @ units.T, batches.labels[indices]

    scores, people = scores_of(web_rows(bands))
    mates, lines = mates_and_strangers(scores, people)[0], [f"web: {summary(scores, people)}"]

    held_out, limits = bands.held_out & ~bands.hidden, []
    for group in np.unique(bands.folders[bands.sources == "fairface"]):
        rows = np.flatnonzero(held_out & (bands.folders == group))
        limits.append(threshold(mates_and_strangers(*scores_of(rows))[1], 1e-3))
    lines.append(
        f"groups at 1e-3: {np.round(limits, 2)}, web TAR at their mean "
        f"{accepted(mates, float(np.mean(limits))):.1f}"
    )
    for studio in ("kdef", "yale"):
        rows = np.flatnonzero(held_out & (bands.sources == studio))
        own, others = mates_and_strangers(*scores_of(rows))
        limit = threshold(others, 1e-2)
        lines.append(
            f"{studio}: strangers {others.mean():.3f}, at 1e-2 {limit:.3f}, "
            f"TAR {accepted(own, limit):.1f}, web TAR {accepted(mates, limit):.1f}"
        )
    return "; ".join(lines)
