"""A weighted vote of nearby human labels: kernel ridge regression."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.words import Words

RIDGE = 0.06
FIRST_SHARPNESS = 0.5
SHARPNESS_RANGE = (0.25, 256)
CHANGE_MUST_GAIN = 0.02
WORD_WEIGHT = 0.8  # of shared words in the kernel
NAME_WEIGHT = 0.5  # of a class's own name in a text, before any vote
MIN_SCORE = 0.02
BLOCK = 256  # rows scored at a time: their kernel stays in the processor's cache
CHUNK = 64 * BLOCK  # rows whose scores are dense at a time


class KernelVote:
    """Scores each class for any task, from the labelled tasks called `voters`."""

    def __init__(
        self, space: Floats, words: Words | None, voters: Ints, labels: Ints, sharpness: float
    ) -> None:
        self._space, self._words = space, words
        positions = space[voters]
        norms = np.square(positions).sum(axis=1)
        self._voters = sharpness * np.column_stack([2 * positions, -norms, -np.ones_like(norms)])
        self._classes = np.unique(labels[voters])
        targets = (labels[voters, None] == self._classes).astype(np.float32)
        gram = self._kernel(voters)
        if words:
            voter_words, names = (
                words.of_tasks[voters],
                NAME_WEIGHT * words.of_classes(self._classes).T,
            )
            gram += WORD_WEIGHT * (voter_words @ voter_words.T).toarray()
            targets -= (voter_words @ names).toarray()
        # Rounding grows with distance from the origin, and more ridge there absorbs it.
        rounding = 2 * len(voters) * np.finfo(np.float32).eps * sharpness * norms
        gram[np.diag_indices_from(gram)] += RIDGE + rounding
        self._factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self._votes = linalg.cho_solve(self._factor, targets, check_finite=False)
        if words:
            self._word_votes = WORD_WEIGHT * (voter_words.T @ self._votes) + names

    def scores(self, rows: Ints, classes: int) -> sparse.csr_array:
        """A row of class scores for each of `rows`, without the negligible ones."""
        parts = []
        for chunk in _slices(rows, CHUNK):
            scores = np.vstack(
                [self._kernel(block) @ self._votes for block in _slices(chunk, BLOCK)]
            )
            if self._words:
                scores += self._words.of_tasks[chunk] @ self._word_votes
            row, column = np.nonzero(scores > MIN_SCORE)
            entries = (scores[row, column], (row, self._classes[column]))
            parts.append(sparse.csr_array(entries, shape=(len(chunk), classes)))
        return sparse.vstack(parts, format="csr")

    def leave_one_out_loss(self) -> float:
        """The mean squared error on each voter when the others vote on it."""
        identity = np.eye(len(self._voters), dtype=np.float32)
        inverse = linalg.cho_solve(self._factor, identity, check_finite=False)
        return float(np.square(self._votes / np.diag(inverse)[:, None]).sum(axis=1).mean())

    def _kernel(self, rows: Ints) -> Floats:
        # With the norms as two more columns, one product gives -sharpness * distance².
        positions = self._space[rows]
        norms = np.einsum("ij,ij->i", positions, positions)
        exponent = np.column_stack([positions, np.ones_like(norms), norms]) @ self._voters.T
        np.clip(exponent, -18, 0, out=exponent)  # subnormal floats are very slow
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


def _slices(rows: Ints, size: int) -> list[Ints]:
    return np.split(rows, range(size, len(rows), size))
