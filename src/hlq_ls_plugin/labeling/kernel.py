"""A weighted vote of nearby human labels: kernel ridge regression."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from hlq_ls_plugin.arrays import Floats, Ints

RIDGE = 0.06
FIRST_SHARPNESS = 0.5
SHARPNESS_RANGE = (0.25, 256)
CHANGE_MUST_GAIN = 0.02
WORD_WEIGHT = 0.3
BLOCK = 512  # rows scored at a time: their kernel stays in the processor's cache
MIN_SCORE = 0.02


class KernelVote:
    """Scores each class for any task, from the labelled tasks called `voters`."""

    def __init__(
        self, space: Floats, words: sparse.csr_array | None, voters: Ints, sharpness: float
    ) -> None:
        self._space, self._words, self._voters, self._sharpness = space, words, voters, sharpness
        positions = space[voters]
        self._targets = sharpness * np.column_stack(
            [2 * positions, -np.square(positions).sum(axis=1), -np.ones(len(voters), np.float32)]
        )
        gram = self._kernel(voters).astype(float)
        if words is not None:
            gram += WORD_WEIGHT * (words[voters] @ words[voters].T).toarray()
        # Far outliers suffer float32 rounding, which a little more ridge absorbs.
        rounding = np.abs(self._targets[:, -2]) * 1e-4
        gram[np.diag_indices_from(gram)] += RIDGE + rounding
        self._factor = linalg.cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)

    def scores(self, rows: Ints, labels: Ints, classes: int) -> sparse.csr_array:
        """A row of class scores for each of `rows`, without the negligible ones."""
        present, one_hot = _one_hot(labels[self._voters])
        votes = linalg.cho_solve(self._factor, one_hot, check_finite=False).astype(np.float32)
        dense = np.empty((min(len(rows), 32 * BLOCK), len(present)), np.float32)
        by_word = None
        if self._words is not None:
            by_word = WORD_WEIGHT * (self._words[self._voters].T @ votes)
        parts = []
        for chunk in np.split(rows, range(len(dense), len(rows), len(dense))):
            scores = dense[: len(chunk)]
            for start in range(0, len(chunk), BLOCK):
                scores[start : start + BLOCK] = self._kernel(chunk[start : start + BLOCK]) @ votes
            if self._words is not None:
                scores += self._words[chunk] @ by_word
            row, column = np.nonzero(scores > MIN_SCORE)
            entries = (scores[row, column], (row, present[column]))
            parts.append(sparse.csr_array(entries, shape=(len(chunk), classes)))
        return sparse.vstack(parts, format="csr")

    def leave_one_out_loss(self, labels: Ints) -> float:
        """The mean squared error on each voter when the others vote on it."""
        inverse = linalg.cho_solve(self._factor, np.eye(len(self._voters)), check_finite=False)
        residuals = inverse @ _one_hot(labels[self._voters])[1] / np.diag(inverse)[:, None]
        return float(np.square(residuals).sum(axis=1).mean())

    def _kernel(self, rows: Ints) -> Floats:
        # With the norms as two more columns, one product gives -sharpness * distance².
        positions = self._space[rows]
        norms = np.einsum("ij,ij->i", positions, positions)
        exponent = np.column_stack([positions, np.ones_like(norms), norms]) @ self._targets.T
        np.clip(exponent, -30, 0, out=exponent)  # subnormal floats are very slow
        return np.exp(exponent, out=exponent)


def adjusted_sharpness(sharpness: float, loss_at: Callable[[float], float]) -> float:
    """Double or halve the sharpness for as long as that is clearly better.

    Small gains are ignored: they are mostly noise, and each change upsets the calibration.
    """
    loss, (lowest, highest) = loss_at(sharpness), SHARPNESS_RANGE
    for step in (2, 0.5):
        while lowest <= sharpness * step <= highest:
            tried = loss_at(sharpness * step)
            if tried > loss * (1 - CHANGE_MUST_GAIN):
                break
            sharpness, loss = sharpness * step, tried
    return sharpness


def _one_hot(labels: Ints) -> tuple[Ints, Floats]:
    present = np.unique(labels)
    return present, (labels[:, None] == present).astype(float)
