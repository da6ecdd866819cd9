"""Joins the learner's scores and the advice, each by how well it has predicted the answers."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.advice import options, terms
from hlq_ls_plugin.labeling.advice.advisers import Advice, Adviser
from hlq_ls_plugin.labeling.advice.parameters import STACK, TRUST
from hlq_ls_plugin.labeling.advice.stack import Stack
from hlq_ls_plugin.labeling.advice.student import Student
from hlq_ls_plugin.labeling.audit.answers import OPEN, Answers
from hlq_ls_plugin.labeling.learning.chances import likeliest, margin_at
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.learner import Scores
from hlq_ls_plugin.labeling.learning.option_guesses import OptionScores, scores_by_options
from hlq_ls_plugin.labeling.learning.wholes import are_best_learnt_whole

NEGLIGIBLE = 1e-4


class Weigher:
    def __init__(
        self, advice: Advice, answers: Answers, combinations: Combinations, student: Student | None
    ) -> None:
        """`student` is None where tasks have no content."""
        self.advice, self._answers, self._combinations = advice, answers, combinations
        self._student, self.has_content = student, student is not None
        self.skilled: list[Adviser] = []  # shown to be better than chance, the surest first
        self.added: dict[str, Floats] = {}  # the log-odds that each piece of their advice adds

    def judge(self, labels: Ints, asked_at: Ints) -> None:
        evidence = {a: a.evidence(labels, asked_at) for a in self.advice.advisers.values()}
        skilled = (a for a in evidence if evidence[a] > math.log(TRUST.odds_to_heed))
        self.skilled = sorted(skilled, key=lambda adviser: -evidence[adviser])

    @property
    def heeded(self) -> list[Adviser]:
        """Advice must first prove itself, unless there is nothing else to go by."""
        is_all = self.advice.is_kept or not self.has_content
        return list(self.advice.advisers.values()) if is_all else self.skilled

    def scores(self, learnt: Scores | None, labels: Ints) -> Scores:
        """`learnt` has held-out scores for `labels`, or is None where tasks have no content."""
        self.added = {}
        if learnt is not None and not self.heeded:
            return learnt
        models = self._option_models(learnt, labels)
        scores = self._by_options(models, labels) if models else self._by_class(learnt, labels)
        if not self.advice.is_kept:
            return scores
        kept = np.where(labels >= 0, labels, self.advice.kept())
        guess = np.maximum(kept, 0)
        chance = scores.of(np.arange(len(guess)), guess) * (kept >= 0)
        return replace(scores, guess=guess, margin=margin_at(np.where(labels >= 0, 1, chance)))

    def _by_class(self, learnt: Scores | None, labels: Ints) -> Scores:
        classes = max(len(self._combinations.classes), 1)
        if learnt is None:
            evidence = [terms.commonest_term(labels)]
        else:
            is_in_doubt = self.advice.is_kept and not self.skilled
            priors = STACK.learner_of_errors if is_in_doubt else STACK.learner
            evidence = terms.score_terms(_blind_table(learnt, labels), priors)
        if self._student and self.skilled:
            for table in self._student.class_scores(self._pooled()):
                evidence += terms.score_terms(table, STACK.student)
        places = {}
        for adviser in self.heeded:
            own = terms.advice_terms(adviser, classes)
            places[adviser.name] = range(len(evidence), len(evidence) + len(own))
            evidence += own + terms.confusion_terms(adviser, labels, classes)
        stack = Stack(evidence, labels, self._weights(labels), classes)
        self.added = {name: np.sum([stack.added(i) for i in places[name]], 0) for name in places}
        table = stack.chances()
        guess, chance = likeliest(table)
        table.data[table.data < NEGLIGIBLE] = 0
        table.eliminate_zeros()
        guess[labels >= 0], chance[labels >= 0] = labels[labels >= 0], 1
        return Scores(table, guess, margin_at(chance), held_out=table)

    def _option_models(self, learnt: Scores | None, labels: Ints) -> list[Floats]:
        """The learner's scores for each option. Empty where labels are learnt whole."""
        if isinstance(learnt, OptionScores):
            return learnt.models
        combinations = self._combinations
        if learnt is not None or not combinations.has_parts:
            return []
        combinations.update()
        is_whole = are_best_learnt_whole(combinations, labels[labels >= 0])
        return [] if is_whole else [options.no_opinion(combinations, len(labels))]

    def _by_options(self, models: list[Floats], labels: Ints) -> Scores:
        combinations, heeded = self._combinations, self.heeded
        advice = [table for each in heeded for table in options.option_scores(each, combinations)]
        if self._student and self.skilled and (best := self.skilled[0]).advised.any():
            numbers = np.where(best.advised, best.column.numbers, OPEN)
            chosen = options.options_of_labels(best, combinations)
            advice.append(self._student.option_scores(numbers, chosen))
        scores = scores_by_options(combinations, models + advice, labels, len(advice))
        weights = scores.odds.weights[len(models) :].mean(axis=1)
        for adviser, plain, by_score in zip(heeded, weights[::2], weights[1::2], strict=False):
            self.added[adviser.name] = plain + by_score * adviser.sureness[adviser.advised]
        return scores

    def _pooled(self) -> Ints:
        """Each task's advice from the surest adviser that has any."""
        codes = [adviser.codes for adviser in self.skilled]
        return np.select([code >= 0 for code in codes], codes, OPEN)

    def _weights(self, labels: Ints) -> Floats:
        """What each label counts for. One that was not blind may be the advice, just accepted."""
        is_untrusted = (labels >= 0) & (self._answers.first.trusted < 0)
        discount = TRUST.max_untrusted / max(is_untrusted.sum(), TRUST.max_untrusted)
        weights = np.where(is_untrusted, discount, 1)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
        return weights * np.isin(np.arange(len(labels)), rows[: STACK.max_fitted])


def _blind_table(learnt: Scores, labels: Ints) -> sparse.csr_array:
    """The learner's scores, with held-out ones for the tasks that it learnt from."""
    assert learnt.held_out is not None
    is_known = (labels >= 0)[:, None]
    table = sparse.csr_array(learnt.held_out * is_known + learnt.table * ~is_known)
    table.eliminate_zeros()
    return table
