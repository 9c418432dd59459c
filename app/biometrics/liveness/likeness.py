"""How well one small view is explained as a smoothly bent copy of another."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from app.biometrics.geometry import Window, grey
from app.biometrics.image import Floats, Pixels
from app.biometrics.liveness.parameters import LIKENESS


def cut_view(image: Pixels, centre: Floats, angle: float, side: float) -> Pixels:
    """A square of the image, reduced to (64, 64) grey levels."""
    size = LIKENESS.side_px
    return grey(Window(centre, angle, side / size, (size, size)).cut(image))


def likeness(first: Pixels, second: Pixels, share: float = 1.0) -> float:
    """The correlation of two views' detail, at most 1, after bending the second onto the first.

    The bend is a polynomial. It can follow a sheet that is turned or curved, but not a nose that
    hides a cheek, or fingers that cover a palm. Only the `share` of the detail that agrees best
    is counted, so that a finger in front of a picture does not make it look like something else.
    """
    points, basis, inverse = _bend_basis()
    columns, rows = points.T.astype(np.intp)
    fixed, moving = _detail(first), _detail(second)
    target, flow = fixed[rows, columns], _optical_flow(fixed, moving)[rows, columns]
    down, across = (gradient[rows, columns, None] for gradient in np.gradient(fixed))
    jacobian = np.hstack([basis * across, basis * down])
    damping = np.eye(jacobian.shape[1], dtype=np.float32) / 100
    best = 0.0
    shift = np.broadcast_to(_best_shift(fixed, moving), flow.shape)
    for bend in (inverse @ flow, inverse @ shift):  # either is sometimes a bad start
        for _ in range(LIKENESS.iterations + 1):  # Gauss-Newton steps
            places = (points + basis @ bend)[None]
            bent = cv2.remap(moving, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)[0]
            kept = _agreeing_points(target, np.asarray(bent), share) if share < 1 else slice(None)
            lengths = np.linalg.norm(target[kept]) * np.linalg.norm(bent[kept])
            best = max(best, float(target[kept] @ bent[kept] / (lengths + 1e-6)))
            slopes = jacobian[kept]
            step = np.linalg.solve(slopes.T @ slopes + damping, slopes.T @ (target - bent)[kept])
            bend += step.reshape(2, -1).T
    return best


def _agreeing_points(target: Floats, bent: Floats, share: float) -> NDArray[np.intp]:
    """The points whose surroundings agree best, until they hold `share` of the target's detail."""
    columns, rows = _bend_basis()[0].T.astype(np.intp)
    maps = np.zeros((LIKENESS.side_px, LIKENESS.side_px, 2), np.float32)
    maps[rows, columns] = np.column_stack([(target - bent) ** 2, target**2 + bent**2])
    errors, energies = cv2.GaussianBlur(maps, (0, 0), LIKENESS.agreement_sigma_px)[rows, columns].T
    order = np.argsort(errors / (energies + 1e-3))
    held = np.cumsum(target[order] ** 2)
    return order[: np.searchsorted(held, share * held[-1]) + 1]


def _best_shift(fixed: Floats, moving: Floats) -> Floats:
    reach = LIKENESS.max_shift_px
    scores = cv2.matchTemplate(moving, fixed[reach:-reach, reach:-reach], cv2.TM_CCOEFF_NORMED)
    return np.array(cv2.minMaxLoc(scores)[3], np.float32) - reach


def _optical_flow(fixed: Floats, moving: Floats) -> Floats:
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(0)
    first, second = (np.uint8((view * 50 + 128).clip(0, 255)) for view in (fixed, moving))
    return np.asarray(search.calc(first, second, None))  # type: ignore[call-overload]


def _detail(view: Pixels) -> Floats:
    """The view without its shading, and with an even contrast."""
    levels = view.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in LIKENESS.band_sigmas_px)
    band = fine - coarse
    energy = cv2.GaussianBlur(band * band, (0, 0), LIKENESS.contrast_sigma_px)
    return np.asarray(band / np.sqrt(energy + LIKENESS.contrast_floor), np.float32)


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
