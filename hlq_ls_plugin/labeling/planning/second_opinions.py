"""Which answers are worth a second opinion."""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask, State, stored
from hlq_ls_plugin.labeling.audit.answers import Answers
from hlq_ls_plugin.labeling.audit.recall import JointAudit, OptionAudit, RecallAudit
from hlq_ls_plugin.labeling.audit.sequential import SequentialAudit
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.parameters import SECOND_OPINIONS


class SecondOpinions:
    def __init__(self, answers: Answers, predictor: Predictor, seed: int, state: State) -> None:
        self._answers, self._predictor = answers, predictor
        self._asked_in = stored(state, "asked_again_in", len(answers), np.int32(0))  # the round
        self._lots = np.random.default_rng(seed).random(len(answers))

    def state(self) -> State:
        return {"asked_again_in": self._asked_in}

    def ask(self, audits: JointAudit, price: float, rounds: int, most: float) -> None:
        """Ask for up to `most`. `price` is the labels that one unit of evidence is worth."""
        second, ledger = self._answers.second, audits.errors.ledger
        is_useful = self._helps_audit(audits.errors, price) | self._may_be_slip()
        is_useful |= self._drawn_by_lot()
        for audit in audits.recalls:  # a unit of its evidence takes about this many draws
            is_useful |= self._helps_audit(
                audit, self._answers.open.sum() / (audit.allowance() + 1)
            )
        rows = np.flatnonzero(self._answers.lacks_second & ~second.asked & is_useful)
        rows = rows[np.argsort(ledger.weight[rows])][: int(min(most, len(rows)))]  # draws first
        second.asked[rows], self._asked_in[rows] = True, rounds

    def given_up(self, rounds: int) -> Mask:
        """Tasks whose second opinion was asked for so long ago that it may never come."""
        return self._answers.second.asked & (rounds - self._asked_in > SECOND_OPINIONS.patience)

    def awaited(self, rounds: int) -> Mask:
        return self._answers.awaits_second & ~self.given_up(rounds)

    def expected_gain(self, audit: SequentialAudit, rounds: int) -> float:
        """The evidence that the awaited second opinions should add."""
        return float(self._gain(audit)[self.awaited(rounds)].sum())

    def _gain(self, audit: SequentialAudit) -> Floats:
        """Without a second opinion a disagreement takes the worse case, which one may rule out."""
        ledger, first = audit.ledger, audit.evidence()[0]
        if isinstance(audit, RecallAudit):
            is_member = self._second_is_member(audit)
            agrees = np.where(ledger.guess == 1, is_member, 1 - is_member)
        else:
            agrees = self._predictor.second_agrees(ledger.guess)
        if_drawn, if_not = -ledger.weight * agrees, ledger.weight * (1 - agrees) * (first >= 0)
        disagrees = self._answers.labelled & (first != ledger.guess)
        return np.where(ledger.weight < 0, if_drawn, if_not) * disagrees

    def _second_is_member(self, audit: RecallAudit) -> Floats:
        """An option is in many classes. Unless the first answer is repeated, the guess is taken."""
        if not isinstance(audit, OptionAudit):
            return self._predictor.second_agrees(np.full(len(self._answers), audit.code))
        first, second = self._answers.first.current, self._answers.second.current
        repeats = self._predictor.second_agrees(first)
        expected = repeats * audit.has(first) + (1 - repeats) * (audit.ledger.guess == 1)
        return np.where(second >= 0, audit.has(second), expected)

    def _helps_audit(self, audit: SequentialAudit, price: float) -> Mask:
        gain = self._gain(audit)
        return (gain > 0) & (audit.ledger.weight < 0) | (gain * price > SECOND_OPINIONS.min_saving)

    def _may_be_slip(self) -> Mask:
        slips, doubtful = self._predictor.slips(), np.zeros(len(self._answers), bool)
        doubtful[slips.rows] = 1 - slips.chance(slips.first.label) > SECOND_OPINIONS.doubt_to_ask
        return doubtful & self._answers.first.asked & ~self._answers.first.corrected

    def _drawn_by_lot(self) -> Mask:
        second = self._answers.second
        is_needed = (second.asked | (second.current >= 0)).sum() < SECOND_OPINIONS.enough_pairs
        return (self._lots < SECOND_OPINIONS.random_share) & self._answers.first.asked & is_needed
