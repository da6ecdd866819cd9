"""Kernel ridge regression, which scores each class by the human labels nearby."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.learner import without_negligible
from hlq_ls_plugin.labeling.learning.parameters import KERNEL
from hlq_ls_plugin.labeling.learning.words import Words

BLOCK = 256  # rows scored at a time: their kernel stays in the processor's cache
CHUNK = 64 * BLOCK  # rows whose scores are dense at a time


class KernelRidge:
    """Predicts each column of `targets`, which has a row for each of the tasks `examples`.

    `names` has the words of each column's name.
    """

    def __init__(
        self,
        space: Floats,
        words: Words | None,
        examples: Ints,
        targets: Mask,
        names: sparse.csr_array | None,
        sharpness: float,
    ) -> None:
        self._space, self._words, self._targets = space, words, targets
        positions = space[examples]
        norms = np.square(positions).sum(axis=1)
        self._examples = sharpness * np.column_stack([2 * positions, -norms, -np.ones_like(norms)])
        unexplained, gram = targets.astype(np.float32), self._kernel(examples)
        if words and names is not None:
            example_words, by_name = words.of_tasks[examples], KERNEL.name_weight * names.T
            gram += KERNEL.word_weight * (example_words @ example_words.T).toarray()
            unexplained -= (example_words @ by_name).toarray()
        # Rounding grows with distance from the origin, and more ridge there absorbs it.
        rounding = 2 * len(examples) * np.finfo(np.float32).eps * sharpness * norms
        gram[np.diag_indices_from(gram)] += KERNEL.ridge + rounding
        self._factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self._coefficients = linalg.cho_solve(self._factor, unexplained, check_finite=False)
        if words:
            self._word_coefficients = (
                KERNEL.word_weight * (example_words.T @ self._coefficients) + by_name
            )

    def dense_scores(self, rows: Ints) -> Floats:
        blocks = slices(rows, BLOCK)
        scores = np.vstack([self._kernel(block) @ self._coefficients for block in blocks])
        if self._words:
            scores += self._words.of_tasks[rows] @ self._word_coefficients
        return scores

    def held_out_scores(self) -> Floats:
        """Each example's scores when the model is fitted to the others."""
        return self._targets - self._leave_one_out_residuals()

    def leave_one_out_loss(self) -> float:
        return float(np.square(self._leave_one_out_residuals()).sum(axis=1).mean())

    def _leave_one_out_residuals(self) -> Floats:
        return leave_one_out_residuals(self._factor[0], self._coefficients)

    def _kernel(self, rows: Ints) -> Floats:
        # With the norms as two more columns, one product gives -sharpness * distance².
        positions = self._space[rows]
        norms = np.einsum("ij,ij->i", positions, positions)
        exponent = np.column_stack([positions, np.ones_like(norms), norms]) @ self._examples.T
        np.clip(exponent, -18, 0, out=exponent)  # subnormal floats are very slow
        return np.exp(exponent, out=exponent)


class KernelModel(KernelRidge):
    """Scores each class for any task, from the labelled tasks in `examples`."""

    def __init__(
        self, space: Floats, words: Words | None, examples: Ints, labels: Ints, sharpness: float
    ) -> None:
        self._classes = np.unique(labels[examples])
        names = words.of_classes(self._classes) if words else None
        targets = labels[examples, None] == self._classes
        super().__init__(space, words, examples, targets, names, sharpness)

    def scores(self, rows: Ints, classes: int) -> sparse.csr_array:
        """A row of class scores for each of `rows`, without the negligible ones."""
        chunks = map(self.dense_scores, slices(rows, CHUNK))
        parts = [without_negligible(scores, self._classes, classes) for scores in chunks]
        return sparse.vstack(parts, format="csr")

    def leave_one_out_scores(self, classes: int) -> sparse.csr_array:
        return without_negligible(self.held_out_scores(), self._classes, classes)


def solved_ridge(gram: Floats, targets: Floats | Mask) -> tuple[Floats, Floats]:
    """The coefficients, and each example's residuals when it is left out. Overwrites `gram`."""
    factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    coefficients = linalg.cho_solve(factor, targets.astype(np.float32), check_finite=False)
    return coefficients, leave_one_out_residuals(factor[0], coefficients)


def leave_one_out_residuals(factor: Floats, coefficients: Floats) -> Floats:
    """Of a ridge regression, from the lower Cholesky factor of its float32 Gram matrix."""
    inverse_factor = np.tril(linalg.lapack.strtri(factor, lower=True)[0])
    return coefficients / np.square(inverse_factor).sum(axis=0)[:, None]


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


def slices(rows: Ints, size: int) -> list[Ints]:
    return np.split(rows, range(size, len(rows), size))
