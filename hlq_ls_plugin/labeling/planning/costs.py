"""What finishing would cost, now and after more learning."""

from dataclasses import dataclass, replace

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.calibration import ErrorCurve
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION
from hlq_ls_plugin.labeling.planning.parameters import PLANS, RoundParameters
from hlq_ls_plugin.labeling.planning.plan import AuditProgress, Plan, cheapest_plan

GROWTHS = (1.3, 1.7, 2.2, 3, 4, 6, 9, 14, 20, 30)


def in_bands(error: Floats) -> tuple[Ints, Floats, Floats]:
    """Group tasks from least to most certain: each task's band, and the bands' sizes and errors.

    The doubtful end has the narrowest bands, since the plan changes fastest there.
    """
    edges = np.unique(np.rint(np.linspace(0, 1, PLANS.bands + 1) ** 2 * len(error)).astype(int))
    sizes = np.diff(edges)
    band = np.empty(len(error), np.intp)
    band[np.argsort(-error)] = np.repeat(np.arange(len(sizes)), sizes)
    return band, sizes.astype(float), np.bincount(band, error) / sizes


@dataclass(frozen=True)
class CostModel:
    progress: AuditProgress
    error: Floats  # for each band
    curve: ErrorCurve
    labels: int
    rounds: RoundParameters
    head_start: float = 0  # the labels that advice and an earlier project are worth

    def plan(self) -> Plan:
        return cheapest_plan(self.progress, self.error)

    def restart_pays(self, shortfall: float) -> bool:
        """Whether a new audit, which would begin `shortfall` behind, is the cheaper way on."""
        if self.progress.shortfall <= shortfall:
            return False
        anew = replace(self.progress, level=0.0, shortfall=shortfall)
        return replace(self, progress=anew).forecast() < self.forecast()

    def learning_pays(self, lessons: int, plan: Plan) -> bool:
        """Whether `lessons` more labels would save more than they cost."""
        left_to_people = float(self.progress.sizes @ plan.outright)
        if left_to_people >= lessons:
            return True
        return self.cost_after(lessons, PLANS.learning_power) < plan.cost

    def cost_after(self, lessons: float, power: float) -> float:
        """The labels needed to finish, if `lessons` of them go to learning first."""
        shrink = (1 + lessons / max(self.labels + self.head_start, 1)) ** -power
        floor = np.minimum(self.curve.floor, self.error)
        error = floor + (self.error - floor) * shrink
        sizes = self.progress.sizes
        left = sizes * max(1 - lessons / sizes.sum(), 1e-9)
        # Errors learnt away give back their weight, as those found by the audit do.
        refund = self.progress.level * float(sizes @ self.error - left @ error)
        refund *= self.rounds.refund_share
        later = replace(self.progress, sizes=left, shortfall=self.progress.shortfall - refund)
        return lessons + max(cheapest_plan(later, error).cost, 0)

    def least_cost(self, power: float) -> float:
        """The labels needed to finish, with the best amount of learning first."""
        lessons = [0.0] + [self.labels * (growth - 1) for growth in GROWTHS]
        return min(self.cost_after(count, power) for count in lessons)

    def forecast(self) -> float:
        """A rough one, for choosing between plans."""
        # A low slope means that the classes overlap, and then learning is slow.
        return self.least_cost(PLANS.forecast_power * self.curve.slope / CALIBRATION.prior_slope)
