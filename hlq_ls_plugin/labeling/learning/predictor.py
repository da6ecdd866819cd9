"""Our current guesses, and how far to trust them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State, stored
from hlq_ls_plugin.labeling.advice.earlier import EarlierLabels
from hlq_ls_plugin.labeling.advice.parameters import STUDENT
from hlq_ls_plugin.labeling.advice.weighing import Weigher
from hlq_ls_plugin.labeling.audit.answers import NOBODY, OPEN, UNRESOLVED, Answers
from hlq_ls_plugin.labeling.learning.calibration import ErrorCurve, fit_error_curve
from hlq_ls_plugin.labeling.learning.learner import Learner, Scores
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION, LEARNER, SLIPS
from hlq_ls_plugin.labeling.learning.slips import SlipModel


@dataclass(frozen=True)
class Tests:
    """Guesses that were made before their answers."""

    row: Ints
    guess: Ints
    margin: Floats
    wrong: Floats  # a chance, where a second opinion is awaited
    relevance: Floats  # lower for the guesses of an earlier learner


class Predictor:
    """Refits a learner when the answers change, keeps slips out, adds advice, and calibrates.

    For each task it keeps the last guess made before the answer, so that every answer is
    also a fair test of the learner.
    """

    def __init__(
        self,
        answers: Answers,
        classes: list[object],
        second_opinions: bool,
        make_learner: Callable[[], Learner],
        weigher: Weigher,
        earlier: EarlierLabels,
        state: State,
    ) -> None:
        n = len(answers)
        self._answers, self._classes, self._make_learner = answers, classes, make_learner
        self._second_opinions = second_opinions
        self._weigher, self.advice, self._earlier = weigher, weigher.advice, earlier
        self._blind_guess = stored(state, "blind_label", n, np.int32(-1))
        self._blind_margin = stored(state, "blind_margin", n, np.float32(0))
        self._taught_by = stored(state, "taught_by", n, np.int32(0))  # labels behind each guess
        self._preferred = stored(state, "preferred", n, np.int32(OPEN))  # of two that differ
        self._fitted_to: Ints = np.full(n, OPEN, np.int32)
        self._learnt: Scores | None = None  # before any advice
        self._scores: Scores | None = None
        self._advice_seen = self._earlier_seen = 0  # their changes, at the latest fit
        self._slips: SlipModel | None = None
        self._slips_saw: list[Any] = []

    @cached_property
    def _learner(self) -> Learner:
        return self._make_learner()

    def state(self) -> State:
        return {
            "blind_label": self._blind_guess,
            "blind_margin": self._blind_margin,
            "taught_by": self._taught_by,
            "preferred": self._preferred,
        }

    def scores(self) -> Scores:
        if self._leaves_out_slips():
            self.slips()
            assert self._scores is not None
            return self._scores
        return self._refitted(self._answers.first.current, held_out=False)

    def weigher(self) -> Weigher:
        """The advisers' weights, by the answers so far."""
        self.scores()
        return self._weigher

    @property
    def asked_at(self) -> Ints:
        """Puts the answered tasks in the order of their rounds."""
        return self._taught_by

    def taught(self) -> Ints:
        """The earlier project's labels that the learner uses. OPEN on every other row."""
        return self._earlier.codes(self._answers.first.current)

    def head_start(self) -> float:
        """The human labels that earlier labels and advice are worth. Lessons then teach less."""
        weigher = self.weigher()
        tried = (adviser for adviser in weigher.heeded if adviser.is_tried(self._answers.labelled))
        advised = max((adviser.advised.sum() for adviser in tried), default=0)
        worth = STUDENT.worth if weigher.has_content else 1
        return float(np.count_nonzero(self.taught() >= 0) + worth * advised)

    def slips(self) -> SlipModel:
        """Judge new answers by a learner fitted to them, then refit it without the slips."""
        first, second = self._answers.first, self._answers.second
        changes = np.array([self.advice.changes, self._earlier.changes])
        now = [first.current, second.current, first.by, second.by, changes]
        if self._slips is None or not all(map(np.array_equal, now, self._slips_saw)):
            self._slips = self._judged(self._labels_to_learn())
            self._slips_saw = [array.copy() for array in now]
            if self._leaves_out_slips():
                self._refitted(self._labels_to_learn(), held_out=True)
        return self._slips

    def record_guesses(self) -> None:
        """Keep the guesses for the unanswered tasks, for their answers to test."""
        scores, unanswered = self.scores(), ~self._answers.labelled
        self._blind_guess[unanswered] = scores.guess[unanswered]
        self._blind_margin[unanswered] = scores.margin[unanswered]
        self._taught_by[unanswered] = np.count_nonzero(self._earlier.added_to(self._fitted_to) >= 0)
        self._prefer(self._differing())

    def settle_differences(self) -> None:
        """Choose between two answers that differ, where that has not been done."""
        answers = (self._answers.first.current, self._answers.second.current)
        self._prefer(self._differing() & (self._preferred != answers).all(axis=0))

    def human_labels(self) -> Ints:
        """Each task's final human label. A correction wins over the other person's answer."""
        first, second = self._answers.first, self._answers.second
        chosen = np.where(second.corrected, second.current, self._preferred)
        return np.where(self._differing() & ~first.corrected, chosen, first.current)

    def labels(self) -> Ints:
        """The labels that the scores were learnt from."""
        self.scores()
        return self._fitted_to

    def curve(self, second_opinions: bool, given_up: Mask | None = None) -> ErrorCurve:
        """The chance at each margin that a guess is wrong, under either promise."""
        tests = self.tests(second_opinions, given_up)
        return fit_error_curve(tests.margin, tests.wrong, tests.relevance)

    def tests(self, second_opinions: bool, given_up: Mask | None = None) -> Tests:
        """`given_up` marks the tasks whose second opinion is not expected any more."""
        tested = self._answers.labelled & (self._taught_by > 0) & ~self.advice.unguessed()
        wrong = (self._blind_guess != self._answers.first.current).astype(float)
        if second_opinions:
            wrong *= 1 - self.second_agrees(self._blind_guess, given_up)
        age = self._taught_by[tested] / self._taught_by[tested].max(initial=1)
        relevance = age**CALIBRATION.forgetting
        rows = np.flatnonzero(tested)
        return Tests(
            rows, self._blind_guess[rows], self._blind_margin[rows], wrong[rows], relevance
        )

    def second_agrees(self, guess: Ints, given_up: Mask | None = None) -> Floats:
        """For each labelled task, the chance that its second answer is, or will be, `guess`."""
        slips, second = self.slips(), self._answers.second.current
        chance = np.zeros(len(guess))
        chance[slips.rows] = slips.agreement(guess[slips.rows])
        is_expected = second == OPEN if given_up is None else (second == OPEN) & ~given_up
        return np.where(is_expected, chance, second == guess)

    def error(self) -> Floats:
        """For each task, the estimated probability that its guess is wrong."""
        return self.curve(self._second_opinions)(self.scores().margin)

    def knows_annotators(self) -> bool:
        """Whether answers name at least two annotators, so that they can be compared."""
        people = self._answers.first.by[self._answers.labelled]
        return len(np.unique(people[people != NOBODY])) > 1

    def sees_slips(self) -> bool:
        """False where a slip cannot be told from a confident error of an adviser's."""
        return self._weigher.has_content and not self.advice.is_kept

    def _refitted(self, labels: Ints, held_out: bool) -> Scores:
        if self._scores is not None and self._scores.held_out is not None:
            held_out = True  # whoever wanted them will want them again
        if self.advice.is_kept:  # a task with no advice says nothing of the adviser's errors
            labels = np.where(self.advice.unguessed() & (labels >= 0), UNRESOLVED, labels)
        is_stale = (labels != self._fitted_to).sum() > LEARNER.refit_share * (labels >= 0).sum()
        is_stale |= self._earlier_seen != self._earlier.changes
        if self._scores is None or is_stale or (held_out and self._scores.held_out is None):
            self._fitted_to, self._learnt = labels.copy(), None
        elif self._advice_seen == self.advice.changes:
            return self._scores
        self._advice_seen, self._earlier_seen = self.advice.changes, self._earlier.changes
        self._weigher.judge(self._fitted_to, self.asked_at)
        if self._weigher.has_content:
            self._learn(held_out or bool(self._weigher.heeded))
        self._scores = self._weigher.scores(self._learnt, self._earlier.added_to(self._fitted_to))
        return self._scores

    def _learn(self, held_out: bool) -> None:
        if self._learnt is not None and (self._learnt.held_out is not None or not held_out):
            return
        dropped = self._earlier.drop_misleading(self._learner, self._fitted_to, self.asked_at)
        if len(dropped):
            # The learner was tuned to those labels, and its guesses of them say nothing now.
            self._learner = self._make_learner()
            self._taught_by[np.isin(self._blind_guess, dropped)] = 0
        self._learnt = self._learner.scores(self._earlier.added_to(self._fitted_to), held_out)

    def _judged(self, labels: Ints) -> SlipModel:
        held_out = self._refitted(labels, held_out=True).held_out
        return SlipModel(self._answers, held_out, len(self._classes))

    def _leaves_out_slips(self) -> bool:
        """Under the one-person promise a slip is the truth, so only random clicks are left out."""
        return self._second_opinions or self.knows_annotators()

    def _labels_to_learn(self) -> Ints:
        """The first answers, mended as far as the latest slip model has seen them."""
        labels, slips = self._answers.first.current.copy(), self._slips
        if slips is None:
            return labels
        if self.advice.is_kept:  # a confident error of the adviser's looks just like a slip
            kept = self.advice.kept()
            is_upheld = (self._answers.second.current == kept) & (labels >= 0) & (kept >= 0)
            return np.where(is_upheld & self._second_opinions, kept, labels)
        if self._second_opinions:
            mended = slips.preferred()
            is_doubtful = slips.chance(mended) < 1 - SLIPS.doubt_to_drop
        else:
            mended, is_doubtful = slips.first.label, slips.is_unreliable(slips.first)
        is_unchanged = labels[slips.rows] == slips.first.label
        labels[slips.rows[is_unchanged]] = np.where(is_doubtful, OPEN, mended)[is_unchanged]
        return labels

    def _differing(self) -> Mask:
        first, second = self._answers.first.current, self._answers.second.current
        return (first >= 0) & (second >= 0) & (first != second) & self._second_opinions

    def _prefer(self, rows: Mask) -> None:
        if rows.any():
            slips = self.slips()
            self._preferred[rows] = slips.preferred()[rows[slips.rows]]
