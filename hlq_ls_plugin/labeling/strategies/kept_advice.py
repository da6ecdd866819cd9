"""The adaptive strategy, for guesses that are an adviser's and cannot be improved."""

from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.planning.rounds import batch_size
from hlq_ls_plugin.labeling.strategies.adaptive import Adaptive
from hlq_ls_plugin.labeling.strategies.adaptive.rounds import Rounds
from hlq_ls_plugin.labeling.strategies.adaptive.search import ClassSearch


class UnadvisedFirst(Rounds):
    """Tasks with no advice go to people: a batch at a time, as their advice may still come."""

    def next(self, rng: np.random.Generator) -> Ints | None:
        questions = self._questions
        unadvised = np.flatnonzero(questions.available() & self._predictor.advice.unguessed())
        if not len(unadvised):
            return super().next(rng)
        if questions.must_wait():
            return None
        return unadvised[: batch_size(questions.labels(), to_go=len(unadvised))]


class NoSearch(ClassSearch):
    """No class is searched for: we could not guess it."""

    def is_unfinished(self) -> bool:
        """No certificate may give a task a label that is not its advice."""
        return bool((self._is_not_advice() & self._answers.open).any())

    def unadopted(self) -> Mask:
        return self._questions.available() & self._is_not_advice()

    def forecast(self, other_labels_to_go: float) -> float:
        return 0

    def _class_is_unseen(self) -> bool:
        return False

    def _is_not_advice(self) -> Mask:
        return self._audit.ledger.guess != self._predictor.advice.kept()


class KeptAdvice(Adaptive):
    search_type, rounds_type = NoSearch, UnadvisedFirst

    def missed(self, labels: Ints) -> dict[Any, Missed]:
        return {}
