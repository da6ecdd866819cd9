"""The learner for labels with parts: it scores each option, and guesses their best combination."""

from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.special import logit

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.candidates import Candidates
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.kernel import CHUNK, KernelRidge, slices
from hlq_ls_plugin.labeling.learning.kernel_learner import KernelLearner
from hlq_ls_plugin.labeling.learning.learner import Scores
from hlq_ls_plugin.labeling.learning.lifts import Lifts
from hlq_ls_plugin.labeling.learning.linear import Features, linear_scores
from hlq_ls_plugin.labeling.learning.local_models import LocalModel, local_models
from hlq_ls_plugin.labeling.learning.option_odds import OptionOdds
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION, KERNEL, PARTS
from hlq_ls_plugin.labeling.learning.wholes import are_best_learnt_whole
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.labeling.parts import Pair
from hlq_ls_plugin.parallel import job_threads
from hlq_ls_plugin.trees import Tree


class PartsLearner(KernelLearner):
    """Leaves the work to its base class for as long as the options have nothing to share."""

    def __init__(
        self, tree: Tree, words: Words | None, combinations: Combinations, needs_options: bool
    ) -> None:
        """With `needs_options`, the scores always have each option's chance."""
        super().__init__(tree, words)
        self._combinations, self._needs_options = combinations, needs_options
        self._is_whole = True

    def scores(self, labels: Ints, held_out: bool = False) -> Scores:
        combinations, answers = self._combinations, labels[labels >= 0]
        if combinations.has_parts:
            combinations.update()
            is_forced = self._needs_options and bool(combinations.options)
            self._is_whole = not is_forced and are_best_learnt_whole(combinations, answers)
        return super().scores(labels, held_out)

    def _transform(self, guess: Ints) -> Floats:
        if self._is_whole:
            return super()._transform(guess)
        self._combinations.update()
        return self._metric.fitted_to_options(self._combinations.chosen(guess))

    def _model(self, examples: Ints, labels: Ints, sharpness: float) -> KernelRidge:
        if self._is_whole:
            return super()._model(examples, labels, sharpness)
        chosen, words = self._combinations.chosen(labels[examples]), self._words
        names = words.of_names([name for _, name in self._combinations.options]) if words else None
        return KernelRidge(self._space, words, examples, chosen, names, sharpness)

    def _fitted(self, labels: Ints, held_out: bool = False) -> Scores:
        if self._is_whole:
            return super()._fitted(labels, held_out)
        combinations, known = self._combinations, np.flatnonzero(labels >= 0)
        models, chosen = self._option_scores(labels), combinations.chosen(labels[known])
        odds = OptionOdds(combinations.questions(), [scores[known] for scores in models], chosen)
        everyone = slices(np.arange(len(labels)), CHUNK)
        log_odds = np.vstack([odds.log_odds([s[rows] for s in models]) for rows in everyone])
        table = self._class_chances(log_odds, odds, labels)
        guess, chance = _likeliest(table)
        guess[known], chance[known] = labels[known], 1
        guess[chance == 0] = self._best_given(log_odds[chance == 0], labels)

        def option_chance(pair: Pair) -> Floats:
            return odds.chance(log_odds, combinations.columns[pair])

        return Scores(table, guess, _margin(chance), table, option_chance)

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
        vectors = Features(self._tree.points, PARTS.vector_ridge)
        if not self._words:
            return [vectors]
        has_word = self._words.of_tasks[: len(self._space)].sign()
        return [vectors, Features(has_word, PARTS.word_ridge)]

    def _class_chances(self, log_odds: Floats, odds: OptionOdds, labels: Ints) -> sparse.csr_array:
        """Tasks by classes. A task's likeliest combination becomes a class, if it is not one."""
        combinations, known = self._combinations, np.flatnonzero(labels >= 0)
        tested = Candidates.of(log_odds[known], odds, combinations.option_keys)
        lifts = Lifts(tested, combinations.keys(combinations.chosen(labels[known])))
        entries = [self._entries(known, tested, lifts.held_out)]
        for rows in slices(np.flatnonzero(labels < 0), CHUNK):
            candidates = Candidates.of(log_odds[rows], odds, combinations.option_keys)
            chance = lifts.chance(candidates)
            likely = np.flatnonzero(chance.max(axis=1) > PARTS.chance_to_add)
            combinations.add(candidates.options(likely, chance[likely].argmax(axis=1)))
            entries.append(self._entries(rows, candidates, chance))
        chance, rows, codes = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((chance, (rows, codes)), (len(labels), len(combinations.classes)))

    def _entries(
        self, rows: Ints, candidates: Candidates, chance: Floats
    ) -> tuple[Floats, Ints, Ints]:
        """The chance, task and class of each candidate that is a class and is not negligible."""
        kept = np.nonzero(chance > KERNEL.min_score)
        codes = self._combinations.codes(candidates.keys[kept])
        return chance[kept][codes >= 0], rows[kept[0]][codes >= 0], codes[codes >= 0]

    def _best_given(self, log_odds: Floats, labels: Ints) -> Ints:
        """For each row, the likeliest of the classes that people give most often."""
        given, counts = np.unique(labels[labels >= 0], return_counts=True)
        given = given[np.argsort(-counts, kind="stable")[: PARTS.fallbacks]]
        return given[(log_odds @ self._combinations.chosen(given).T).argmax(axis=1)]


def _likeliest(table: sparse.csr_array) -> tuple[Ints, Floats]:
    """Each row's best column and its entry. SciPy's argmax takes the rows one at a time."""
    chance, entries = table.max(axis=1).toarray().ravel(), table.tocoo()
    guess, is_best = np.zeros(len(chance), np.int32), entries.data == chance[entries.row]
    guess[entries.row[is_best]] = entries.col[is_best]
    return guess, chance


def _margin(chance: Floats) -> Floats:
    """The margin at which a whole class is usually right with this chance."""
    log_odds = logit(np.clip(chance, 0.02, 1 - 1e-4))
    return ((log_odds + CALIBRATION.prior_offset) / PARTS.slope).astype(np.float32)
