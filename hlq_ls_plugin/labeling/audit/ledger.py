"""The audit's bookkeeping. Every bound of the adaptive strategy comes from this file.

Each task has a guess and a weight. With probability at least 1 - delta, at all times,

    carried + (sum of the weights of the tasks whose guess is wrong) < ln(1 / delta).

An audit round raises the weight of each task that it passes over, and lowers the weight of
each task that it draws. Once the weights are high enough, too many wrong guesses would break
the inequality. docs/how-it-works.md has the proof.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State, stored


def draw_rate(stake: Floats, effort: Floats) -> Floats:
    """The probability of drawing a task. An `effort` of 1 is the least that the proof allows."""
    return -np.expm1(-effort * stake)


def charge(stake: Floats, effort: Floats) -> Floats:
    """What a drawn task's weight loses, so that (1 - rate) e^stake + rate e^-charge = 1."""
    return np.log(draw_rate(stake, effort) / draw_rate(stake, effort - 1))


def share_of_delta(restarts: int) -> float:
    """What a ledger may risk, after `restarts` earlier ones were abandoned. These sum to 1."""
    return 0.95 if restarts == 0 else 0.03 * 0.4 ** (restarts - 1)


@dataclass(frozen=True)
class Ledger:
    """A guess is wrong if it differs from the answer of each of `people`, who are 1 or 2."""

    guess: Ints
    weight: Floats
    carried: float = 0.0
    people: int = 1

    @classmethod
    def fresh(cls, guess: Ints, carried: float, people: int) -> "Ledger":
        """`carried` is the logarithm of the ledger's share of delta."""
        return cls(guess, np.zeros(len(guess)), carried, people)

    @classmethod
    def load(cls, n: int, state: State, name: str, people: int) -> "Ledger":
        """The ledger stored as `name`, or else a new one. New tasks join it with no weight."""
        guess = stored(state, f"{name}_guess", n, np.int32(-1))
        if f"{name}_guess" not in state:
            return cls.fresh(guess, math.log(share_of_delta(0)), people)
        weight = stored(state, f"{name}_weight", n, np.float64(0))
        return cls(guess, weight, float(state[f"{name}_carried"]), int(state[f"{name}_people"]))

    def state(self, name: str) -> State:
        return {f"{name}_{key}": np.asarray(value) for key, value in vars(self).items()}

    def with_guesses(self, rows: Ints, guesses: Ints) -> "Ledger":
        """Change guesses, in a way that cannot raise the inequality's left side.

        With one person the old and the new guess cannot both be right, so a positive weight is
        kept. With two people they can, so it is given up.
        """
        changed = rows[self.guess[rows] != guesses]
        guess, weight = self.guess.copy(), self.weight.copy()
        guess[rows] = guesses
        kept = self.weight[changed] if self.people == 1 else np.minimum(self.weight[changed], 0)
        weight[changed] = -np.maximum(kept, 0)
        return replace(self, guess=guess, weight=weight, carried=self.carried + float(kept.sum()))

    def after_round(
        self, rows: Ints, level: float, effort: Floats, coins: Floats
    ) -> tuple["Ledger", Mask, Floats]:
        """Each of `rows` is drawn, or its weight rises to `level`.

        Every weight must be below `level`, and every effort above 1. `coins` are fresh uniform
        numbers, which several ledgers may share. Returns the new ledger, which of the rows were
        drawn, and the rates that they were drawn at.
        """
        stake = level - self.weight[rows]
        rate = draw_rate(stake, effort)
        drawn = coins < rate
        weight = self.weight.copy()
        weight[rows[~drawn]] = level
        weight[rows[drawn]] -= charge(stake[drawn], effort[drawn])
        return replace(self, weight=weight), drawn, rate[drawn]

    def counted_wrong(self, evidence: Ints) -> Mask:
        """Guesses known to be wrong, and unsettled ones where that is the worse case.

        `evidence` has a row of trusted answers for each person, negative where there is none.
        """
        answers = evidence[: self.people]
        is_right = (answers == self.guess).any(axis=0)
        return ~is_right & ((answers >= 0).all(axis=0) | (self.weight < 0))

    def balance(self, evidence: Ints, among: Mask) -> float:
        """The least that `carried` and the tasks `among` add to the inequality's left side."""
        return self.carried + float(self.weight[among & self.counted_wrong(evidence)].sum())

    def max_errors(self, machine: Mask, evidence: Ints, delta: float) -> int | None:
        """The most wrong guesses among `machine` that the inequality leaves room for.

        None if it is broken however many are wrong: the answers then contradict the audit.
        """
        room = math.log(1 / delta) - self.balance(evidence, ~machine)
        totals = np.append(0, np.cumsum(np.sort(self.weight[machine])))
        fits = np.flatnonzero(totals < room)
        return int(fits[-1]) if len(fits) else None
