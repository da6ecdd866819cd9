"""The learner for labels with parts: it scores each option, and guesses their best combination."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.geometry import Metric, side_by_side
from hlq_ls_plugin.labeling.learning.kernel import KernelRidge
from hlq_ls_plugin.labeling.learning.kernel_learner import KernelLearner
from hlq_ls_plugin.labeling.learning.learner import Scores
from hlq_ls_plugin.labeling.learning.linear import Features, linear_scores
from hlq_ls_plugin.labeling.learning.local_models import LocalModel, local_models
from hlq_ls_plugin.labeling.learning.option_guesses import scores_by_options
from hlq_ls_plugin.labeling.learning.parameters import PARTS
from hlq_ls_plugin.labeling.learning.wholes import are_best_learnt_whole
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.parallel import job_threads
from hlq_ls_plugin.trees import Tree


class PartsLearner(KernelLearner):
    """Leaves the work to its base class for as long as the options have nothing to share."""

    def __init__(
        self,
        tree: Tree,
        words: Words | None,
        combinations: Combinations,
        needs_options: bool,
        added: Sequence[Floats] = (),
    ) -> None:
        """With `needs_options`, the scores always have each option's chance."""
        super().__init__(tree, words, added)
        self._vectors = side_by_side(tree.points, added)
        self._combinations, self._needs_options = combinations, needs_options
        self._is_whole = True

    def scores(self, labels: Ints, held_out: bool = False) -> Scores:
        combinations, answers = self._combinations, labels[labels >= 0]
        if combinations.has_parts:
            combinations.update()
            is_forced = self._needs_options and bool(combinations.options)
            self._is_whole = not is_forced and are_best_learnt_whole(combinations, answers)
        return super().scores(labels, held_out)

    def _targets(self, answers: Ints) -> Mask:
        if self._is_whole:
            return super()._targets(answers)
        return self._combinations.chosen(answers)

    def _transform(self, metric: Metric, guess: Ints) -> Floats:
        if self._is_whole:
            return super()._transform(metric, guess)
        self._combinations.update()
        return metric.fitted_to_options(self._combinations.chosen(guess))

    def _model(self, examples: Ints, labels: Ints, sharpness: float) -> KernelRidge:
        if self._is_whole:
            return super()._model(examples, labels, sharpness)
        chosen, words = self._combinations.chosen(labels[examples]), self._words
        names = words.of_names([name for _, name in self._combinations.options]) if words else None
        return KernelRidge(self._space, words, examples, chosen, names, sharpness)

    def _fitted(self, labels: Ints, held_out: bool = False) -> Scores:
        if self._is_whole:
            return super()._fitted(labels, held_out)
        return scores_by_options(self._combinations, self._option_scores(labels), labels)

    def _option_scores(self, labels: Ints) -> list[Floats]:
        """Each model's scores, for every task and option. A task's own answer is held out."""
        by_kernel = np.empty((len(labels), len(self._combinations.options)), np.float32)

        def fill(local: LocalModel) -> None:
            examples = local.examples(self._space)
            model = self._model(examples, labels, self._sharpness)
            unanswered = local.rows[labels[local.rows] < 0]
            by_kernel[unanswered] = model.dense_scores(unanswered)
            is_own = np.isin(examples, local.rows)
            by_kernel[examples[is_own]] = model.held_out_scores()[is_own]

        known = self._tree.order[labels[self._tree.order] >= 0]
        chosen = self._combinations.chosen(labels[known])
        count = min(len(known), PARTS.linear_examples)
        spread = np.linspace(0, len(known) - 1, count, dtype=int)  # over the whole tree
        fit_linear = partial(linear_scores, examples=known[spread], targets=chosen[spread])
        with job_threads() as in_parallel:
            list(in_parallel(fill, local_models(self._tree, labels >= 0)))
            return [by_kernel, *in_parallel(fit_linear, self._features)]

    @cached_property
    def _features(self) -> list[Features]:
        vectors = Features(self._vectors, PARTS.vector_ridge)
        if not self._words:
            return [vectors]
        has_word = self._words.of_tasks[: len(self._space)].sign()
        return [vectors, Features(has_word, PARTS.word_ridge)]
