"""How often a guess is wrong at each margin, learnt from guesses made before their answers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION

# Only a label with parts has a negative margin: its best guess can be probably wrong.
BIN_WIDTH = 0.025
MARGINS = BIN_WIDTH * np.arange(-20, 49)

# Candidate curves: floor + (1 - floor) * logistic(offset - slope * margin).
_OFFSET, _SLOPE, _FLOOR = (
    axis.reshape(-1, 1)
    for axis in np.meshgrid(
        np.linspace(-2, 2, 13), np.geomspace(2, 25, 20), np.geomspace(1e-4, 0.7, 22)
    )
)
_CURVES = _FLOOR + (1 - _FLOOR) * expit(_OFFSET - _SLOPE * MARGINS)
_LOG_WRONG, _LOG_RIGHT = np.log(_CURVES), np.log1p(-_CURVES)
_POWERS = _CURVES**CALIBRATION.caution


@dataclass(frozen=True)
class ErrorCurve:
    at_margins: Floats
    floor: float  # errors that no margin gives away, such as annotators' slips
    slope: float  # how fast errors fall with the margin; low where classes overlap

    def __call__(self, margin: Floats) -> Floats:
        return np.interp(margin, MARGINS, self.at_margins)

    def with_slips(self, rate: float) -> "ErrorCurve":
        """The curve if a slip, at `rate`, makes a right guess wrong too."""
        at_margins = self.at_margins + (1 - self.at_margins) * rate
        return ErrorCurve(at_margins, self.floor + (1 - self.floor) * rate, self.slope)


def fit_error_curve(margin: Floats, wrong: Floats, relevance: Floats) -> ErrorCurve:
    """The posterior mean of the candidate curves."""
    posterior, power = curve_posterior(margin, wrong, relevance), CALIBRATION.caution
    floor = float(posterior @ _FLOOR[:, 0] ** power) ** (1 / power)
    slope = float(posterior @ _SLOPE[:, 0])
    return ErrorCurve((posterior @ _POWERS) ** (1 / power), floor, slope)


def error_rates(margin: Floats) -> Floats:
    """The mean chance of error at these margins, under each candidate curve."""
    return _CURVES @ np.bincount(_bins(margin), minlength=len(MARGINS)) / max(len(margin), 1)


def curve_posterior(margin: Floats, wrong: Floats, relevance: Floats) -> Floats:
    """The probability of each candidate curve.

    `wrong` is each guess's chance of having been wrong, and `relevance` discounts old guesses.
    """
    bins = _bins(margin)
    wrongs = np.bincount(bins, relevance * wrong, len(MARGINS))
    rights = np.bincount(bins, relevance * (1 - wrong), len(MARGINS))
    # Lessons crowd the lowest margins, and must not dictate the curve where most tasks lie.
    damping = 1 + (wrongs + rights) / CALIBRATION.max_bin_weight
    wrongs, rights = wrongs / damping, rights / damping
    surprise = (
        ((_OFFSET - CALIBRATION.prior_offset) / CALIBRATION.prior_offset_spread) ** 2
        + (np.log(_SLOPE / CALIBRATION.prior_slope) / CALIBRATION.prior_slope_spread) ** 2
        + (np.log(_FLOOR / CALIBRATION.prior_floor) / CALIBRATION.prior_floor_spread) ** 2
    )
    log_posterior = _LOG_WRONG @ wrongs + _LOG_RIGHT @ rights - surprise[:, 0] / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    return posterior / posterior.sum()


def _bins(margin: Floats) -> Ints:
    return np.rint((np.clip(margin, MARGINS[0], MARGINS[-1]) - MARGINS[0]) / BIN_WIDTH).astype(int)
