"""The search for a rare class's missed members, which the error bound alone would let go.

It only steers: its questions are lessons like any other.
"""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State, stored
from hlq_ls_plugin.labeling.audit.answers import Answers
from hlq_ls_plugin.labeling.learning.misses import Misses
from hlq_ls_plugin.labeling.planning.parameters import FORECAST, SEARCH
from hlq_ls_plugin.labeling.planning.rounds import batch_size


def weak_recall(rarity: float) -> float:
    """The estimated recall below which a class is weak."""
    return float(np.interp(rarity, [0, 1], SEARCH.weak_recall))


class RareSearch:
    def __init__(self, answers: Answers, state: State) -> None:
        self._answers = answers
        self._chosen = stored(state, "searched", len(answers), np.False_)

    def state(self) -> State:
        return {"searched": self._chosen}

    def is_wanted(self, misses: Misses, among: Mask, unadopted: Mask) -> bool:
        """Whether answers to tasks `among` are worth asking, or worth waiting for.

        It also lasts until the audit has the guesses that the search changed: `unadopted` marks
        the tasks that it still has in, or out of, a rare class by an older guess.
        """
        is_unfinished = self._chosen.any() and unadopted.any()
        return bool(is_unfinished or self._gain(misses, among).any())

    def lessons(self, misses: Misses, among: Mask, budget_left: float) -> Ints:
        """The next questions, which the caller must ask."""
        gain = self._gain(misses, among)
        wanted = int(min(self._batch(), max(budget_left, 0) / 3, int(np.count_nonzero(gain))))
        rows = np.argsort(-gain, kind="stable")[:wanted]
        self._chosen[rows] = True
        return rows

    def forecast(self, misses: Misses, to_go: float) -> float:
        """Its labels to come, beside `to_go` others. It ranks nothing, so that it is quick."""
        if not (misses.rarity[np.setdiff1d(misses.seen, misses.promised)] == 1).any():
            return 0
        usual = FORECAST.search_labels + FORECAST.search_share * (self._other_labels() + to_go)
        return max(usual - self._spent(), self._batch())

    def _gain(self, misses: Misses, among: Mask) -> Floats:
        """For each task, the shares of the sought classes that its answer should put right."""
        total, others = np.zeros(len(among)), self._other_labels()
        horizon = max(round(SEARCH.horizon * others), SEARCH.min_horizon)
        for code in misses.sought:
            curve = misses.curves[code]
            is_guessed, size = misses.scores.guess == code, misses.sizes[code]
            missed = misses.chance(code)[among].sum()
            gain = among * np.where(is_guessed, misses.error, curve.findable()) / (size + missed)
            best = -np.sort(-gain[~is_guessed])
            least = np.interp(misses.rarity[code], [0, 1], [SEARCH.common_gain, SEARCH.rare_gain])
            is_sought = best[:horizon].sum() > least
            if self._spent() >= SEARCH.limit * others:
                is_sought &= size < weak_recall(misses.rarity[code]) * (size + missed)
                is_sought &= best[: self._batch()].sum() > SEARCH.batch_gain
            total += gain * is_sought
        return total

    def _spent(self) -> int:
        return int((self._chosen & ~self._answers.open).sum())

    def _other_labels(self) -> int:
        """What the run would have cost without the search."""
        return int((self._answers.first.asked & self._answers.labelled & ~self._chosen).sum())

    def _batch(self) -> int:
        return batch_size(self._other_labels() + self._spent(), to_go=0)
