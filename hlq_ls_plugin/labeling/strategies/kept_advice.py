"""The adaptive strategy, for guesses that are an adviser's and cannot be improved."""

from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.planning.rounds import batch_size
from hlq_ls_plugin.labeling.strategies.adaptive import Adaptive


class KeptAdvice(Adaptive):
    """Tasks with no advice go to people. No class is searched for: we could not guess it."""

    def missed(self, labels: Ints) -> dict[Any, Missed]:
        return {}

    def _next_round(self, rng: np.random.Generator) -> Ints | None:
        # A batch at a time, as advice for the rest may still come.
        unadvised = np.flatnonzero(self._available() & self._predictor.advice.unguessed())
        if not len(unadvised):
            return super()._next_round(rng)
        if self._must_wait():
            return None
        return unadvised[: batch_size(self._labels(), to_go=len(unadvised))]

    def _class_is_unseen(self) -> bool:
        return False

    def _is_searching(self) -> bool:
        """No certificate may give a task a label that is not its advice."""
        is_other = self._audit.ledger.guess != self._predictor.advice.kept()
        return bool((is_other & self._answers.open).any())

    def _unadopted(self) -> Mask:
        return self._available() & (self._audit.ledger.guess != self._predictor.advice.kept())
