"""The recall promise: one more ledger for each promised class, beside the error bound's.

Its guesses and answers say only whether a task is in the class. If T tasks have the label and at
most E <= T of those guesses are wrong, at least T / (T + E) of the class has the label.
docs/how-it-works.md has the proof.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from hashlib import sha256
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State
from hlq_ls_plugin.labeling.audit.answers import OPEN, Answers
from hlq_ls_plugin.labeling.audit.certificate import Proof, RecallBound
from hlq_ls_plugin.labeling.audit.ledger import Ledger
from hlq_ls_plugin.labeling.audit.machine_labels import MachineLabels
from hlq_ls_plugin.labeling.audit.options import PromisedOption
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.sequential import Bound, SequentialAudit
from hlq_ls_plugin.labeling.classes import names_of

NO_SHARE = -math.inf  # what a ledger carries until it is given a share of delta
REVIEWED_SHARE = 0.25  # of the allowance; reviewed labels that would take more are left out


def recall_allowance(found: int, target: float) -> int:
    """The most wrong guesses with which `found` labels still prove a recall of `target`."""
    return min(math.floor(found / Fraction(str(target))) - found, found)


class RecallAudit(SequentialAudit):
    """The audit of one class. If that is not promised, it only keeps its ledger for later."""

    def __init__(
        self,
        answers: Answers,
        machine: MachineLabels,
        promise: Promise,
        state: State,
        code: int,
        label: Any,
    ) -> None:
        self.code, self.label = code, label
        super().__init__(answers, machine, promise, state)
        if not state:
            self.prove_nothing()
            self.ledger = replace(self.ledger, carried=NO_SHARE)

    @property
    def key(self) -> str:
        """Its name in a state."""
        return str(self.code)

    @property
    def target(self) -> float:
        return self._promise.recall[self.label]

    def has(self, codes: Ints) -> Mask:
        return np.asarray(codes == self.code)

    def view(self, codes: Ints) -> Ints:
        return np.where(codes >= 0, self.has(codes), codes).astype(np.int32)

    def prove_nothing(self) -> None:
        """For a certificate without this promise. With no weights, any label may be wrong."""
        empty = Ledger.fresh(self.view(self._machine.label), 0.0, self._promise.people)
        self._frozen = Bound(empty, self._machine.covered, 0)

    def restart(self) -> None:
        carried = NO_SHARE if self.level > 0 else self.ledger.carried
        self.ledger = Ledger.fresh(self.ledger.guess, carried, self._promise.people)
        self.level = 0.0

    def found(self) -> int:
        """The tasks that have the label. Those under the certificate count as it gave them."""
        machine = self._machine
        by_machine = self._with_label(machine.covered)
        return int(np.where(by_machine, self.has(machine.label), self._from_people()).sum())

    def found_at_end(self) -> int:
        """The same for the next certificate."""
        machine = self._machine
        labelled = np.where(machine.reviewed, self.has(machine.label), self._from_people())
        return int(np.where(self._answers.open, self.ledger.guess == 1, labelled).sum())

    def allowance(self) -> int:
        return recall_allowance(self.found_at_end(), self.target)

    def bound(self) -> RecallBound:
        """For the certificate that stands."""
        proof = self.proof()
        return RecallBound(self.label, self.target, self.found(), proof.max_errors, proof.evidence)

    def _from_people(self) -> Mask:
        """Where two answers differ, either may become the label, so neither is counted."""
        answers = self._answers
        first, second = self.view(answers.first.current), self.view(answers.second.current)
        is_agreed = (second < 0) | (second == first) | (not self._promise.second_opinions)
        return (first == 1) & is_agreed & self._machine.counts_as_human

    def _outgrown(self, bound: int) -> str | None:
        if bound <= recall_allowance(self.found(), self.target):
            return None
        return (
            f"The audit does not prove a recall of {self.target:g} for {self.label}. "
            "Machine labels return after more answers."
        )

    def _most_reviewed_errors(self) -> float:
        return REVIEWED_SHARE * self.allowance()


class OptionAudit(RecallAudit):
    """The audit of one option of labels with parts. Its "class" is every label that has it."""

    def __init__(
        self,
        answers: Answers,
        machine: MachineLabels,
        promise: Promise,
        state: State,
        option: PromisedOption,
    ) -> None:
        """`state` is the whole run's. Renaming can give the option's name to other classes, and
        its stored ledger is then of no use."""
        self.option, own = option, _part(state, _key_of(option))
        stored = own.get("in_class", [])
        is_same = np.array_equal(stored, option.in_class()[: len(stored)])
        super().__init__(answers, machine, promise, own if is_same else {}, OPEN, option.name)

    @property
    def key(self) -> str:
        return _key_of(self.option)

    def state(self) -> State:
        return {**super().state(), "in_class": self.option.in_class()}

    def has(self, codes: Ints) -> Mask:
        return np.append(self.option.in_class(), False)[np.maximum(codes, -1)]


class JointAudit:
    """The error bound and the recall promises, which hold together or fail together."""

    def __init__(
        self,
        answers: Answers,
        machine: MachineLabels,
        promise: Promise,
        classes: list[Any],
        options: list[PromisedOption],
        state: State,
    ) -> None:
        self._machine = machine
        self.errors = SequentialAudit(answers, machine, promise, state)
        self._classes = [
            RecallAudit(answers, machine, promise, _part(state, str(code)), code, label)
            for code, label in enumerate(classes)
            if label in promise.recall or f"recall_{code}_level" in state
        ]
        self._classes += [OptionAudit(answers, machine, promise, state, one) for one in options]
        self.recalls = [audit for audit in self._classes if audit.label in promise.recall]
        for audit in self._classes:
            audit.adopt(np.flatnonzero(audit.ledger.guess < 0), self.errors.ledger.guess)

    def state(self) -> State:
        state = dict(self.errors.state())
        for audit in self._classes:
            state |= {f"recall_{audit.key}_{key}": value for key, value in audit.state().items()}
        return state

    def adopt(self, rows: Ints, guess: Ints) -> None:
        for audit in (self.errors, *self._classes):
            audit.adopt(rows, guess)

    def recheck(self) -> None:
        for audit in (self.errors, *self.recalls):
            audit.recheck()
        if new := [audit for audit in self.recalls if audit.ledger.carried == NO_SHARE]:
            carried = self.errors.give_share() - math.log(len(new))
            for audit in new:
                audit.ledger = replace(audit.ledger, carried=carried)

    def can_certify(self) -> bool:
        return all(audit.can_certify() for audit in (self.errors, *self.recalls))

    def proof(self) -> Proof:
        return replace(self.errors.proof(), recall=tuple(audit.bound() for audit in self.recalls))

    def certify(self) -> None:
        for audit in (self.errors, *self.recalls):
            audit.freeze()
        self._machine.issue(self.errors.ledger.guess, self._machine.reviewed)
        for audit in self._classes:
            if audit not in self.recalls:
                audit.prove_nothing()


def _key_of(option: PromisedOption) -> str:
    return "option" + sha256(names_of([option.pair])[0].encode()).hexdigest()[:16]


def _part(state: State, name: str) -> Mapping[str, Any]:
    prefix = f"recall_{name}_"
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
