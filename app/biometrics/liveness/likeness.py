"""How well one small view is explained as a smoothly bent copy of another."""

from functools import cache

import cv2
import numpy as np

from app.biometrics.geometry import Window, grey
from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.parameters import LIKENESS


def cut_view(image: Pixels, centre: Floats, angle: float, side: float) -> Pixels:
    """A square of the image, reduced to (64, 64) grey levels."""
    size = LIKENESS.side_px
    return grey(Window(centre, angle, side / size, (size, size)).cut(image))


def likeness(first: Pixels, second: Pixels) -> float:
    """The correlation of two views' detail, at most 1, after bending the second onto the first.

    The bend is a polynomial. It can follow a sheet that is turned or curved, but not a nose that
    hides a cheek, or fingers that cover a palm.
    """
    points, basis, inverse = _bend_basis()
    columns, rows = points.T.astype(np.intp)
    fixed, moving = _detail(first), _detail(second)
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    optical_flow.setFinestScale(0)
    optical_flow.setVariationalRefinementIterations(0)
    fixed_bytes, moving_bytes = (_as_bytes(detail) for detail in (fixed, moving))
    flow = optical_flow.calc(fixed_bytes, moving_bytes, None)[rows, columns]  # type: ignore[call-overload]
    bend = inverse @ flow

    # Gauss-Newton steps. The gradients are those of the fixed view, so they are computed once.
    down, across = (gradient[rows, columns, None] for gradient in np.gradient(fixed))
    jacobian = np.hstack([basis * across, basis * down])
    normal = jacobian.T @ jacobian + np.eye(jacobian.shape[1], dtype=np.float32) / 100
    solver, target = np.linalg.inv(normal) @ jacobian.T, fixed[rows, columns]
    best = 0.0
    for _ in range(LIKENESS.iterations + 1):
        places = (points + basis @ bend)[None]
        bent = cv2.remap(moving, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)[0]
        best = max(best, float(target @ bent / (np.sqrt((target @ target) * (bent @ bent)) + 1e-6)))
        bend += (solver @ (target - bent)).reshape(2, -1).T
    return best


def _detail(view: Pixels) -> Floats:
    """The view without its shading, and with an even contrast."""
    levels = view.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in LIKENESS.band_sigmas_px)
    band = fine - coarse
    energy = cv2.GaussianBlur(band * band, (0, 0), LIKENESS.contrast_sigma_px)
    return np.asarray(band / np.sqrt(energy + LIKENESS.contrast_floor), np.float32)


def _as_bytes(detail: Floats) -> Pixels:
    return np.asarray((detail * 50 + 128).clip(0, 255), np.uint8)


@cache
def _bend_basis() -> tuple[Floats, Floats, Floats]:
    """The (n, 2) compared points, each term of the bend at them, and the terms' pseudo-inverse."""
    rows, columns = np.indices((LIKENESS.side_px,) * 2).reshape(2, -1)
    points = np.column_stack([columns, rows])
    scaled = ((points + 0.5) * 2 / LIKENESS.side_px - 1) / LIKENESS.half_axes
    is_compared = (np.hypot(*scaled.T) < 1) & ((rows + columns) % 2 == 0)
    x, y = scaled[is_compared].T
    terms = [x**0, x * y, x * x * y, x * y * y]
    terms += [axis**degree for axis in (x, y) for degree in range(1, LIKENESS.max_degree + 1)]
    basis = np.linalg.qr(np.column_stack(terms))[0].astype(np.float32) * np.float32(len(x) ** 0.5)
    return points[is_compared].astype(np.float32), basis, np.asarray(basis.T / np.float32(len(x)))
