"""Estimates, for each class, which tasks our guesses wrongly leave out of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.audit.answers import OPEN
from hlq_ls_plugin.labeling.audit.options import PromisedOption
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.member_curve import MemberCurve
from hlq_ls_plugin.labeling.learning.parameters import MISSES
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.learning.ranking import depths
from hlq_ls_plugin.labeling.learning.words import Words

QUANTILES = np.linspace(0.02, 0.98, 25)
UNSEEN_SCORE = 1e-5  # for the classes that nobody has given, so that an error always has a class


@dataclass(frozen=True)
class Count:
    """An uncertain count: Poisson, with one of several means."""

    means: Floats
    probabilities: Floats

    @classmethod
    def evenly(cls, means: Floats) -> "Count":
        return cls(means, np.full(len(means), 1 / len(means)))

    @classmethod
    def around(cls, estimate: float) -> "Count":
        """For an estimate from calibrated chances."""
        return cls.evenly(estimate * _factors(MISSES.spreads[0]))


class MissEstimator:
    """Keeps the estimates for as long as the learner's fit lasts."""

    def __init__(
        self,
        predictor: Predictor,
        points: Floats,
        words: Callable[[], Words | None],
        promise: Promise,
        combinations: Combinations,
        choices_are_free: bool,
    ) -> None:
        self._predictor, self._points, self._words = predictor, points, words
        self._promise, self._choices_are_free = promise, choices_are_free
        self._combinations, self._classes = combinations, combinations.classes
        self._latest: Misses | None = None

    def __call__(self) -> "Misses":
        predictor = self._predictor
        if self._latest is None or self._latest.scores is not predictor.scores():
            promised = [
                self._classes.index(label)
                for label in self._promise.recall
                if label in self._classes
            ]
            error = _error_by_class(predictor, self._promise.second_opinions)
            are_values = self._choices_are_free and len(self._classes) > MISSES.max_free_classes
            if self._combinations.has_parts:
                are_values |= self._combinations.outnumber_options(predictor.labels())
                are_values |= predictor.scores().option_chance is not None
            # Nothing can be sought among tasks with no content, or whose guesses are fixed.
            can_seek = predictor.weigher().has_content and not predictor.advice.is_kept
            self._latest = Misses(
                predictor, error, self._points, self._words, promised, can_seek and not are_values
            )
        return self._latest


