"""A second learner, which learns from the advice instead of from people.

It has far more labels to learn from. So it knows what the adviser says of similar tasks, which
shows up the adviser's stray errors, and carries its knowledge to tasks that it was not asked about.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling.advice.parameters import STACK
from hlq_ls_plugin.labeling.audit.answers import OPEN
from hlq_ls_plugin.labeling.learning.learner import Learner


class Student:
    def __init__(self, make_learner: Callable[[], Learner]) -> None:
        self._make_learner = make_learner
        self._fitted_to: Ints | None = None

    @cached_property
    def _learner(self) -> Learner:
        return self._make_learner()

    def scores(self, advice: Ints) -> sparse.csr_array:
        """Tasks by classes. A task's own advice is held out."""
        if self._is_stale(advice):
            rows = np.random.default_rng(0).permutation(np.flatnonzero(advice >= 0))
            examples = advice.copy()
            examples[rows[STACK.max_student_examples :]] = OPEN
            self._scores = self._learner.scores(examples, held_out=True).held_out
            self._fitted_to = advice
        return self._scores

    def _is_stale(self, advice: Ints) -> bool:
        old = self._fitted_to
        return old is None or (old != advice).sum() > (STACK.student_growth - 1) * (old >= 0).sum()
