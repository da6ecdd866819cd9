"""What the error bound will still cost, given how quickly this learner seems to learn."""

import math

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask
from hlq_ls_plugin.labeling.learning.chances import likeliest
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.costs import CostModel
from hlq_ls_plugin.labeling.planning.parameters import FORECAST


def labels_to_prove(costs: CostModel, predictor: Predictor, available: Mask, labels: Ints) -> float:
    """`costs` are those of the `available` tasks. `labels` has each task's first answer."""
    taught = max(costs.labels + costs.head_start, 1)
    cost = costs.least_cost(_power(predictor, available, labels, taught))
    # Advice keeps its errors, so only the part that lessons taught is corrected.
    scale = FORECAST.cost_scale * math.exp(-FORECAST.novelty_weight * _novelty(predictor, labels))
    cost *= scale ** (costs.labels / taught)
    # A class of many topics looks hard at first, and a slow curve then overshoots tenfold.
    return min(cost, FORECAST.most_over_plan * costs.forecast())


def _power(predictor: Predictor, available: Mask, labels: Ints, taught: float) -> float:
    """Errors fall as labels ** -power: slowly, if many labels have left many tasks doubtful."""
    doubtful = np.count_nonzero(predictor.scores().margin[available] < FORECAST.doubtful_margin)
    classes = max(len(np.unique(labels[labels >= 0])), 1)
    hardness = (doubtful + 1) / available.sum() * taught / classes
    return float(np.clip(FORECAST.unit_hardness / hardness, *FORECAST.power_range))


def _novelty(predictor: Predictor, labels: Ints) -> float:
    """The share of answers that the others do not predict.

    While it is high, lessons are covering new ground, and fix more than the error curve expects.
    """
    rows, held_out = predictor.slips().rows, predictor.scores().held_out
    assert held_out is not None, "slips() asks the learner for them"
    guess = likeliest(held_out[rows])[0] if len(rows) else rows
    return (np.count_nonzero(guess != labels[rows]) + 1) / (len(rows) + 3)