class Misses:
    """The estimates for one fit of the learner.

    A class with many examples is judged by the learner's own scores. A rare, poorly learnt or
    promised class is ranked, since its misses lie where those scores have faded to nothing.
    """

    def __init__(
        self,
        predictor: Predictor,
        error: Floats,
        points: Floats,
        words: Callable[[], Words | None],
        promised: list[int],
        each_matters: bool,
    ) -> None:
        self.scores, self._labels = predictor.scores(), predictor.labels()
        self._points, self._words, self.promised = points, words, promised
        self._each_matters = each_matters
        self._is_open = self._labels == OPEN
        classes = self.scores.table.shape[1]
        self.seen = np.unique(self._labels[self._labels >= 0])
        self.sizes = np.bincount(self.scores.guess[self._is_open], minlength=classes)
        self.sizes += np.bincount(self._labels[self._labels >= 0], minlength=classes)
        self._base = MISSES.base_score * (self.sizes + 1) / (self.sizes + 1).sum()
        self._error = error

    @cached_property
    def rarity(self) -> Floats:
        """For each class: 1 if it is rare, falling to 0 at twice the size of a rare one."""
        share = min(MISSES.rare_share, MISSES.rare_of_even / max(len(self.seen), 1))
        return np.clip(2 - self.sizes / max(share * self.sizes.sum(), 1), 0, self._each_matters)

    @cached_property
    def curves(self) -> dict[int, MemberCurve]:
        """For the classes that are ranked."""
        missed = self._missed_by_scores(self._is_open)[self.seen]
        recall = self.sizes[self.seen] / (self.sizes[self.seen] + missed)
        is_promised = np.isin(self.seen, self.promised)
        is_poor = (recall < MISSES.poor_recall) & self._each_matters
        is_wanted = is_promised | is_poor | (self.rarity[self.seen] > 0)
        order = np.lexsort([recall, ~is_promised])
        codes = self.seen[order[is_wanted[order]]][: max(MISSES.max_ranked, is_promised.sum())]
        if not len(codes):
            return {}
        labels = self._labels
        ranked = depths(self._points, self._words(), labels, self.scores.guess, codes)
        return {
            code: MemberCurve(
                depth, labels == code, (labels >= 0) & (labels != code), self.sizes[code]
            )
            for code, depth in zip(codes.tolist(), ranked, strict=True)
        }

    def is_watched(self, guess: Ints) -> Mask:
        """Which guesses are of a class whose every task counts: a rare or a promised one."""
        return np.isin(guess, [*np.flatnonzero(self.rarity), *self.promised])

    @property
    def sought(self) -> list[int]:
        """The ranked classes that no promise looks after."""
        return [code for code in self.curves if code not in self.promised]

    def chance(self, code: int, labels: Ints | None = None) -> Floats:
        """For each task, the probability that it is in the class but has another label.

        `labels` are the guesses, unless given. Certified labels can come from an earlier fit.
        """
        chance = self.curves[code].chance() if code in self.curves else self._chance_by_score(code)
        is_guessed = self.scores.guess == code
        has_label = is_guessed if labels is None else labels == code
        return np.where(is_guessed, 1 - self._error, chance) * ~has_label

    def wrong_about(self, code: int) -> Floats:
        """For each task, the probability that its guess wrongly is, or is not, the class."""
        if code not in self.seen:
            return self._chance_of_unseen()
        # The larger the class, the more the learner knows that the ranking does not.
        trust = self.sizes[code] / (self.sizes[code] + MISSES.well_learnt)
        ranked = self.curves[code].chance(MISSES.caution)
        missed = self._chance_by_score(code) ** trust * ranked ** (1 - trust)
        return np.where(self.scores.guess == code, self._error, missed)

    def has_seen(self, option: PromisedOption) -> bool:
        return bool(option.in_class()[self.seen].any())

    def wrong_about_option(self, option: PromisedOption, is_guessed: Mask) -> Floats:
        """For each task, the probability that `is_guessed` is wrong about its having the option."""
        if not (self.has_seen(option) and self.scores.option_chance):
            return self._chance_of_unseen()
        chance = self.scores.option_chance(option.pair)
        return np.where(is_guessed, 1 - chance, chance)

    def error_per_doubt(self, among: Mask) -> float:
        """Corrects the chances of options. They are fitted to lessons, and so are too doubtful."""
        return float((self._error[among].sum() + 1) / ((1 - self._best_score[among]).sum() + 1))

    def counts(self, labels: Ints, among: Mask) -> dict[int, Count]:
        """For each class that has been seen, its members `among` that have another label."""
        guess, is_confident = self.scores.guess, self.scores.margin > MISSES.confident_margin
        is_outdated = among & (labels != guess)
        outdated = np.bincount(guess, (1 - self._error) * is_outdated, len(self.sizes))
        missed: Floats = outdated[:, None].astype(float)
        for group, spread in zip((~is_confident, is_confident), MISSES.spreads, strict=True):
            expected = self._missed_by_scores(among & group & ~is_outdated)
            missed = missed + np.outer(expected, _factors(spread))
        counts = {code: Count.evenly(missed[code]) for code in self.seen.tolist()}
        for code, curve in self.curves.items():
            means = curve.members_among(among & (guess != code) & (labels != code))
            counts[code] = Count(means + outdated[code], curve.posterior)
        return counts

    @cached_property
    def error(self) -> Floats:
        """For each task, the probability that its guess is wrong, calibrated within each class."""
        unranked = np.ones(len(self.sizes))
        unranked[list(self.curves)] = 0
        error = self._error_per_score * self._scores_of_others(unranked)
        return np.minimum(error + sum(map(self.chance, self.curves)), 1)

    def confidence(self, labels: Ints) -> Floats:
        """For each task, the probability that its label in `labels` is right."""
        return np.where(labels == self.scores.guess, 1 - self.error, self._error)

    def _chance_of_unseen(self) -> Floats:
        return np.full(len(self._labels), 1 / (np.count_nonzero(self._labels >= 0) + 2))

    def _chance_by_score(self, code: int) -> Floats:
        own_score = self.scores.table[:, [code]].toarray()[:, 0]
        return self._error_per_score * (own_score + self._base[code])

    def _missed_by_scores(self, among: Mask) -> Floats:
        """Each task's chance of error is shared between the other classes by their scores."""
        rate, guess = np.where(among, self._error_per_score, 0), self.scores.guess
        own = np.bincount(guess, rate * (self._best_score + self._base[guess]), len(self.sizes))
        return np.maximum(rate @ self.scores.table + rate.sum() * self._base - own, 0)

    def _scores_of_others(self, counted: Floats) -> Floats:
        guess = self.scores.guess
        own = counted[guess] * (self._best_score + self._base[guess])
        return (
            np.maximum(self.scores.table @ counted + self._base @ counted - own, 0) + UNSEEN_SCORE
        )

    @cached_property
    def _error_per_score(self) -> Floats:
        return self._error / self._scores_of_others(np.ones(len(self.sizes)))

    @cached_property
    def _best_score(self) -> Floats:
        return self.scores.table.max(axis=1).toarray().astype(float)


def _factors(spread: float) -> Floats:
    """Quantiles of a log-normal factor whose mean is 1."""
    factors = np.exp(spread * ndtri(QUANTILES))
    return factors / factors.mean()


def _error_by_class(predictor: Predictor, second_opinions: bool) -> Floats:
    """The overall error curve, scaled by how the guesses of each class have fared against it.

    Confident guesses are scaled apart from doubtful ones, whose many tests would drown theirs.
    """
    tests, curve = predictor.tests(second_opinions), predictor.curve(second_opinions)
    scores = predictor.scores()
    shape = (max(scores.table.shape[1], tests.guess.max(initial=0) + 1), 2)
    found, expected = np.zeros((2, *shape)) + MISSES.prior_errors
    groups = (tests.guess, 1 * (tests.margin > MISSES.confident_margin))
    np.add.at(found, groups, tests.relevance * tests.wrong)
    np.add.at(expected, groups, tests.relevance * curve(tests.margin))
    ratio = (found / expected)[scores.guess, 1 * (scores.margin > MISSES.confident_margin)]
    error = curve(scores.margin)
    odds = MISSES.scale_of_errors * ratio * error / (1 - error)
    return odds / (1 + odds)
