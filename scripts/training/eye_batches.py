"""Drawing batches of changed eye patches from the packed bands, all on the training device."""

import numpy as np
import torch
from torch import Tensor

from scripts.training import eye_augmentation
from scripts.training.eye_augmentation import GROUP, Draws, random_table
from scripts.training.eye_sheets import Bands

# A group of a batch comes from one pool, so that its strangers have something in common.
WEB_SHARE, STUDIO_SHARES, FAIRFACE_SHARE = 0.72, {"kdef": 0.025, "yale": 0.015}, 0.24
MAX_PHOTOS = 25  # a person with more is not drawn more often


class Batches:
    def __init__(self, bands: Bands, device: torch.device) -> None:
        self.device = device
        self._pixels, self._centres = (
            torch.from_numpy(array).to(device) for array in (bands.pixels, bands.centres)
        )
        self._x, self._y = eye_augmentation.patch_coordinates(device)

        _, people, photos = np.unique(bands.people, return_inverse=True, return_counts=True)
        is_single, is_training = bands.sources == "fairface", ~bands.held_out
        pools = [(np.isin(bands.sources, ("lfw", "celeba")), WEB_SHARE)]
        pools += [(bands.sources == name, share) for name, share in STUDIO_SHARES.items()]
        groups = np.unique(bands.folders[is_single])
        pools += [(bands.folders == group, FAIRFACE_SHARE / len(groups)) for group in groups]
        chances = np.minimum(1, MAX_PHOTOS / photos[people]) * is_training
        table = np.array([members * chances for members, _ in pools], np.float32)
        self._cumulative = torch.from_numpy(table).to(device).double().cumsum(1)
        self._cumulative /= self._cumulative[:, -1:].clone()
        self._pool_shares = torch.tensor([share for _, share in pools], device=device).cumsum(0)

        # People are numbered so that those with a class centre come first.
        has_class = is_training & ~is_single & (photos[people] > 1)
        order = ~has_class * len(photos) + people
        labels = np.unique(order, return_inverse=True)[1]
        self.labels = torch.from_numpy(labels).to(device)
        self.classes = int(labels[has_class].max()) + 1

    def draw_rows(self, count: int) -> Tensor:
        groups = count // GROUP
        pools = torch.searchsorted(self._pool_shares[:-1], torch.rand(groups, device=self.device))
        points = torch.rand(len(self._cumulative), count, device=self.device, dtype=torch.float64)
        rows_by_pool = torch.searchsorted(self._cumulative, points)
        return rows_by_pool.gather(0, pools.repeat_interleave(GROUP)[None])[0]

    def plain(self, rows: Tensor, side: int) -> Tensor:
        sides = torch.full_like(rows, side)
        return self._sample(rows, sides, self._x, self._y)

    def changed(self, rows: Tensor) -> Tensor:
        """A random eye of each row."""
        own = Draws(torch.rand(16, len(rows), device=self.device))
        draws = Draws(random_table(len(rows), self.device))
        sides = own.sometimes(0.5).flatten().long()
        x, y = eye_augmentation.cut_off(self._x, self._y, draws)
        posed = eye_augmentation.pose(x, y, own)
        patches = self._sample(rows, sides, *posed)
        return eye_augmentation.augment(patches, x, y, draws)

    def _sample(self, rows: Tensor, sides: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return eye_augmentation.sample(self._pixels[rows], self._centres[rows], sides, x, y)
