"""What each adviser has said, and whether people's answers show that it knows anything."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit, ndtri
from scipy.stats import rankdata

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.advice.column import LabelColumn
from hlq_ls_plugin.labeling.advice.parameters import STACK, TRUST
from hlq_ls_plugin.labeling.audit.answers import OPEN

ADVISER = "adviser"  # the name of one that was given none


class Adviser:
    def __init__(self, name: str, n: int, classes: list[Any], choices_are_free: bool) -> None:
        self.name, self._classes, self._choices_are_free = name, classes, choices_are_free
        self.column = LabelColumn(n)
        self.scores = np.full(n, np.nan)
        self.asked = np.zeros(n, bool)  # whether or not it had an answer

    @property
    def codes(self) -> Ints:
        return self.column.codes(self._classes)

    @property
    def advised(self) -> Mask:
        """Where people may give any label, advice need not be one that they have given."""
        return self.column.given if self._choices_are_free else self.codes >= 0

    @cached_property
    def sureness(self) -> Floats:
        """The scores' ranks as a standard normal, so that any scale will do. 0 without a score."""
        scored, sureness = self.column.given & ~np.isnan(self.scores), np.zeros(len(self.scores))
        sureness[scored] = ndtri((rankdata(self.scores[scored]) - 0.5) / max(scored.sum(), 1))
        return sureness

    def claimed_odds(self) -> Floats | None:
        """The scores as log-odds, less their median, if they may be probabilities. 0 for none."""
        scored = self.column.given & ~np.isnan(self.scores)
        scores, odds = self.scores[scored], np.zeros(len(scored))
        if not len(scores) or scores.min() < 0 or scores.max() > 1:
            return None
        odds[scored] = logit(np.clip(scores, *STACK.claimed_range))
        return odds - scored * np.median(odds[scored])

    def put(self, rows: Ints, labels: Sequence[Any], scores: Floats) -> bool:
        """Returns whether anything changed."""
        before = self.scores[rows]
        self.asked[rows], self.scores[rows] = True, scores
        vars(self).pop("sureness", None)
        is_rescored = not np.array_equal(before, self.scores[rows], equal_nan=True)
        return self.column.put(rows, labels) or is_rescored

    def is_tried(self, answered: Mask) -> bool:
        """Whether people have answered enough of its tasks to judge it."""
        return bool((self.advised & answered).sum() >= TRUST.enough_answers)

    def evidence(self, labels: Ints, asked_at: Ints) -> float:
        """The best log-odds that the answers have ever given for its doing better than chance.

        The best, because lessons go where a good adviser is most doubted, and agree with it less.
        `asked_at` puts the answers in order.
        """
        codes, advised = self.codes, self.advised
        rows = np.flatnonzero(advised & (labels >= 0))
        if not len(rows):
            return 0.0
        counts = np.bincount(codes[codes >= 0], minlength=len(self._classes))
        lift = (codes[rows] == labels[rows]) * advised.sum() / np.maximum(counts[labels[rows]], 1)
        rounds = np.unique(asked_at[rows], return_inverse=True)[1]
        totals = [np.bincount(rounds, np.log1p(skill * (lift - 1))) for skill in TRUST.skills]
        mixed = np.logaddexp.reduce(np.cumsum(totals, axis=1)) - np.log(len(totals))
        return float(mixed.max())


class Advice:
    """All the advisers. If the advice `is_kept`, there is one, and its labels are the guesses."""

    def __init__(self, n: int, classes: list[Any], choices_are_free: bool, is_kept: bool) -> None:
        self._n, self._classes, self._choices_are_free = n, classes, choices_are_free
        self.is_kept = is_kept
        self.advisers: dict[str, Adviser] = {}
        self.changes = 0

    def adviser(self, name: str) -> Adviser:
        """One that has said nothing, if the name is new."""
        if not isinstance(name, str):
            raise InputError(f"An adviser's name must be a string, not {name!r}.")
        if name in self.advisers:
            return self.advisers[name]
        if self.is_kept and self.advisers:
            first = next(iter(self.advisers))
            raise InputError(f"keep_advice takes one adviser, not both {first!r} and {name!r}.")
        return Adviser(name, self._n, self._classes, self._choices_are_free)

    def put(self, adviser: Adviser, rows: Ints, labels: Sequence[Any], scores: Floats) -> None:
        self.advisers[adviser.name] = adviser
        self.changes += adviser.put(rows, labels, scores)

    def kept(self) -> Ints:
        """The class that each task keeps, or OPEN where it has no advice."""
        adviser = next(iter(self.advisers.values()), None)
        return adviser.codes if adviser else np.full(self._n, OPEN, np.int32)

    def unguessed(self) -> Mask:
        """The tasks that can get no machine label."""
        return self.kept() < 0 if self.is_kept else np.zeros(self._n, bool)
