"""What the audits still lack, and what that is expected to cost."""

import math
from functools import partial

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.audit.ledger import share_of_delta
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.recall import JointAudit
from hlq_ls_plugin.labeling.audit.sequential import SequentialAudit
from hlq_ls_plugin.labeling.learning.calibration import ErrorCurve
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.costs import CostModel, in_bands
from hlq_ls_plugin.labeling.planning.learning_curve import labels_to_prove
from hlq_ls_plugin.labeling.planning.parameters import FORECAST, ROUNDS, TWO_PERSON_ROUNDS
from hlq_ls_plugin.labeling.planning.plan import AuditProgress
from hlq_ls_plugin.labeling.planning.recall import RecallPlanner
from hlq_ls_plugin.labeling.strategies.adaptive.questions import Questions
from hlq_ls_plugin.labeling.strategies.strategy import Job


class Outlook:
    """It only reads the run."""

    def __init__(
        self,
        job: Job,
        predictor: Predictor,
        misses: MissEstimator,
        audits: JointAudit,
        questions: Questions,
    ) -> None:
        self._job, self._predictor, self._misses = job, predictor, misses
        self._audits, self._audit = audits, audits.errors
        self._questions, self._second_opinions = questions, questions.second_opinions

    def costs(self, promise: Promise, hopeful: bool = False) -> tuple[CostModel, Ints]:
        """The costs of keeping `promise`, and the band of each available task."""
        return self._costs(promise, hopeful, self.curve(promise), self._questions.available())

    def labels_to_go(self, promise: Promise) -> float:
        """Of the available tasks. The audits share their draws, so the costliest sets the price."""
        available, unguessed = self._questions.available(), self._predictor.advice.unguessed()
        recalls = [planner.forecast() for planner in self.recall_planners()]
        errors = self._labels_for_errors(promise, available & ~unguessed)
        return np.count_nonzero(available & unguessed) + max([errors, *recalls])

    def recall_planners(self) -> list[RecallPlanner]:
        awaited = self._job.answers.open | self._second_opinions.awaited(self._questions.rounds)
        return [
            RecallPlanner(
                audit,
                self._misses(),
                self._questions.available(),
                awaited,
                partial(self._shortfall, audit, audit.spare_allowance()),
            )
            for audit in self._audits.recalls
        ]

    def curve(self, promise: Promise) -> ErrorCurve:
        given_up = self._second_opinions.given_up(self._questions.rounds)
        return self._predictor.curve(promise.second_opinions, given_up)

    def error(self, curve: ErrorCurve) -> Floats:
        """The chance that each guess in the ledger is wrong."""
        scores, ledger = self._predictor.scores(), self._audit.ledger
        error = curve(scores.margin)
        if self._job.promise.second_opinions:
            kept = np.flatnonzero((ledger.guess != scores.guess) & (ledger.weight > 0))
            lead = scores.of(kept, scores.guess[kept]) - scores.of(kept, ledger.guess[kept])
            error[kept] = np.maximum(error[kept], 1 - curve(lead))
        return error

    def shortfall_after_restart(self) -> float:
        return -math.log(self._job.promise.delta * share_of_delta(self._audit.restarts + 1))

    def _labels_for_errors(self, promise: Promise, among: Mask) -> float:
        if not among.any():
            return 0
        slips, curve = self._predictor.slips(), self.curve(promise)
        if slips.team_slips and not promise.second_opinions:
            # Few draws test the confident guesses, so the usual curve is slow to show slips.
            curve = self._predictor.curve(second_opinions=True).with_slips(slips.overall_rate)
        costs = self._costs(promise, False, curve, among)[0]
        labels = labels_to_prove(costs, self._predictor, among, self._job.answers.first.current)
        return labels * (FORECAST.two_person_scale if promise.second_opinions else 1)

    def _costs(
        self, promise: Promise, hopeful: bool, curve: ErrorCurve, among: Mask
    ) -> tuple[CostModel, Ints]:
        rounds = TWO_PERSON_ROUNDS if promise.second_opinions else ROUNDS
        error = self.error(curve) * (rounds.optimism if hopeful else 1)
        band, sizes, band_error = in_bands(error[among])
        allowance = promise.allowance(self._job.machine.labels_at_end)
        allowance = max(allowance - self._audit.reviewed_errors(), 0)
        level, shortfall = self._audit.level, self._shortfall(self._audit, allowance, error)
        if promise.people != self._job.promise.people:
            level, shortfall = 0.0, self.shortfall_after_restart()
        progress = AuditProgress(sizes, level, shortfall, allowance)
        labels, head_start = self._questions.labels(), self._predictor.head_start()
        return CostModel(progress, band_error, curve, labels, rounds, head_start), band

    def _shortfall(self, audit: SequentialAudit, allowance: int, error: Floats) -> float:
        """The evidence expected to be missing once the waiting tasks are answered."""
        ledger, level, is_open = audit.ledger, audit.level, self._job.answers.open
        # Waiting tasks add their weight if wrong. Open ones below the level must catch up,
        # at a charge of about the gap if wrong.
        gap, waiting = np.where(is_open, ledger.weight - level, 0), self._questions.waiting()
        gap[waiting] = ledger.weight[waiting]
        expected = ledger.balance(audit.evidence(), ~is_open) + float(gap @ error)
        if self._job.promise.second_opinions:
            expected += self._second_opinions.expected_gain(audit, self._questions.rounds)
        return math.log(1 / self._job.promise.delta) - expected - level * (allowance + 1)
