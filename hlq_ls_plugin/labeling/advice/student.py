"""Learners that learn from the advice instead of from people.

They have far more labels to learn from. So they know what the adviser says of similar tasks, which
shows up its stray errors, and carries its knowledge to tasks that it was not asked about.
A task's own advice is held out of its scores.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.advice.parameters import STUDENT
from hlq_ls_plugin.labeling.audit.answers import OPEN
from hlq_ls_plugin.labeling.learning.features import TaskFeatures
from hlq_ls_plugin.labeling.learning.learner import Learner, without_negligible


class Student:
    def __init__(self, features: TaskFeatures) -> None:
        self._features = features
        self._by_class: list[sparse.csr_array] = []
        self._by_option: Floats = np.empty((0, 0))
        self._fitted_to: dict[str, Ints] = {}

    @cached_property
    def _learner(self) -> Learner:
        return self._features.learner(None, False)

    def class_scores(self, advice: Ints) -> list[sparse.csr_array]:
        """Tables of tasks by classes: the usual learner's, and a linear model's."""
        if self._takes_up("classes", advice):
            rows, examples = _examples(advice), np.full(len(advice), OPEN)
            examples[rows] = advice[rows]
            self._by_class = [self._learner.scores(examples, held_out=True).held_out]
            if len(classes := np.unique(advice[rows])) <= STUDENT.max_linear_classes:
                scores = self._linear_scores(rows, advice[rows, None] == classes)
                self._by_class.append(without_negligible(scores, classes, classes[-1] + 1))
        return self._by_class

    def option_scores(self, advice: Ints, options: Mask) -> Floats:
        """Tasks by options. `options` has a row for each of the labels that `advice` numbers."""
        if self._takes_up("options", advice) or self._by_option.shape[1] != options.shape[1]:
            rows = _examples(advice)
            self._by_option = self._linear_scores(rows, options[advice[rows]])
        return self._by_option

    def _takes_up(self, kind: str, advice: Ints) -> bool:
        """Whether the advice has changed enough for a new fit, which must then be made."""
        old = self._fitted_to.get(kind)
        if old is not None and (old != advice).sum() <= STUDENT.refit_share * (old >= 0).sum():
            return False
        self._fitted_to[kind] = advice.copy()
        return True

    def _linear_scores(self, examples: Ints, targets: Mask) -> Floats:
        """Ridge regression on the vectors and the words. Each fold is scored by the others."""
        points, words = self._features.points, self._features.words
        n = len(points)
        views = [points, *([words.of_tasks[:n]] if words else [])]
        fold, mean = np.arange(n) % STUDENT.folds, targets.mean(axis=0, dtype=np.float32)
        fold[examples] = np.arange(len(examples)) % STUDENT.folds
        scores = np.empty((n, len(mean)), np.float32)
        for own in fold == np.arange(STUDENT.folds)[:, None]:
            known = [view[examples[~own[examples]]] for view in views]
            dual = _solved(
                lambda x, known=known: STUDENT.ridge * x + sum(k @ (k.T @ x) for k in known),
                targets[~own[examples]] - mean,
            )
            pairs = zip(views, known, strict=True)
            scores[own] = mean + sum(view[own] @ (k.T @ dual) for view, k in pairs)
        return scores


def _examples(advice: Ints) -> Ints:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(advice >= 0))
    return rows[: STUDENT.max_examples]


def _solved(times_matrix: Callable[..., Floats], targets: Floats) -> Floats:
    """Conjugate gradients for all the columns at once."""
    shape, size = targets.shape, targets.size
    system = LinearOperator(
        (size, size), lambda flat: times_matrix(flat.reshape(shape)).ravel(), dtype=np.float32
    )
    return cg(system, targets.ravel(), maxiter=STUDENT.steps)[0].reshape(shape)
