"""The lessons and draws that a recall promise needs next, and its price. They only steer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.audit.recall import OptionAudit, RecallAudit, recall_allowance
from hlq_ls_plugin.labeling.learning.misses import Misses
from hlq_ls_plugin.labeling.planning.costs import in_bands
from hlq_ls_plugin.labeling.planning.parameters import RECALL, ROUNDS
from hlq_ls_plugin.labeling.planning.plan import AuditProgress, Plan, cheapest_plan, probe
from hlq_ls_plugin.labeling.planning.rounds import RoundSize, batch_size


@dataclass(frozen=True)
class RecallStep:
    """One class's part of a round."""

    audit: RecallAudit
    lessons: Ints
    stake: float  # 0 while the class is still being learnt
    effort: Floats  # for each available task
    pace: float  # the share of the remaining draws that this round makes


@dataclass(frozen=True)
class RecallStanding:
    label: Any
    target: float
    found: int  # tasks that would have the label if the run stopped now
    allowance: int  # the most that the promise would let it miss
    max_missed: int  # the most that the audit so far cannot rule out
    labels_to_go: float


class RecallPlanner:
    """For one promised class, as the answers stand.

    `awaited` marks the tasks that may yet get an answer. `shortfall` gives the evidence that the
    audit lacks, from each task's chance of error.
    """

    def __init__(
        self,
        audit: RecallAudit,
        misses: Misses,
        available: Mask,
        awaited: Mask,
        shortfall: Callable[[Floats], float],
    ) -> None:
        self._audit, self._available = audit, available
        if isinstance(audit, OptionAudit):
            self._is_seen = misses.has_seen(audit.option)
            wrong = misses.wrong_about_option(audit.option, audit.ledger.guess == 1)
        else:
            self._is_seen = audit.code in misses.curves
            wrong = RECALL.optimism * misses.wrong_about(audit.code)
        # A draw that nobody settles counts as an error, whatever its class.
        self._wrong, self._unsettled = wrong[available], _unsettled_share(audit, awaited)
        self._shortfall = shortfall(np.minimum(wrong + self._unsettled, 1))

    def has_drawn_enough(self, answers_are_awaited: bool) -> bool:
        is_enough = self._audit.can_certify() or (answers_are_awaited and self._shortfall <= 0)
        return is_enough and self._audit.is_level(self._available)

    def step(self, labels: int, budget_left: float) -> RecallStep:
        plan, band, sizes = self._plan(self._wrong, self._audit.spare_allowance())
        size = self._size(plan, sizes, batch_size(labels, plan.cost))
        if budget_left > 0:
            size = size.within(budget_left)
        doubtful = np.argsort(-self._wrong, kind="stable")[: size.lessons]
        lessons = np.flatnonzero(self._available)[doubtful]
        if size.is_probing:
            stake, effort = probe(sizes, size.draws, ROUNDS.probing_effort)
            return RecallStep(self._audit, lessons, stake, effort[band], pace=0)
        wary = 1 + RECALL.wary_draws / (RECALL.wary_draws + len(self._audit.draws.row))
        stake, effort = replace(plan, effort=np.maximum(plan.effort, wary)).step(sizes, size.draws)
        return RecallStep(self._audit, lessons, stake, effort[band], size.draws / max(plan.cost, 1))

    def forecast(self) -> float:
        """The labels still needed, if lessons first find most of the members that are missed."""
        audit, available = self._audit, len(self._wrong)
        if not (self._is_seen and available):
            return available
        found, wrong = audit.found_at_end(), float(self._wrong.sum())
        to_find = max(wrong - RECALL.usually_missed * (found + wrong), 0)
        allowance = recall_allowance(found + round(to_find), audit.target) - audit.reviewed_errors()
        plan = self._plan(self._wrong * (1 - to_find / (wrong or 1)), max(allowance, 0))[0]
        draws = max(plan.cost, 0) if self._shortfall > 0 else 0
        return min(RECALL.labels_per_find * to_find + draws, available)

    def standing(self, waiting: int) -> RecallStanding:
        audit = self._audit
        return RecallStanding(
            label=audit.label,
            target=audit.target,
            found=audit.found_at_end(),
            allowance=audit.allowance(),
            max_missed=audit.provable_errors(),
            labels_to_go=waiting + self.forecast(),
        )

    def _plan(self, wrong: Floats, allowance: int) -> tuple[Plan, Ints, Floats]:
        """The plan, each task's band and the bands' sizes."""
        band, sizes, error = in_bands(np.minimum(wrong + self._unsettled, 1))
        progress = AuditProgress(sizes, self._audit.level, self._shortfall, allowance)
        return cheapest_plan(progress, error, RECALL.low_efforts), band, sizes

    def _size(self, plan: Plan, sizes: Floats, batch: int) -> RoundSize:
        if not self._is_seen:  # only chance can show a first member
            return RoundSize(0, batch, is_probing=True)
        if plan.stake == 0:
            return RoundSize(min(batch, math.ceil(max(plan.cost, 1))), 0, is_probing=True)
        doubtful = int(sizes @ (plan.outright & (plan.effort > RECALL.lesson_effort)))
        if doubtful >= batch:
            return RoundSize(batch, 0, is_probing=True)
        most = RECALL.draw_growth * len(self._audit.draws.row)
        draws = max(batch / 2, min(ROUNDS.audit_step * plan.cost, most))
        return RoundSize(doubtful, draws, is_probing=False)


def _unsettled_share(audit: RecallAudit, awaited: Mask) -> float:
    """The share of draws that count as errors for want of a trusted answer."""
    evidence, rows = audit.evidence(), audit.draws.row[~awaited[audit.draws.row]]
    lacks_answer = (evidence[: audit.ledger.people, rows] < 0).any(axis=0)
    unsettled = audit.ledger.counted_wrong(evidence)[rows] & lacks_answer
    return float(unsettled.sum()) / (len(rows) + RECALL.prior_draws)
