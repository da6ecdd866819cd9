"""Human labels from an earlier project, which teach the learner unless they mislead it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.advice.column import LabelColumn
from hlq_ls_plugin.labeling.advice.parameters import EARLIER
from hlq_ls_plugin.labeling.audit.answers import OPEN, REMOVED
from hlq_ls_plugin.labeling.learning.learner import Learner, Scores


class EarlierLabels:
    def __init__(self, n: int, classes: list[Any]) -> None:
        self._column, self._classes = LabelColumn(n), classes
        self.changes = 0
        self.reconsider()

    def put(self, rows: Ints, labels: Sequence[Any]) -> None:
        if self._column.put(rows, labels):
            self.reconsider()

    def reconsider(self) -> None:
        """The labels or the classes have changed."""
        self._alone: Scores | None = None  # of a learner that has seen nothing else
        self._dropped: Ints = np.empty(0, np.intp)  # classes
        self.changes += 1

    def codes(self, labels: Ints) -> Ints:
        """The earlier labels that are in use, on rows that the job's `labels` have removed."""
        codes = self._column.codes(self._classes)
        return np.where((labels == REMOVED) & ~np.isin(codes, self._dropped), codes, OPEN)

    def added_to(self, labels: Ints) -> Ints:
        codes = self.codes(labels)
        return np.where(codes >= 0, codes, labels)

    def drop_misleading(self, learner: Learner, labels: Ints) -> Ints:
        """Give up the classes that the job's own `labels` contradict. Returns those new to that."""
        codes, rows = self.codes(labels), np.flatnonzero(labels >= 0)
        taught = np.unique(codes[codes >= 0])
        if not len(taught) or not len(rows):
            return taught[:0]
        self._alone = self._alone or learner.scores(codes)
        # A class that is new in this project is not the earlier labels' fault.
        rows = rows[np.isin(labels[rows], [*taught, *self._dropped])]
        rows = rows[np.isin(self._alone.guess[rows], taught)]
        guess = self._alone.guess[rows]
        evidence = _evidence_of_misleading(self._alone.margin[rows], guess != labels[rows])
        by_class = np.array([np.bincount(guess, each, len(self._classes)) for each in evidence])
        are_bad = by_class.max(axis=0)[taught] > math.log(EARLIER.odds_to_drop * len(taught))
        are_bad |= evidence.sum(axis=1).max() > math.log(EARLIER.odds_to_drop)
        self._dropped = np.append(self._dropped, taught[are_bad])
        return taught[are_bad]


def _evidence_of_misleading(margin: Floats, is_wrong: Mask) -> Floats:
    """Each guess's log-odds for each way of misleading, against sound labels."""
    sound = EARLIER.floor + (1 - EARLIER.floor) * expit(EARLIER.offset - EARLIER.slope * margin)
    misled = np.maximum(np.array(EARLIER.misled)[:, None], sound)
    return np.log(np.where(is_wrong, misled / sound, (1 - misled) / (1 - sound)))
