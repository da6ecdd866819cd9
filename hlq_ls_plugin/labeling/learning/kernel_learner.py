"""The default learner: local kernel models, with scores smoothed over the neighbours."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.geometry import Metric
from hlq_ls_plugin.labeling.learning.kernel import KernelModel, KernelRidge, adjusted_sharpness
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

    def scores(self, labels: Ints, held_out: bool = False) -> Scores:
        known = int(np.count_nonzero(labels >= 0))
        if known == 0:
            nothing = np.zeros((len(labels), 1), np.float32)
            scores = Scores.from_blocks([nothing], np.zeros(len(labels), np.int32))
            return replace(scores, held_out=scores.table)
        if known > LEARNER.retune_growth * self._tuned_at:
            self._tune(labels, self._latest or self._fitted(labels))
            self._tuned_at = known
        self._latest = self._fitted(labels, held_out)
        return self._latest

    def _tune(self, labels: Ints, latest: Scores) -> None:
        """Refit the metric to the latest guesses, then the kernel's width to the answers."""
        # Each group is a run of neighbouring answers, and they come from all over the tree.
        in_order = self._tree.order[labels[self._tree.order] >= 0]
        groups = np.array_split(in_order, len(in_order) // LEARNER.tuning_examples + 1)
        groups = groups[:: len(groups) // LEARNER.tuning_groups + 1]

        def loss_at(sharpness: float) -> float:
            models = (self._model(group, labels, sharpness) for group in groups)
            return sum(model.leave_one_out_loss() for model in models)

        with job_threads():
            transform = self._transform(latest.guess)
        np.matmul(self._tree.points, transform, out=self._space)
        with job_threads():
            self._sharpness = adjusted_sharpness(self._sharpness, cache(loss_at))

    def _transform(self, guess: Ints) -> Floats:
        return self._metric.fitted(guess)

    def _model(self, examples: Ints, labels: Ints, sharpness: float) -> KernelRidge:
        return KernelModel(self._space, self._words, examples, labels, sharpness)

    def _fitted(self, labels: Ints, held_out: bool = False) -> Scores:
        classes, order = int(labels.max()) + 1, self._tree.order

        def scores_of(local: LocalModel) -> sparse.csr_array:
            """A row for each of the model's tasks. Answered ones are empty, or held out."""
            examples = local.examples(self._space)
            model = KernelModel(self._space, self._words, examples, labels, self._sharpness)
            unanswered = np.flatnonzero(labels[local.rows] < 0)
            scores = model.scores(local.rows[unanswered], classes)
            scores = _placed(scores, unanswered, len(local.rows))
            if held_out:
                _, places, own = np.intersect1d(local.rows, examples, return_indices=True)
                scores += _placed(model.leave_one_out_scores(classes)[own], places, len(local.rows))
            return scores

        with job_threads() as in_parallel:
            parts = list(in_parallel(scores_of, local_models(self._tree, labels >= 0)))
        raw = _placed(sparse.vstack(parts, format="csr"), order, len(order))
        default = np.full(len(labels), labels[labels >= 0][0])
        scores = Scores.from_blocks(self._smoothed(raw, labels), default)
        return replace(scores, held_out=raw if held_out else None)

    def _smoothed(self, scores: sparse.csr_array, labels: Ints) -> Iterator[Floats]:
        """Mix each task's scores with its neighbours', a block of classes at a time."""
        known = np.flatnonzero(labels >= 0)
        for first in range(0, scores.shape[1], CLASS_BLOCK):
            mixed = scores[:, first : first + CLASS_BLOCK].toarray()
            answered = labels[known, None] == first + np.arange(mixed.shape[1])
            mixed[known] = answered
            own = (1 - LEARNER.smoothing) * mixed
            for _ in range(LEARNER.smoothing_steps):
                mixed = self._graph @ mixed
                mixed *= LEARNER.smoothing
                mixed += own
                mixed[known] = answered
            yield mixed


def _placed(scores: sparse.csr_array, places: Ints, length: int) -> sparse.csr_array:
    """A table of `length` rows, with those of `scores` at `places`."""
    entries = scores.tocoo()
    return sparse.csr_array(
        (entries.data, (places[entries.row], entries.col)), shape=(length, scores.shape[1])
    )
