"""What finishing would cost, now and after more learning."""

from dataclasses import dataclass, replace

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.calibration import PRIOR_SLOPE, ErrorCurve
from hlq_ls_plugin.labeling.plan import Plan, Position, cheapest_plan

BANDS = 40
LEARNING_POWER = 0.5  # errors that can be learnt away fall as labels ** -LEARNING_POWER
FORECAST_POWER = 1.4  # steeper: the error curve lags behind the learner, and lessons fix errors too
GROWTHS = (1.3, 1.7, 2.2, 3, 4, 6, 9, 14, 20, 30)


def in_bands(error: Floats) -> tuple[Ints, Floats, Floats]:
    """Group tasks from least to most certain: each task's band, and the bands' sizes and errors.

    The doubtful end has the narrowest bands, since the plan changes fastest there.
    """
    edges = np.unique(np.rint(np.linspace(0, 1, BANDS + 1) ** 2 * len(error)).astype(int))
    sizes = np.diff(edges)
    band = np.empty(len(error), np.intp)
    band[np.argsort(-error)] = np.repeat(np.arange(len(sizes)), sizes)
    return band, sizes.astype(float), np.bincount(band, error) / sizes


@dataclass(frozen=True)
class Outlook:
    position: Position
    error: Floats  # for each band
    curve: ErrorCurve
    labels: int

    def plan(self) -> Plan:
        return cheapest_plan(self.position, self.error)

    def restart_pays(self, shortfall: float) -> bool:
        """Whether a new audit, which would begin `shortfall` behind, is the cheaper way on."""
        if self.position.shortfall <= shortfall:
            return False
        anew = replace(self.position, level=0.0, shortfall=shortfall)
        return replace(self, position=anew).forecast() < self.forecast()

    def learning_pays(self, lessons: int, plan: Plan) -> bool:
        """Whether `lessons` more labels would save more than they cost."""
        left_to_people = float(self.position.sizes @ plan.outright)
        return left_to_people >= lessons or self.cost_after(lessons, LEARNING_POWER) < plan.cost

    def cost_after(self, lessons: float, power: float) -> float:
        """The labels needed to finish, if `lessons` of them go to learning first."""
        shrink = (1 + lessons / max(self.labels, 1)) ** -power
        floor = np.minimum(self.curve.floor, self.error)
        error = floor + (self.error - floor) * shrink
        sizes = self.position.sizes
        left = sizes * max(1 - lessons / sizes.sum(), 1e-9)
        # Errors learnt away give back their weight, as those found by the audit do.
        refund = self.position.level * float(sizes @ self.error - left @ error)
        later = replace(self.position, sizes=left, shortfall=self.position.shortfall - refund)
        return lessons + max(cheapest_plan(later, error).cost, 0)

    def forecast(self) -> float:
        """The labels needed to finish, with the best amount of learning first."""
        lessons = [0.0] + [self.labels * (growth - 1) for growth in GROWTHS]
        power = FORECAST_POWER * self.curve.slope / PRIOR_SLOPE  # overlap is learnt away slowly
        return min(self.cost_after(count, power) for count in lessons)
