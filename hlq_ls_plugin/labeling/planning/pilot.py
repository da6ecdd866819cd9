"""What a whole project would cost, from guesses that were tested on a pilot of it."""

import math

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.labeling.audit.ledger import share_of_delta
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.learning.calibration import fit_error_curve
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION
from hlq_ls_plugin.labeling.planning.costs import CostModel, in_bands
from hlq_ls_plugin.labeling.planning.parameters import PILOT, ROUNDS
from hlq_ls_plugin.labeling.planning.plan import AuditProgress

FEWEST_DOUBLINGS = -3  # an easy project needs fewer lessons than the pilot has rows


def project_cost(
    margin: Floats, is_wrong: Mask, taught_by: int, tasks: int, promise: Promise, learns: bool
) -> float:
    """The answers that `tasks` tasks would need, with the best number of lessons.

    Each guess was made by a learner that had `taught_by` of the pilot's other labels. More labels
    improve the guesses only if it `learns`, which takes more to go by than advice.
    """
    curve = fit_error_curve(margin, is_wrong.astype(float), np.ones(len(margin)))
    _, sizes, error = in_bands(curve(margin))
    if learns:
        error -= (1 - PILOT.error_scale) * np.maximum(error - curve.floor, 0)
    shortfall = -math.log(promise.delta * share_of_delta(0))
    sizes *= (tasks - taught_by) / len(margin)
    progress = AuditProgress(sizes, 0.0, shortfall, promise.allowance(tasks))
    costs = CostModel(progress, error, curve, taught_by, ROUNDS)
    power = learns * PILOT.power * (curve.slope / CALIBRATION.prior_slope) ** PILOT.slope_power
    lessons = taught_by * 2.0 ** np.arange(FEWEST_DOUBLINGS, math.log2(tasks / taught_by))
    cost = taught_by + min(costs.cost_after(count - taught_by, power) for count in lessons)
    cost *= PILOT.cost_scale if learns else 1
    return cost * (PILOT.two_person_scale if promise.second_opinions else 1)
