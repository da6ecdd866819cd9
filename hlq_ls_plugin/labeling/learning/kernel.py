"""Kernel ridge regression, which scores each class by the human labels nearby."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.learner import without_negligible
from hlq_ls_plugin.labeling.learning.parameters import KERNEL
from hlq_ls_plugin.labeling.learning.words import Words

BLOCK = 256  # rows scored at a time: their kernel stays in the processor's cache
CHUNK = 64 * BLOCK  # rows whose scores are dense at a time


class KernelModel:
    """Scores each class for any task, from the labelled tasks in `examples`."""

    def __init__(
        self, space: Floats, words: Words | None, examples: Ints, labels: Ints, sharpness: float
    ) -> None:
        self._space, self._words = space, words
        positions = space[examples]
        norms = np.square(positions).sum(axis=1)
        self._examples = sharpness * np.column_stack([2 * positions, -norms, -np.ones_like(norms)])
        self._labels = labels[examples]
        self._classes = np.unique(labels[examples])
        targets = (labels[examples, None] == self._classes).astype(np.float32)
        gram = self._kernel(examples)
        if words:
            example_words, names = (
                words.of_tasks[examples],
                KERNEL.name_weight * words.of_classes(self._classes).T,
            )
            gram += KERNEL.word_weight * (example_words @ example_words.T).toarray()
            targets -= (example_words @ names).toarray()
        # Rounding grows with distance from the origin, and more ridge there absorbs it.
        rounding = 2 * len(examples) * np.finfo(np.float32).eps * sharpness * norms
        gram[np.diag_indices_from(gram)] += KERNEL.ridge + rounding
        self._factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self._coefficients = linalg.cho_solve(self._factor, targets, check_finite=False)
        if words:
            self._word_coefficients = (
                KERNEL.word_weight * (example_words.T @ self._coefficients) + names
            )

    def scores(self, rows: Ints, classes: int) -> sparse.csr_array:
        """A row of class scores for each of `rows`, without the negligible ones."""
        parts = []
        for chunk in _slices(rows, CHUNK):
            scores = np.vstack(
                [self._kernel(block) @ self._coefficients for block in _slices(chunk, BLOCK)]
            )
            if self._words:
                scores += self._words.of_tasks[chunk] @ self._word_coefficients
            parts.append(without_negligible(scores, self._classes, classes))
        return sparse.vstack(parts, format="csr")

    def leave_one_out_loss(self) -> float:
        return float(np.square(self._leave_one_out_residuals()).sum(axis=1).mean())

    def leave_one_out_scores(self, classes: int) -> sparse.csr_array:
        """Each example's scores when the model is fitted to the others."""
        scores = (self._labels[:, None] == self._classes) - self._leave_one_out_residuals()
        return without_negligible(scores, self._classes, classes)

    def _leave_one_out_residuals(self) -> Floats:
        inverse_factor = np.tril(linalg.lapack.strtri(self._factor[0], lower=True)[0])
        return self._coefficients / np.square(inverse_factor).sum(axis=0)[:, None]

    def _kernel(self, rows: Ints) -> Floats:
        # With the norms as two more columns, one product gives -sharpness * distance².
        positions = self._space[rows]
        norms = np.einsum("ij,ij->i", positions, positions)
        exponent = np.column_stack([positions, np.ones_like(norms), norms]) @ self._examples.T
        np.clip(exponent, -18, 0, out=exponent)  # subnormal floats are very slow
        return np.exp(exponent, out=exponent)


def adjusted_sharpness(sharpness: float, loss_at: Callable[[float], float]) -> float:
    """Double or halve the sharpness for as long as that is clearly better.

    Small gains are ignored: they are mostly noise, and each change upsets the calibration.
    """
    loss, (lowest, highest) = loss_at(sharpness), KERNEL.sharpness_range
    for step in (2, 0.5):
        while lowest <= sharpness * step <= highest:
            tried = loss_at(sharpness * step)
            if tried > loss * (1 - KERNEL.change_must_gain):
                break
            sharpness, loss = sharpness * step, tried
    return sharpness


def _slices(rows: Ints, size: int) -> list[Ints]:
    return np.split(rows, range(size, len(rows), size))
