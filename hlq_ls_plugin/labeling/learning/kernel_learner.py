"""The default learner: local kernel models, with scores smoothed over the neighbours."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.geometry import Metric
from hlq_ls_plugin.labeling.learning.kernel import KernelModel, adjusted_sharpness
from hlq_ls_plugin.labeling.learning.learner import Scores
from hlq_ls_plugin.labeling.learning.local_models import LocalModel, local_models
from hlq_ls_plugin.labeling.learning.parameters import KERNEL, LEARNER
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.parallel import job_threads
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import neighbour_graph

CLASS_BLOCK = 32  # classes whose scores are dense at a time


class KernelLearner:
    def __init__(self, tree: Tree, words: Words | None) -> None:
        self._tree = tree
        self._graph = neighbour_graph(tree)
        self._words = words
        self._metric = Metric(tree.points)
        self._space = tree.points @ self._metric.plain()
        self._sharpness = KERNEL.first_sharpness
        self._tuned_at = 0
        self._latest: Scores | None = None

    def scores(self, labels: Ints) -> Scores:
        known = np.count_nonzero(labels >= 0)
        if known == 0:
            nothing = np.zeros((len(labels), 1), np.float32)
            return Scores.from_blocks([nothing], np.zeros(len(labels), np.int32))
        if known > LEARNER.retune_growth * self._tuned_at:
            self._tune(labels, self._latest or self._fitted(labels))
            self._tuned_at = known
        self._latest = self._fitted(labels)
        return self._latest

    def _tune(self, labels: Ints, latest: Scores) -> None:
        """Refit the metric to the latest guesses, then the kernel's width to the answers."""
        # Each group is a run of neighbouring answers, and they come from all over the tree.
        in_order = self._tree.order[labels[self._tree.order] >= 0]
        groups = np.array_split(in_order, len(in_order) // LEARNER.tuning_examples + 1)
        groups = groups[:: len(groups) // LEARNER.tuning_groups + 1]

        def loss_at(sharpness: float) -> float:
            models = (KernelModel(self._space, self._words, g, labels, sharpness) for g in groups)
            return sum(model.leave_one_out_loss() for model in models)

        with job_threads():
            transform = self._metric.fitted(latest.guess)
        np.matmul(self._tree.points, transform, out=self._space)
        with job_threads():
            self._sharpness = adjusted_sharpness(self._sharpness, cache(loss_at))

    def _fitted(self, labels: Ints) -> Scores:
        classes = int(labels.max()) + 1

        def scores_of(local: LocalModel) -> sparse.csr_array:
            examples = local.examples(self._space)
            model = KernelModel(self._space, self._words, examples, labels, self._sharpness)
            return model.scores(local.rows[labels[local.rows] < 0], classes)

        with job_threads() as in_parallel:
            parts = list(in_parallel(scores_of, local_models(self._tree, labels >= 0)))
        blocks = self._smoothed(sparse.vstack(parts, format="csr"), labels)
        return Scores.from_blocks(blocks, np.full(len(labels), labels[labels >= 0][0]))

    def _smoothed(self, scores: sparse.csr_array, labels: Ints) -> Iterator[Floats]:
        """Mix each task's scores with its neighbours', a block of classes at a time.

        `scores` has a row for each unanswered task, in the tree's order.
        """
        scored, known = self._tree.order[labels[self._tree.order] < 0], np.flatnonzero(labels >= 0)
        for first in range(0, scores.shape[1], CLASS_BLOCK):
            block = scores[:, first : first + CLASS_BLOCK]
            mixed = np.empty((len(labels), block.shape[1]), np.float32)
            mixed[scored] = block.toarray()
            answered = labels[known, None] == first + np.arange(mixed.shape[1])
            mixed[known] = answered
            own = (1 - LEARNER.smoothing) * mixed
            for _ in range(LEARNER.smoothing_steps):
                mixed = self._graph @ mixed
                mixed *= LEARNER.smoothing
                mixed += own
                mixed[known] = answered
            yield mixed
