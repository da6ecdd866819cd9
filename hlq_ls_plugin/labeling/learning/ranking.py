"""Ranks every task by how much it resembles the known examples of a class.

The learner's scores for a small class fade a short way from its examples. This ranking tells
apart the tasks beyond that, where the members that the learner missed are.
"""

import numpy as np
from scipy import linalg

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.parameters import RANKING
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.parallel import job_threads
from hlq_ls_plugin.trees.neighbours import closeness

BLOCK = 512  # rows scored at a time
FAR = 1e9


def depths(
    points: Floats, words: Words | None, labels: Ints, guess: Ints, codes: Ints
) -> list[Floats]:
    """For each class in `codes`, every task's depth: how many tasks of other classes rank higher.

    A task's own label has no say in its depth. Two rankings are joined: kernel ridge regression
    finds tasks like the class as a whole, and the nearest example those like one unusual member.
    """
    with job_threads() as in_parallel:
        model = _Model(points, words, labels, guess, codes)
        parts = list(in_parallel(model.scores, _blocks(np.arange(len(labels)))))
    regression, nearness = map(np.vstack, zip(*parts, strict=True))
    regression[model.examples] = model.held_out
    joined = []
    for column, code in enumerate(codes):
        outside = np.where(labels >= 0, labels, guess) != code
        ranks = np.array([_depth(scores[:, column], outside) for scores in (regression, nearness)])
        joined.append(_depth((1 / (ranks + RANKING.rank_offset)).sum(axis=0), outside))
    return joined


class _Model:
    """Its examples are answers, sorted by class, and then some unanswered tasks. Those are
    presumed to be of other classes, and stand for the bulk of the tasks, which lessons avoid."""

    def __init__(
        self, points: Floats, words: Words | None, labels: Ints, guess: Ints, codes: Ints
    ) -> None:
        shuffled = np.random.default_rng(0).permutation(len(labels))
        self._answered = answered = _answers_to_learn(points, labels, codes, shuffled)
        presumed = shuffled[(labels[shuffled] < 0) & ~np.isin(guess[shuffled], codes)]
        self.examples = examples = np.append(answered, presumed[: RANKING.presumed])
        self._points, self._words, self._positions = points, words, points[examples]
        classes, self._starts = np.unique(labels[answered], return_index=True)
        self._columns = np.searchsorted(classes, codes)

        targets = labels[examples, None] == codes
        ridge = np.select(
            [targets.any(axis=1), labels[examples] >= 0, labels[examples] < 0], RANKING.ridges
        )
        gram = _kernel(_squared_distances(self._positions, self._positions)) + np.diag(ridge)
        if words:
            example_words = RANKING.word_weight * words.of_tasks[examples].T
            gram += (words.of_tasks[examples] @ example_words).toarray()
        inverse = linalg.inv(gram.astype(np.float32))
        self._coefficients = inverse @ targets
        if words:
            self._word_coefficients = example_words @ self._coefficients
        self.held_out = targets - self._coefficients / np.diag(inverse)[:, None]

    def scores(self, rows: Ints) -> tuple[Floats, Floats]:
        distances = _squared_distances(self._points[rows], self._positions)
        regression = _kernel(distances) @ self._coefficients
        if self._words:
            regression += self._words.of_tasks[rows] @ self._word_coefficients
        return regression, self._nearness(rows, distances[:, : len(self._answered)])

    def _nearness(self, rows: Ints, distances: Floats) -> Floats:
        """The distance to the nearest example of any other class, over that to the class's own."""
        distances[rows[:, None] == self._answered] = FAR
        nearest = np.minimum.reduceat(distances, self._starts, axis=1) + 1 / FAR
        own, two_nearest = nearest[:, self._columns], np.sort(nearest, axis=1)[:, :2]
        return np.where(own == two_nearest[:, :1], two_nearest[:, -1:], two_nearest[:, :1]) / own


def _answers_to_learn(points: Floats, labels: Ints, codes: Ints, shuffled: Ints) -> Ints:
    """Members of the classes, and other answers: some at random, and most for being near them."""
    most = max(RANKING.max_members // len(codes), 1)
    members = np.concatenate([shuffled[labels[shuffled] == code][:most] for code in codes])
    others = shuffled[(labels[shuffled] >= 0) & ~np.isin(labels[shuffled], codes)]
    if len(others) > RANKING.max_others:
        random, rest = np.split(others, [RANKING.random_others])
        gaps = [_squared_distances(points[b], points[members]).min(axis=1) for b in _blocks(rest)]
        others = np.append(random, rest[np.argsort(np.concatenate(gaps))])[: RANKING.max_others]
    rows = np.append(members, others)
    return rows[np.argsort(labels[rows], kind="stable")]


def _depth(scores: Floats, outside: Mask) -> Floats:
    """For each task, how many of the tasks `outside` score higher. A tie counts as half."""
    ordered = np.sort(-scores[outside])
    above, level = (np.searchsorted(ordered, -scores, side) for side in ("left", "right"))
    return (above + level - outside) / 2


def _squared_distances(rows: Floats, columns: Floats) -> Floats:
    distances = closeness(rows, columns)
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.maximum(distances, 0, out=distances)


def _kernel(distances: Floats) -> Floats:
    return np.exp(-np.minimum(distances, 18))  # subnormal floats are very slow


def _blocks(rows: Ints) -> list[Ints]:
    return np.split(rows, range(BLOCK, len(rows), BLOCK))
