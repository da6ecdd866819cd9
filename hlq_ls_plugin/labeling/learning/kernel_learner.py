"""The default learner: local kernel models, with scores smoothed over the neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.copies import with_answers_of_copies
from hlq_ls_plugin.labeling.learning.geometry import Metric
from hlq_ls_plugin.labeling.learning.kernel import KernelModel, KernelRidge, adjusted_sharpness
from hlq_ls_plugin.labeling.learning.learner import Scores, dense_blocks, placed
from hlq_ls_plugin.labeling.learning.local_models import LocalModel, local_models
from hlq_ls_plugin.labeling.learning.parameters import KERNEL, LEARNER, VIEWS
from hlq_ls_plugin.labeling.learning.views import Views
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.parallel import job_threads
from hlq_ls_plugin.trees import RULES, Tree
from hlq_ls_plugin.trees.neighbours import neighbour_graph


class KernelLearner:
    def __init__(self, tree: Tree, words: Words | None, added: Sequence[Floats] = ()) -> None:
        """`added` are more vectors for the same tasks, normalised."""
        self._tree, self._words = tree, words
        self._views = Views(tree.points, added, words)
        self._metric = Metric(self._views.points)
        self._space = self._views.points @ self._metric.weighted(self._views.weights).plain()
        self._graph = neighbour_graph(tree)
        self._sharpness = KERNEL.first_sharpness
        self._tuned_at = self._linked_at = 0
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
            self._relink(known)
        self._latest = self._fitted(labels, held_out)
        return with_answers_of_copies(self._latest, labels, self._tree.original)

    def _tune(self, labels: Ints, latest: Scores) -> None:
        """Refit the views to the answers, the metric to the latest guesses, then the kernel."""
        # Each group is a run of neighbouring answers, and they come from all over the tree.
        in_order = self._tree.order[labels[self._tree.order] >= 0]
        groups = np.array_split(in_order, len(in_order) // LEARNER.tuning_examples + 1)
        groups = groups[:: len(groups) // LEARNER.tuning_groups + 1]

        def loss_at(sharpness: float) -> float:
            models = (self._model(group, labels, sharpness) for group in groups)
            return sum(model.leave_one_out_loss() for model in models)

        spread = in_order[:: len(in_order) // VIEWS.max_examples + 1]
        with job_threads():
            self._views.fit(spread, self._targets(labels[spread]))
            transform = self._transform(self._metric.weighted(self._views.weights), latest.guess)
        del self._space  # frees its memory first
        self._space = self._views.points @ transform
        with job_threads():
            self._sharpness = adjusted_sharpness(self._sharpness, cache(loss_at))

    def _relink(self, known: int) -> None:
        """Find the neighbours in the learnt space, since the tree knows only the first view."""
        is_due = known > max(LEARNER.first_relink, LEARNER.relink_growth * self._linked_at)
        if is_due and self._views.is_mixed and len(self._space) <= VIEWS.max_rows:
            index = Tree(self._space, RULES["kmeans"], LEARNER.index_leaf_size)
            self._graph, self._linked_at = neighbour_graph(index), known

    def _targets(self, answers: Ints) -> Mask:
        return answers[:, None] == np.unique(answers)

    def _transform(self, metric: Metric, guess: Ints) -> Floats:
        return metric.fitted(guess)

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
            scores = placed(scores, unanswered, len(local.rows))
            if held_out:
                _, places, own = np.intersect1d(local.rows, examples, return_indices=True)
                scores += placed(model.leave_one_out_scores(classes)[own], places, len(local.rows))
            return scores

        with job_threads() as in_parallel:
            parts = list(in_parallel(scores_of, local_models(self._tree, labels >= 0)))
        raw = placed(sparse.vstack(parts, format="csr"), order, len(order))
        default = np.full(len(labels), labels[labels >= 0][0])
        scores = Scores.from_blocks(self._smoothed(raw, labels), default)
        return replace(scores, held_out=raw if held_out else None)

    def _smoothed(self, scores: sparse.csr_array, labels: Ints) -> Iterator[Floats]:
        """Mix each task's scores with its neighbours', a block of classes at a time."""
        known = np.flatnonzero(labels >= 0)
        for first, mixed in dense_blocks(scores):
            answered = labels[known, None] == first + np.arange(mixed.shape[1])
            mixed[known] = answered
            own = (1 - LEARNER.smoothing) * mixed
            for _ in range(LEARNER.smoothing_steps):
                mixed = self._graph @ mixed
                mixed *= LEARNER.smoothing
                mixed += own
                mixed[known] = answered
            yield mixed
