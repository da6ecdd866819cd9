"""Spreads the human labels over the other tasks, giving each a guess and a margin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.geometry import Metric
from hlq_ls_plugin.labeling.kernel import FIRST_SHARPNESS, KernelVote, adjusted_sharpness
from hlq_ls_plugin.labeling.words import word_features
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import closeness, neighbour_graph

MAX_VOTERS = 1200
TUNING_VOTERS = 400
TUNING_PANELS = 5
RETUNE_GROWTH = 1.6
PROBES = 32
SMOOTHING = 0.4
SMOOTHING_STEPS = 4
CLASS_BLOCK = 32


@dataclass(frozen=True)
class Guesses:
    label: Ints
    margin: Floats  # the best class's score less the runner-up's


class Learner:
    def __init__(self, tree: Tree, texts: Sequence[str] | None) -> None:
        self._tree = tree
        self.graph = neighbour_graph(tree)
        self._words = None if texts is None else word_features(texts)
        self._metric = Metric(tree.points)
        self._space = tree.points @ self._metric.plain()
        self._sharpness = FIRST_SHARPNESS
        self._tuned_at = 0
        self._latest: Guesses | None = None

    def guess(self, labels: Ints) -> Guesses:
        """`labels` has a class index for each answered task, and is negative elsewhere."""
        known = np.flatnonzero(labels >= 0)
        if len(known) == 0:
            return Guesses(np.zeros(len(labels), np.int32), np.zeros(len(labels), np.float32))
        if len(known) > RETUNE_GROWTH * self._tuned_at:
            self._tune(labels, known)
        self._latest = self._spread(labels, known)
        return self._latest

    def _tune(self, labels: Ints, known: Ints) -> None:
        latest = self._latest or self._spread(labels, known)
        np.matmul(self._tree.points, self._metric.fitted(latest.label), out=self._space)
        # Runs of neighbouring answers, from all over the tree.
        in_order = self._tree.order[labels[self._tree.order] >= 0]
        panels = np.array_split(in_order, len(known) // TUNING_VOTERS + 1)
        panels = panels[:: len(panels) // TUNING_PANELS + 1]

        def loss_at(sharpness: float) -> float:
            votes = (KernelVote(self._space, self._words, panel, sharpness) for panel in panels)
            return sum(vote.leave_one_out_loss(labels) for vote in votes)

        self._sharpness = adjusted_sharpness(self._sharpness, cache(loss_at))
        self._tuned_at = len(known)

    def _spread(self, labels: Ints, known: Ints) -> Guesses:
        classes = int(labels.max()) + 1
        parts = [
            KernelVote(self._space, self._words, voters, self._sharpness).scores(
                rows, labels, classes
            )
            for rows, voters in self._districts(labels, known)
        ]
        scores = sparse.vstack(parts, format="csr")[np.argsort(self._tree.order)]
        return self._smoothed(scores, labels, known)

    def _districts(self, labels: Ints, known: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Clusters, each with the answers that vote in it. Voting locally keeps the cost linear."""
        if len(known) <= MAX_VOTERS:
            yield self._tree.order, known
            return
        before = np.append(0, np.cumsum(labels[self._tree.order] >= 0))
        for node in self._tree.descend(lambda c: before[c.stop] - before[c.start] > MAX_VOTERS / 2):
            rows = self._tree.rows(node)
            yield rows, self._nearest_voters(rows, known, MAX_VOTERS)

    def _nearest_voters(self, rows: Ints, known: Ints, wanted: int) -> Ints:
        """The answers among `rows`, and then those nearest to any part of `rows`."""
        if len(known) <= wanted:
            return known
        parts = np.array_split(rows, min(PROBES, len(rows)))
        probes = np.array([self._space[part[:: len(part) // 50 + 1]].mean(0) for part in parts])
        nearness = closeness(self._space[known], probes).max(axis=1)
        nearness -= np.einsum("ij,ij->i", self._space[known], self._space[known]) / 2
        nearness[np.isin(known, rows, kind="table")] = np.inf
        return known[np.argpartition(nearness, -wanted)[-wanted:]]

    def _smoothed(self, scores: sparse.csr_array, labels: Ints, known: Ints) -> Guesses:
        """Mix each task's scores with its neighbours', a block of classes at a time."""
        everyone = np.arange(len(labels))
        label = np.full(len(labels), labels[known[0]], np.int32)
        best, second = np.zeros((2, len(labels)), np.float32)
        for first in range(0, scores.shape[1], CLASS_BLOCK):
            mixed = scores[:, first : first + CLASS_BLOCK].toarray()
            answered = labels[known, None] == first + np.arange(mixed.shape[1])
            mixed[known] = answered
            own = (1 - SMOOTHING) * mixed
            for _ in range(SMOOTHING_STEPS):
                mixed = self.graph @ mixed
                mixed *= SMOOTHING
                mixed += own
                mixed[known] = answered
            winner = mixed.argmax(axis=1)
            top = mixed[everyone, winner]
            mixed[everyone, winner] = 0
            second = np.maximum.reduce([second, np.minimum(best, top), mixed.max(axis=1)])
            label = np.where(top > best, first + winner, label).astype(np.int32)
            best = np.maximum(best, top)
        return Guesses(label, best - second)
