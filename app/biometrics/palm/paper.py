"""Arunkumar and Valarmathy's IHOL and its two baselines, each followed by the gallery's PCA."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import override

from pydantic import Field
from torch import Tensor

from app.biometrics.histograms import hog
from app.biometrics.method import Method, Options, Runtime, VersionInputs
from app.biometrics.palm.filters import Bank, gabor_bank, line_histograms, log_gabor_bank
from app.biometrics.palm.locate import palm_batch
from app.biometrics.palm.parameters import FILTERS, PAPER_FILTERS
from app.biometrics.projection import Projection, principal_components
from app.biometrics.region import Region
from app.biometrics.template import Template
from app.biometrics.weights import Weights


class HistogramOptions(Options):
    cell: int = Field(default=16, ge=8, le=32)  # pixels: 16 gives 1,764 values, and 8 gives 8,100
    dimensions: int = Field(default=150, ge=1, le=2000)

    @override
    def fit(self, read_gallery: Callable[[], Tensor | None]) -> Projection | None:
        vectors = read_gallery()
        return None if vectors is None else principal_components(vectors, self.dimensions)


class LineOptions(HistogramOptions):
    # Pixels, of the finest scale. 4 did best on Tongji's training palms.
    wavelength: float = Field(default=4, ge=2, le=64)
    orientations: int = Field(default=6, ge=2, le=18)


class GaborOptions(LineOptions):
    wavelength: float = Field(default=10, ge=2, le=64)


class _Histograms(Method):
    template_inputs = VersionInputs(1, (FILTERS, PAPER_FILTERS))

    def __init__(self, options: HistogramOptions, weights: Weights, runtime: Runtime) -> None:
        self._options, self._device = options, runtime.device

    @abstractmethod
    def _histograms(self, palms: Tensor) -> Tensor: ...

    @override
    def extract(self, regions: Sequence[Region]) -> list[Template]:
        histograms = self._histograms(palm_batch(regions, self._device))
        return [Template(vector) for vector in histograms.cpu().numpy()]


class Hog(_Histograms):
    options_type = HistogramOptions

    def _histograms(self, palms: Tensor) -> Tensor:
        return hog(palms, self._options.cell)


class Ihol(_Histograms):
    options_type = LineOptions

    def __init__(self, options: LineOptions, weights: Weights, runtime: Runtime) -> None:
        super().__init__(options, weights, runtime)
        self._bank = Bank(self._filters(options).to(runtime.device))

    def _filters(self, options: LineOptions) -> Tensor:
        wavelengths = [
            options.wavelength * PAPER_FILTERS.scale_step**scale
            for scale in range(PAPER_FILTERS.scales)
        ]
        return log_gabor_bank(wavelengths, options.orientations)

    def _histograms(self, palms: Tensor) -> Tensor:
        return line_histograms(self._bank(palms), self._options.cell)


class Hol(Ihol):
    options_type = GaborOptions

    def _filters(self, options: LineOptions) -> Tensor:
        return gabor_bank(options.wavelength, options.orientations)
