"""Which answers are slips, judged by the other answers.

The model: a task's held-out scores give the chance of each class, except that a `hidden` share of
tasks belong to any class. An annotator gives the task's class, or with the chance `rate` slips to
one of the others. Only second opinions can tell slips from hidden classes; without any, the prior
decides.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.audit.answers import NOBODY, Answers
from hlq_ls_plugin.labeling.learning.parameters import SLIPS

STEEPNESSES = np.geomspace(1, 16, 13)  # how fast a class's chance grows with its score
HIDDEN_SHARES = np.geomspace(0.001, 0.06, 5)
RATES = np.geomspace(0.001, 0.5, 22)


@dataclass(frozen=True)
class Opinion:
    """One person's answers to the labelled tasks. `label` is negative where there is none."""

    label: Ints
    by: Ints


class SlipModel:
    """Its arrays, and those that its methods take, have one entry for each of `rows`."""

    def __init__(self, answers: Answers, held_out: sparse.csr_array, classes: int) -> None:
        self.rows = np.flatnonzero(answers.labelled)
        self.first, self.second = (
            Opinion(person.current[self.rows], person.by[self.rows])
            for person in (answers.first, answers.second)
        )
        self._classes = max(classes, 2)
        self._strength = held_out[self.rows].power(SLIPS.score_power)
        self._strength.resize(len(self.rows), self._classes)
        self.likeliest: Ints = self._best_classes()
        self.unreliable: dict[int, float] = {}  # annotators who slip very often, with their rates
        self._fit()
        if unreliable := self._find_unreliable():
            self.unreliable = unreliable
            self._fit()

    def chance(self, label: Ints) -> Floats:
        """The chance that each task is of the class `label`, given its answers."""
        prior, first, second = self.prior(label), self.first, self.second
        likelihood = self._likelihood(first, label) * self._likelihood(second, label)
        return prior * likelihood / self._evidence

    def prior(self, label: Ints) -> Floats:
        """The same chance, before the task's own answers are seen."""
        return self._with_hidden(self._softmax(label, self._steepness), self._hidden)

    def agreement(self, label: Ints) -> Floats:
        """The chance that one more person would give each task `label`."""
        return self._answer_chance(self.chance(label), self.rate)

    def preferred(self) -> Ints:
        """The likelier of each task's answers."""
        first, second = self.first.label, self.second.label
        return np.where((second >= 0) & (self.chance(second) > self.chance(first)), second, first)

    def people(self) -> list[int]:
        return np.setdiff1d(np.append(self.first.by, self.second.by), [NOBODY]).tolist()

    def is_unreliable(self, opinion: Opinion) -> Mask:
        return np.isin(opinion.by, list(self.unreliable))

    @property
    def is_informed(self) -> bool:
        """False while classes have so few examples that their next ones look like slips."""
        return len(self.rows) >= SLIPS.examples_per_class * self._classes

    @property
    def team_slips(self) -> bool:
        """Whether the team as a whole clearly slips often enough to matter."""
        lowest = self.rate_quantile(1 - SLIPS.notable_certainty)
        enough = max(SLIPS.glaring_answers, SLIPS.glaring_answers_per_class * self._classes)
        is_glaring = self.rate > SLIPS.glaring_rate and len(self.rows) >= enough
        is_often = lowest > SLIPS.notable_rate or is_glaring
        return (is_often and self.is_informed) or bool(self.unreliable)

    @property
    def overall_rate(self) -> float:
        """The share of first answers that are slips, unreliable annotators included."""
        return float(self._rate_of(self.first).mean())

    def rate_quantile(self, share: float) -> float:
        """A quantile of the team's slip rate, without its unreliable annotators."""
        return float(np.interp(share, np.cumsum(self._rates) - self._rates / 2, RATES))

    def disagreement(self, rate: float) -> float:
        """How often two people differ, if each slips at `rate`."""
        return 1 - (1 - rate) ** 2 - rate**2 / (self._classes - 1)

    def _fit(self) -> None:
        """Weigh each candidate steepness, hidden share and rate by how well it explains answers."""
        first, second = (
            np.where(self.is_unreliable(opinion), -1, opinion.label)
            for opinion in (self.first, self.second)
        )
        first, second = np.where(first < 0, second, first), np.where(first < 0, -1, second)
        usable = np.flatnonzero(first >= 0)
        usable = usable[:: len(usable) // SLIPS.max_fitted + 1]
        weight = SLIPS.max_weight / max(len(usable), SLIPS.max_weight)
        hidden, rate = HIDDEN_SHARES[:, None, None], RATES[:, None].astype(np.float32)
        log_posterior = -(
            (np.log(HIDDEN_SHARES[:, None] / SLIPS.prior_hidden) / SLIPS.prior_hidden_spread) ** 2
            + (np.log(RATES / SLIPS.prior_rate) / SLIPS.prior_rate_spread) ** 2
        ) / 2 + np.zeros((len(STEEPNESSES), 1, 1))
        for index, steepness in enumerate(STEEPNESSES):
            first_prior, second_prior = (
                self._with_hidden(self._softmax(label, steepness)[usable], hidden).astype("f4")
                for label in (first, second)
            )
            chance = self._pair_chance(
                first[usable], second[usable], first_prior, second_prior, rate, rate
            )
            log_posterior[index] += weight * np.log(chance).sum(axis=2)
        posterior = softmax(log_posterior)
        self._rates = posterior.sum(axis=(0, 1))
        self._steepness = float(posterior.sum(axis=(1, 2)) @ STEEPNESSES)
        self._hidden = float(posterior.sum(axis=(0, 2)) @ HIDDEN_SHARES)
        self.rate = float(self._rates @ RATES)
        self._evidence = self._answers_chance(self._rate_of(self.first), self._rate_of(self.second))

    def _find_unreliable(self) -> dict[int, float]:
        """Annotators who almost surely slip very often, and far more often than another does."""
        people = self.people()
        if len(people) < 2:
            return {}
        at_random = 1 - 1 / self._classes
        high = np.linspace(SLIPS.unreliable_rate, at_random, 5)
        low = SLIPS.unreliable_rate * np.geomspace(0.03, 0.5, 5)
        rates, found = np.append(low, high), {}
        log_prior = np.log(np.repeat([1 - SLIPS.unreliable_prior, SLIPS.unreliable_prior], 5))
        as_first = np.log(self._answers_chance(rates[:, None], self.rate))
        as_second = np.log(self._answers_chance(self.rate, rates[:, None]))
        for person in people:
            posterior = softmax(
                log_prior
                + as_first[:, self.first.by == person].sum(axis=1)
                + as_second[:, self.second.by == person].sum(axis=1)
            )
            if posterior[len(low) :].sum() > SLIPS.unreliable_certainty:
                found[person] = float(posterior @ rates)
        return found if len(found) < len(people) else {}

    def _answers_chance(self, first_rate: Floats | float, second_rate: Floats | float) -> Floats:
        first, second = self.first.label, self.second.label
        priors = (self.prior(first), self.prior(second))
        return self._pair_chance(first, second, *priors, first_rate, second_rate)

    def _pair_chance(
        self,
        first: Ints,
        second: Ints,
        first_prior: Floats,
        second_prior: Floats,
        first_rate: Floats | float,
        second_rate: Floats | float,
    ) -> Floats:
        """The chance of each task's answers, summed over its class: the first, second or other."""
        first_slip, second_slip = (rate / (self._classes - 1) for rate in (first_rate, second_rate))
        is_single, differ = second < 0, (second >= 0) & (second != first)
        second_right = np.where(is_single, 1, 1 - second_rate)
        second_wrong = np.where(is_single, 1, second_slip)
        second_prior = second_prior * differ
        if_first = first_prior * (1 - first_rate) * np.where(differ, second_wrong, second_right)
        otherwise = second_prior * second_right + (1 - first_prior - second_prior) * second_wrong
        return if_first + first_slip * otherwise

    def _likelihood(self, opinion: Opinion, label: Ints) -> Floats:
        chance = self._answer_chance(opinion.label == label, self._rate_of(opinion))
        return np.where(opinion.label >= 0, chance, 1)

    def _answer_chance(self, class_chance: Floats | Mask, rate: Floats | float) -> Floats:
        return class_chance * (1 - rate) + (1 - class_chance) * rate / (self._classes - 1)

    def _rate_of(self, opinion: Opinion) -> Floats:
        rates = np.full(len(self.rows), self.rate)
        for person, rate in self.unreliable.items():
            rates[opinion.by == person] = rate
        return rates

    def _with_hidden(self, chance: Floats, hidden: Floats | float) -> Floats:
        return (1 - hidden) * chance + hidden / self._classes

    def _softmax(self, label: Ints, steepness: float) -> Floats:
        row, column, strength = self._entries
        count = len(self.rows)
        total = self._classes + np.bincount(row, np.expm1(steepness * strength), count)
        return (
            np.exp(steepness * np.bincount(row, strength * (column == label[row]), count)) / total
        )

    @cached_property
    def _entries(self) -> tuple[Ints, Ints, Floats]:
        entries = self._strength.tocoo()
        return entries.row, entries.col, entries.data.astype(float)

    def _best_classes(self) -> Ints:
        row, column, strength = self._entries
        best, order = np.zeros(len(self.rows), int), np.argsort(strength)
        best[row[order]] = column[order]  # the last assignment to a row stays
        return best
