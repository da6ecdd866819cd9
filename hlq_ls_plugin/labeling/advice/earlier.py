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

    def drop_misleading(self, learner: Learner, labels: Ints, asked_at: Ints) -> Ints:
        """Give up the classes that the job's own `labels` contradict, and return those new to it.

        A class goes if its guesses are nearly always wrong, and all go if the first answers show
        that the guesses are no good. Later answers are chosen for being hard. A class returns if
        further answers speak for it.
        """
        codes = np.where(labels == REMOVED, self._column.codes(self._classes), OPEN)
        rows = np.flatnonzero(labels >= 0)
        taught = np.unique(codes[codes >= 0])
        if not len(taught) or not len(rows):
            return taught[:0]
        self._alone = alone = self._alone or learner.scores(codes)
        # A class that is new in this project is not the earlier labels' fault.
        rows = rows[np.isin(labels[rows], taught)]
        rows = rows[np.argsort(asked_at[rows], kind="stable")]
        guess, margin = alone.guess[rows], alone.margin[rows]
        changed, useless = (
            _log_odds_of_misleading(margin, guess != labels[rows], rate)
            for rate in (EARLIER.changed_class, EARLIER.useless)
        )
        against = np.bincount(guess, changed, len(self._classes))[taught] - math.log(len(taught))
        against = np.maximum(against, useless[: EARLIER.first_answers].sum())
        was_dropped = np.isin(taught, self._dropped)
        is_dropped = against > np.where(was_dropped, 0, math.log(EARLIER.odds_to_drop))
        self._dropped = taught[is_dropped]
        return taught[is_dropped & ~was_dropped]


def _log_odds_of_misleading(margin: Floats, is_wrong: Mask, rate: float) -> Floats:
    """What each guess says for labels whose guesses are wrong at `rate`, against sound ones."""
    sound = EARLIER.floor + (1 - EARLIER.floor) * expit(EARLIER.offset - EARLIER.slope * margin)
    misled = np.maximum(rate, sound)
    return np.log(np.where(is_wrong, misled / sound, (1 - misled) / (1 - sound)))
