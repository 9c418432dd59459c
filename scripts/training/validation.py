"""The held-out training people. Every choice about the eye features is validated on them."""

import numpy as np
import torch
from torch import Tensor

from scripts.training.faces import Faces

MIN_PHOTOS = 4


class Validation:
    """Judges a square table of scores: each held-out photo against all the others."""

    def __init__(self, faces: Faces) -> None:
        people, photos = faces.numbered()
        self.rows = np.flatnonzero(faces.held_out & (photos >= MIN_PHOTOS))
        self._people = torch.from_numpy(people[self.rows])
        self._strangers = self._people[:, None] != self._people
        self.mates = (~self._strangers).fill_diagonal_(False)

    def accepted(self, scores: Tensor) -> float:
        """The true accept rate at a false accept rate of 1e-3."""
        strangers = scores[self._strangers]
        threshold = strangers.topk(len(strangers) // 1000).values[-1]
        return (scores[self.mates] > threshold).float().mean().item()

    def report(self, scores: Tensor) -> str:
        nearest = scores.clone().fill_diagonal_(-1).argmax(1)
        rank1 = (self._people[nearest] == self._people).float().mean()
        return f"rank-1 {rank1:.1%}, TAR at FAR 1e-3 {self.accepted(scores):.1%}"
