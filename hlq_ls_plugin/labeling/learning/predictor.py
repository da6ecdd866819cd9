"""Our current guesses, and how far to trust them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, State, stored
from hlq_ls_plugin.labeling.audit.answers import Answers
from hlq_ls_plugin.labeling.learning.calibration import ErrorCurve, fit_error_curve
from hlq_ls_plugin.labeling.learning.learner import Learner, Scores
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION, LEARNER


class Predictor:
    """Refits a learner when the answers change, and calibrates its margins.

    For each task it keeps the last guess made before the answer, so that every answer is
    also a fair test of the learner.
    """

    def __init__(self, answers: Answers, make_learner: Callable[[], Learner], state: State) -> None:
        n = len(answers)
        self._answers, self._make_learner = answers, make_learner
        self._blind_guess = stored(state, "blind_label", n, np.int32(-1))
        self._blind_margin = stored(state, "blind_margin", n, np.float32(0))
        self._taught_by = stored(state, "taught_by", n, np.int32(0))  # labels behind each guess
        self._fitted_to: Ints = np.empty(0, np.int32)
        self._scores: Scores | None = None

    @cached_property
    def _learner(self) -> Learner:
        return self._make_learner()

    def state(self) -> State:
        return {
            "blind_label": self._blind_guess,
            "blind_margin": self._blind_margin,
            "taught_by": self._taught_by,
        }

    def scores(self) -> Scores:
        labels = self._answers.first.current
        most = LEARNER.refit_share * self._answers.labelled.sum()
        if self._scores is None or (labels != self._fitted_to).sum() > most:
            self._scores, self._fitted_to = self._learner.scores(labels), labels.copy()
        return self._scores

    def record_guesses(self) -> None:
        """Keep the guesses for the unanswered tasks, for their answers to test."""
        scores, unanswered = self.scores(), ~self._answers.labelled
        self._blind_guess[unanswered] = scores.guess[unanswered]
        self._blind_margin[unanswered] = scores.margin[unanswered]
        self._taught_by[unanswered] = np.count_nonzero(self._fitted_to >= 0)

    def curve(self) -> ErrorCurve:
        tested = self._answers.labelled & (self._taught_by > 0)
        wrong = self._blind_guess[tested] != self._answers.first.current[tested]
        age = self._taught_by[tested] / self._taught_by[tested].max(initial=1)
        return fit_error_curve(self._blind_margin[tested], wrong, age**CALIBRATION.forgetting)

    def error(self) -> Floats:
        """For each task, the estimated probability that its guess is wrong."""
        return self.curve()(self.scores().margin)
