"""Calibrations, for tests of single scores."""

import numpy as np

from app.biometrics.matching.calibration import Calibration


def plain(curve):
    return Calibration(plain={0: curve}, contradiction=0, measured_to=1e-3)


def alone(calibration, scores, lack=0):
    """Each score's false-match rate in a gallery of one."""
    column = np.reshape(scores, (-1, 1))
    rates = calibration.false_match_rates(
        column, np.full(column.shape, lack), np.zeros(1, int), 1, 1
    )
    return rates.reshape(np.shape(scores))
