"""The adaptive strategy's audit: rounds of draws, and the certificate that they support."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State, stored
from hlq_ls_plugin.labeling.audit.answers import Answers
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.ledger import Ledger, share_of_delta
from hlq_ls_plugin.labeling.audit.machine_labels import (
    MachineLabels,
    over_allowance,
    too_many_corrections,
)
from hlq_ls_plugin.labeling.audit.promise import Promise

NO_DRAWS = Draws(np.empty(0, np.intp), np.empty(0, np.int32), np.empty(0), np.empty(0))
KEPT_SHARE = 0.1  # of the error bound's delta; recall takes more draws, so it gets the rest
NO_ROOM = "The answers contradict the audit. Machine labels return after a new audit."
STRICTER_PROMISE = (
    "The certificate rested on second opinions, which are now switched off. "
    "Machine labels return after a new audit."
)


@dataclass(frozen=True)
class Bound:
    """A ledger bounds the errors among `rows`. Other covered tasks have `reviewed_errors`."""

    ledger: Ledger
    rows: Mask
    reviewed_errors: int


class SequentialAudit:
    """Keeps the live ledger, and a frozen copy for the labels that are certified.

    The copy lets those labels stand while the audit goes on for tasks that were added later.
    """

    def __init__(
        self, answers: Answers, machine: MachineLabels, promise: Promise, state: State
    ) -> None:
        n = len(answers)
        self._answers, self._machine, self._promise = answers, machine, promise
        self.ledger = Ledger.load(n, state, "live", promise.people)
        self.level = float(state.get("level", 0))  # the weight that rounds have raised tasks to
        self.restarts = int(state.get("restarts", 0))
        self.draws = Draws(*(state.get(f"draw_{k}", none) for k, none in vars(NO_DRAWS).items()))
        self._frozen = Bound(
            Ledger.load(n, state, "frozen", promise.people),
            stored(state, "frozen_rows", n, np.False_),
            int(state.get("reviewed_errors", 0)),
        )
        if self.ledger.people != promise.people:
            self.restart()
        if self._frozen.ledger.people > promise.people:
            self._discard_certificate(STRICTER_PROMISE)

    def state(self) -> State:
        return {
            **self.ledger.state("live"),
            **self._frozen.ledger.state("frozen"),
            **{f"draw_{key}": value for key, value in vars(self.draws).items()},
            "frozen_rows": self._frozen.rows,
            "reviewed_errors": np.asarray(self._frozen.reviewed_errors),
            "restarts": np.asarray(self.restarts),
            "level": np.asarray(self.level),
        }

    def view(self, codes: Ints) -> Ints:
        """Guesses or answers, as this audit's ledger compares them."""
        return codes

    def evidence(self) -> Ints:
        return self.view(self._answers.evidence())

    def adopt(self, rows: Ints, guess: Ints) -> None:
        self.ledger = self.ledger.with_guesses(rows, self.view(guess[rows]))

    def draw(self, rows: Ints, stake: float, effort: Floats, coins: Floats) -> Ints:
        """Raise the level by `stake`, and return those of `rows` that people must check."""
        self.level += stake
        before = self.ledger
        self.ledger, drawn, rate = before.after_round(rows, self.level, effort, coins)
        rows = rows[drawn]
        new = (rows, before.guess[rows], rate, self.level - before.weight[rows])
        columns: list[Any] = list(map(np.append, vars(self.draws).values(), new))
        self.draws = Draws(*columns)
        return rows

    def restart(self) -> None:
        """Give up the ledger for a new one. That has a smaller share of delta, if any was used."""
        carried = self._next_share() if self.level > 0 else self.ledger.carried
        self.ledger = Ledger.fresh(self.ledger.guess, carried, self._promise.people)
        self.level = 0.0

    def give_share(self) -> float:
        """Part with some of delta for new ledgers. Returns what they may carry, all together."""
        least = min(self.ledger.balance(self.evidence(), np.ones(len(self._answers), bool)), 0)
        self.ledger = replace(self.ledger, carried=self.ledger.carried + math.log(KEPT_SHARE))
        return float(np.logaddexp(least + math.log(1 - KEPT_SHARE), self._next_share()))

    def recheck(self) -> None:
        """Withdraw a certificate that the answers contradict, or that the promise has outgrown."""
        machine, bound = self._machine, self._max_errors(self._frozen)
        differs = self.view(self._answers.first.current) != self.view(machine.label)
        corrections = int((machine.corrected & differs).sum())
        if bound is None or corrections > bound:
            reason = NO_ROOM if bound is None else too_many_corrections(corrections, bound)
            self._discard_certificate(reason)
            self.restart()
        elif outgrown := self._outgrown(bound):
            machine.withdraw(outgrown)
        if not machine.stands and self.reviewed_errors() > self._most_reviewed_errors():
            self._discard_certificate(machine.withdrawal)
        if self._max_errors(Bound(self.ledger, self._answers.open, 0)) is None:
            self.restart()

    def is_level(self, among: Mask) -> bool:
        """Whether the last round covered the present guess of every task `among`."""
        return bool((self.ledger.weight[among] >= self.level).all())

    def reviewed_errors(self) -> int:
        """The most errors among reviewed machine labels, by the certificate that covered them."""
        reviewed = int(self._machine.reviewed.sum())
        return reviewed and min(reviewed, self._max_errors(self._frozen) or 0)

    def provable_errors(self) -> int:
        return self._best_bound()[0]

    def can_certify(self) -> bool:
        has_guesses = (self.ledger.guess[self._answers.open] >= 0).all()
        return bool(has_guesses) and self.provable_errors() <= self.allowance()

    def freeze(self) -> None:
        """Keep the present bound, for the certificate that is about to be issued."""
        self._frozen = self._best_bound()[1]

    def labels_to_spare(self) -> int:
        """How many labels the standing certificate can lose before its allowance is too small."""
        needed = self._promise.labels_to_allow(self._max_errors(self._frozen) or 0)
        return self._machine.labels_now - needed

    def proof(self) -> Proof:
        """For the certificate that stands."""
        bound = self._max_errors(self._frozen)
        assert bound is not None, "recheck() withdraws a certificate that has no bound"
        return Proof(bound, self._evidence())

    def allowance(self) -> int:
        """The errors that the next certificate may have."""
        return self._promise.allowance(self._machine.labels_at_end)

    def spare_allowance(self) -> int:
        """The part of it that reviewed machine labels leave for the open tasks."""
        return max(self.allowance() - self.reviewed_errors(), 0)

    def _outgrown(self, bound: int) -> str | None:
        """Why the standing certificate's bound is too high for the promise, if it is."""
        labels = self._machine.labels_now
        allowance = self._promise.allowance(labels)
        return over_allowance(bound, allowance, labels) if bound > allowance else None

    def _most_reviewed_errors(self) -> float:
        return self.allowance()

    def _next_share(self) -> float:
        self.restarts += 1
        return math.log(share_of_delta(self.restarts))

    def _best_bound(self) -> tuple[int, Bound]:
        """The tightest bound on the open tasks and the reviewed machine labels together."""
        is_open, reviewed = self._answers.open, self._machine.reviewed
        bounds = [Bound(self.ledger, is_open, self.reviewed_errors())]
        if reviewed.any():
            in_ledger = reviewed & (self.ledger.guess == self.view(self._machine.label))
            bounds.append(Bound(self.ledger, is_open | in_ledger, (reviewed & ~in_ledger).sum()))
        found = [(errors, b) for b in bounds if (errors := self._max_errors(b)) is not None]
        return min(found, key=lambda pair: pair[0])

    def _max_errors(self, bound: Bound) -> int | None:
        evidence, delta = self.evidence(), self._promise.delta
        errors = bound.ledger.max_errors(self._with_label(bound.rows), evidence, delta)
        return None if errors is None else errors + int(bound.reviewed_errors)

    def _with_label(self, rows: Mask) -> Mask:
        return rows & (self._answers.open | self._answers.labelled)

    def _discard_certificate(self, reason: str) -> None:
        """Withdraw the certificate, and give up its bound on the labels that people accepted."""
        self._machine.withdraw(reason)
        self._machine.uncover(self._machine.covered)
        empty = Ledger.fresh(self.ledger.guess, 0.0, self._promise.people)
        self._frozen = Bound(empty, self._machine.covered, 0)

    def _evidence(self) -> dict[str, Any]:
        ledger, rows = self._frozen.ledger, self._with_label(self._frozen.rows)
        evidence, draws = self.evidence(), self.draws
        wrong = np.flatnonzero(~rows & ledger.counted_wrong(evidence) & (ledger.weight != 0))
        weights, counts = np.unique(ledger.weight[rows], return_counts=True)
        agrees = evidence[: ledger.people, draws.row] == draws.guess
        return {
            "carried": ledger.carried,
            "counted_wrong": _records(row=wrong, weight=ledger.weight[wrong]),
            "machine_weights": _records(weight=weights, tasks=counts),
            "reviewed_errors": int(self._frozen.reviewed_errors),
            "draws": _records(
                row=draws.row,
                stake=draws.stake,
                rate=draws.rate,
                first_agrees=agrees[0],
                wrong=~agrees.any(axis=0),
            ),
        }


def _records(**columns: Any) -> list[dict[str, Any]]:
    lists = [column.tolist() for column in columns.values()]
    return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]
