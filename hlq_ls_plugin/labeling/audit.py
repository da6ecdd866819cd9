"""The adaptive strategy's audit: its draws, and the certificate that they support."""

import math
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State, padded
from hlq_ls_plugin.labeling.answers import OPEN, Answers
from hlq_ls_plugin.labeling.ledger import Ledger, share_of_delta
from hlq_ls_plugin.labeling.promise import Promise
from hlq_ls_plugin.labeling.strategy import Draws, Proof

NO_DRAWS = Draws(np.empty(0, np.intp), np.empty(0, np.int32), np.empty(0), np.empty(0))


class Audit:
    """Keeps the live ledger, and a frozen copy for the labels that are certified.

    The copy lets those labels stand while the audit goes on for tasks that were added later.
    """

    def __init__(self, answers: Answers, promise: Promise, state: State) -> None:
        n = len(answers.current)
        self._answers, self._promise = answers, promise
        self._ledger = Ledger.load(n, state, "live")
        self._frozen = Ledger.load(n, state, "frozen")
        self._certified: Mask = padded(state.get("certified", np.empty(0, bool)), n, False)
        self._restarts = int(state.get("restarts", 0))
        self.level = float(state.get("level", 0))
        self.draws = Draws(*(state.get(f"draw_{k}", none) for k, none in vars(NO_DRAWS).items()))

    def state(self) -> State:
        return {
            **self._ledger.state("live"),
            **self._frozen.state("frozen"),
            **{f"draw_{key}": value for key, value in vars(self.draws).items()},
            "certified": self._certified,
            "restarts": np.asarray(self._restarts),
            "level": np.asarray(self.level),
        }

    def adopt(self, rows: Ints, guess: Ints) -> None:
        self._ledger = self._ledger.with_guesses(rows, guess[rows])

    def is_level(self, among: Mask) -> bool:
        """Whether the last round covered the present guess of every task `among`."""
        return bool((self._ledger.weight[among] >= self.level).all())

    def draw(self, rows: Ints, stake: float, effort: Floats, rng: np.random.Generator) -> Ints:
        """Raise the level by `stake`, and return those of `rows` that people must check."""
        self.level += stake
        before = self._ledger
        self._ledger, drawn, rate = before.after_round(rows, self.level, effort, rng)
        rows = rows[drawn]
        new = (rows, before.guess[rows], rate, self.level - before.weight[rows])
        self.draws = Draws(*map(np.append, vars(self.draws).values(), new))
        return rows

    def shortfall(self, allowance: int, waiting: Ints, error: Floats) -> float:
        """The evidence expected to be missing once the `waiting` tasks are answered."""
        ledger, is_open = self._ledger, self._answers.open
        # Waiting tasks add their weight if wrong. Open ones below the level must catch up,
        # at a charge of about the gap if wrong.
        gap = np.where(is_open, ledger.weight - self.level, 0)
        gap[waiting] = ledger.weight[waiting]
        expected = ledger.balance(self._answers.evidence, ~is_open) + float(gap @ error)
        return math.log(1 / self._promise.delta) - expected - self.level * (allowance + 1)

    def shortfall_after_restart(self) -> float:
        return -math.log(self._promise.delta * share_of_delta(self._restarts + 1))

    def restart(self) -> None:
        """Give up a ledger that errors have sunk, for a new one with a smaller share of delta."""
        self._restarts += 1
        self._ledger, self.level = Ledger.fresh(self._ledger.guess, self._restarts), 0.0

    def provable_errors(self) -> int:
        return self._max_errors(self._ledger, self._answers.open)

    def can_certify(self) -> bool:
        has_guesses = (self._ledger.guess[self._answers.open] >= 0).all()
        return bool(has_guesses) and self.provable_errors() <= self._allowance()

    def certify(self) -> None:
        self._frozen, self._certified = self._ledger, self._answers.open

    def recheck(self) -> None:
        """Drop the certificate if a correction, a deletion or a lower epsilon has broken it."""
        if self._max_errors(self._frozen, self._certified) > self._allowance():
            self._certified = np.zeros_like(self._certified)

    def covers_all(self) -> bool:
        return bool(self._certified[self._answers.open].all())

    def proof(self) -> Proof | None:
        if not self._certified.any() and not self.covers_all():
            return None
        label = np.where(self._certified & self._answers.open, self._frozen.guess, OPEN)
        return Proof(label, self._max_errors(self._frozen, self._certified), self._evidence())

    def _allowance(self) -> int:
        return self._promise.allowance(self._answers.tasks)

    def _max_errors(self, ledger: Ledger, machine: Mask) -> int:
        return ledger.max_errors(machine, self._answers.evidence, self._promise.delta)

    def _evidence(self) -> dict[str, Any]:
        ledger, evidence = self._frozen, self._answers.evidence
        wrong = np.flatnonzero(
            ~self._certified & ledger.counted_wrong(evidence) & (ledger.weight != 0)
        )
        weights, counts = np.unique(ledger.weight[self._certified], return_counts=True)
        draws = self.draws
        return {
            "carried": ledger.carried,
            "counted_wrong": _records(row=wrong, weight=ledger.weight[wrong]),
            "machine_weights": _records(weight=weights, tasks=counts),
            "draws": _records(
                row=draws.row,
                stake=draws.stake,
                rate=draws.rate,
                wrong=evidence[draws.row] != draws.guess,
            ),
        }


def _records(**columns: Any) -> list[dict[str, Any]]:
    lists = [column.tolist() for column in columns.values()]
    return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]
