"""Spreads the human labels over the other tasks, giving each a guess and a margin."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.districts import District, districts
from hlq_ls_plugin.labeling.geometry import Metric
from hlq_ls_plugin.labeling.kernel import FIRST_SHARPNESS, KernelVote, adjusted_sharpness
from hlq_ls_plugin.labeling.words import Words
from hlq_ls_plugin.parallel import job_threads
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import neighbour_graph

TUNING_VOTERS = 400
TUNING_PANELS = 5
RETUNE_GROWTH = 1.6
SMOOTHING = 0.4  # the neighbours' share of a task's scores
SMOOTHING_STEPS = 3
CLASS_BLOCK = 32


@dataclass(frozen=True)
class Guesses:
    label: Ints
    margin: Floats  # the best class's score less the runner-up's


class Learner:
    def __init__(self, tree: Tree, words: Words | None) -> None:
        self._tree = tree
        self._graph = neighbour_graph(tree)
        self._words = words
        self._metric = Metric(tree.points)
        self._space = tree.points @ self._metric.plain()
        self._sharpness = FIRST_SHARPNESS
        self._tuned_at = 0
        self._latest: Guesses | None = None

    def guess(self, labels: Ints) -> Guesses:
        """`labels` has a class index for each answered task, and is negative elsewhere."""
        known = np.count_nonzero(labels >= 0)
        if known == 0:
            return Guesses(np.zeros(len(labels), np.int32), np.zeros(len(labels), np.float32))
        if known > RETUNE_GROWTH * self._tuned_at:
            self._tune(labels, self._latest or self._spread(labels))
            self._tuned_at = known
        self._latest = self._spread(labels)
        return self._latest

    def _tune(self, labels: Ints, latest: Guesses) -> None:
        """Refit the metric to the latest guesses, then the kernel's width to the answers."""
        # Each panel is a run of neighbouring answers, and they come from all over the tree.
        in_order = self._tree.order[labels[self._tree.order] >= 0]
        panels = np.array_split(in_order, len(in_order) // TUNING_VOTERS + 1)
        panels = panels[:: len(panels) // TUNING_PANELS + 1]

        def loss_at(sharpness: float) -> float:
            votes = (KernelVote(self._space, self._words, p, labels, sharpness) for p in panels)
            return sum(vote.leave_one_out_loss() for vote in votes)

        with job_threads():
            transform = self._metric.fitted(latest.label)
        np.matmul(self._tree.points, transform, out=self._space)
        with job_threads():
            self._sharpness = adjusted_sharpness(self._sharpness, cache(loss_at))

    def _spread(self, labels: Ints) -> Guesses:
        classes = int(labels.max()) + 1

        def scores_in(district: District) -> sparse.csr_array:
            voters = district.voters(self._space)
            vote = KernelVote(self._space, self._words, voters, labels, self._sharpness)
            return vote.scores(district.rows[labels[district.rows] < 0], classes)

        with job_threads() as in_parallel:
            parts = list(in_parallel(scores_in, districts(self._tree, labels >= 0)))
        return self._smoothed(sparse.vstack(parts, format="csr"), labels)

    def _smoothed(self, scores: sparse.csr_array, labels: Ints) -> Guesses:
        """Mix each task's scores with its neighbours', a block of classes at a time.

        `scores` has a row for each unanswered task, in the tree's order.
        """
        scored = self._tree.order[labels[self._tree.order] < 0]
        everyone, known = np.arange(len(labels)), np.flatnonzero(labels >= 0)
        label: Ints = np.full(len(labels), labels[known[0]], np.int32)
        best, second = np.zeros((2, len(labels)), np.float32)
        for first in range(0, scores.shape[1], CLASS_BLOCK):
            block = scores[:, first : first + CLASS_BLOCK]
            mixed = np.empty((len(labels), block.shape[1]), np.float32)
            mixed[scored] = block.toarray()
            answered = labels[known, None] == first + np.arange(mixed.shape[1])
            mixed[known] = answered
            own = (1 - SMOOTHING) * mixed
            for _ in range(SMOOTHING_STEPS):
                mixed = self._graph @ mixed
                mixed *= SMOOTHING
                mixed += own
                mixed[known] = answered
            winner = mixed.argmax(axis=1)
            top = mixed[everyone, winner]
            mixed[everyone, winner] = 0
            runner_up = mixed[everyone, mixed.argmax(axis=1)]  # quicker than max on short rows
            second = np.maximum.reduce([second, np.minimum(best, top), runner_up])
            label = np.where(top > best, first + winner, label).astype(np.int32)
            best = np.maximum(best, top)
        return Guesses(label, best - second)
