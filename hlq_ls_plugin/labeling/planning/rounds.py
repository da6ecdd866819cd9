"""How many lessons and draws the next round has."""

import math
from dataclasses import dataclass, replace

from hlq_ls_plugin.labeling.planning.costs import CostModel
from hlq_ls_plugin.labeling.planning.parameters import ROUNDS
from hlq_ls_plugin.labeling.planning.plan import Plan

LEAST_DRAWS = 0.1


@dataclass(frozen=True)
class RoundSize:
    lessons: int
    draws: float  # expected
    is_probing: bool  # the draws are spread evenly, instead of following the plan

    def within(self, labels_left: float) -> "RoundSize":
        """Small enough to leave some of a budget for later rounds."""
        most = labels_left / 3
        return RoundSize(int(min(self.lessons, most)), min(self.draws, most), self.is_probing)

    def at_pace(self, paces: list[float], planned: float) -> "RoundSize":
        """With no larger share of the `planned` draws than any of `paces`, but still a stake."""
        limits = [max(pace * planned, LEAST_DRAWS) for pace in paces]
        return replace(self, draws=min([self.draws, *limits]))


def batch_size(labels: int, to_go: float) -> int:
    growth = ROUNDS.batch_growth if labels < ROUNDS.late_labels else ROUNDS.late_batch_growth
    if to_go >= ROUNDS.far_labels:
        growth = ROUNDS.far_batch_growth
    return max(ROUNDS.min_batch, round(growth * labels))


def round_size(costs: CostModel, plan: Plan, epsilon: float) -> RoundSize:
    """Mostly lessons while learning saves more than it costs, and mostly draws after that."""
    sizes, batch, tuned = costs.progress.sizes, batch_size(costs.labels, plan.cost), costs.rounds
    is_hopeless = plan.stake == 0  # no audit seems worthwhile, but only draws can show otherwise
    is_trained = costs.labels + costs.head_start >= tuned.min_lessons / epsilon
    if is_trained and not costs.learning_pays(batch, plan):
        draws = max(batch / 2, tuned.audit_step * plan.cost)
        return RoundSize(int(sizes @ plan.outright), draws, is_probing=is_hopeless)
    lessons = min(batch, math.ceil(max(plan.cost, 1)))
    if sizes @ costs.error < tuned.near_errors * costs.progress.allowance:
        return RoundSize(lessons, tuned.near_share * batch, is_probing=is_hopeless)
    return RoundSize(lessons, min(tuned.probe_share * batch, tuned.max_probes), is_probing=True)
