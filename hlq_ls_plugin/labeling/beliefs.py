"""Our current guesses, and how far to trust them."""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, State, padded
from hlq_ls_plugin.labeling.calibration import ErrorCurve, fit_error_curve
from hlq_ls_plugin.labeling.learner import Guesses, Learner
from hlq_ls_plugin.labeling.strategy import Job
from hlq_ls_plugin.labeling.words import Words

REFIT_SHARE = 0.01  # of the answers; fewer new ones hardly move a guess
FORGETTING = 1.5  # a guess made with half of today's labels counts for about a third


class Beliefs:
    """Refits the learner when the answers change.

    For each task it keeps the last guess made before the answer, so that every answer is
    also a fair test of the learner.
    """

    def __init__(self, job: Job, state: State) -> None:
        n = len(job.answers.current)
        self._answers = job.answers
        self._learner = Learner(job.tree, Words(job.texts, job.classes) if job.texts else None)
        self._label = padded(state.get("blind_label", np.empty(0, np.int32)), n, -1)
        self._margin = padded(state.get("blind_margin", np.empty(0, np.float32)), n, 0)
        self._taught_by = padded(state.get("taught_by", np.empty(0, np.int32)), n, 0)
        self._fitted_to: Ints = np.empty(0, np.int32)

    def state(self) -> State:
        return {
            "blind_label": self._label,
            "blind_margin": self._margin,
            "taught_by": self._taught_by,
        }

    def guesses(self) -> Guesses:
        current = self._answers.current
        if self._is_stale():
            fresh, unanswered = self._learner.guess(current), ~self._answers.labelled
            self._label[unanswered] = fresh.label[unanswered]
            self._margin[unanswered] = fresh.margin[unanswered]
            self._taught_by[unanswered] = np.count_nonzero(~unanswered)
            self._fitted_to = current.copy()
        return Guesses(self._label, self._margin)

    def _is_stale(self) -> bool:
        current = self._answers.current
        if len(self._fitted_to) == 0:
            return True
        return (current != self._fitted_to).sum() > REFIT_SHARE * self._answers.labelled.sum()

    def curve(self) -> ErrorCurve:
        tested = self._answers.labelled & (self._taught_by > 0)
        wrong = self._label[tested] != self._answers.current[tested]
        age = self._taught_by[tested] / self._taught_by[tested].max(initial=1)
        return fit_error_curve(self._margin[tested], wrong, age**FORGETTING)

    def error(self) -> Floats:
        """For each task, the estimated probability that its guess is wrong."""
        margin = self.guesses().margin
        return self.curve()(margin)
