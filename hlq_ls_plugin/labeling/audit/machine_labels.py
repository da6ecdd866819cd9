"""The machine labels that certificates have issued, and what people did with them."""

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State, stored
from hlq_ls_plugin.labeling.audit.answers import OPEN, Answers


class MachineLabels:
    """A label stays on record after its certificate is withdrawn, since people may have seen it.

    Someone who accepts a machine label has not answered blind, so the label may still be wrong.
    It must be inside a certificate's bound, or be left out of the certificate.
    """

    def __init__(self, answers: Answers, state: State) -> None:
        self._answers = answers
        self.label = stored(state, "machine_label", len(answers), np.int32(OPEN))
        self.covered = stored(state, "covered", len(answers), np.False_)  # by the latest bound
        self.stands = bool(state.get("stands", False))
        self.withdrawal = str(state.get("withdrawal", ""))

    def state(self) -> State:
        return {
            "machine_label": self.label,
            "covered": self.covered,
            "stands": np.asarray(self.stands),
            "withdrawal": np.asarray(self.withdrawal),
        }

    def issue(self, guess: Ints, reviewed: Mask) -> None:
        """A new certificate labels every open task, and its bound also covers `reviewed`."""
        is_open = self._answers.open
        self.label[is_open] = guess[is_open]
        self.covered, self.stands, self.withdrawal = is_open | reviewed, True, ""
        self.cancel_questions()

    def cancel_questions(self) -> None:
        """Open tasks now show their machine labels, so later answers to them are not blind."""
        self._answers.first.asked[self._answers.open] = False

    def withdraw(self, reason: str) -> None:
        if self.stands and self.covered.any():
            self.withdrawal = reason
        self.stands = False

    def uncover(self, rows: Mask) -> None:
        self.covered = self.covered & ~rows

    @property
    def standing(self) -> Mask:
        """Tasks that have a machine label now. A task loses it while a person is asked."""
        return self.covered & self._answers.open & ~self._answers.first.asked & self.stands

    @property
    def covers_all(self) -> bool:
        return self.stands and bool(self.covered[self._answers.open].all())

    @property
    def has_certificate(self) -> bool:
        return self.covers_all or (self.stands and bool(self.covered.any()))

    @property
    def reviewed(self) -> Mask:
        """Covered tasks whose machine label a person has accepted or corrected."""
        return self.covered & self._has_untrusted_label

    @property
    def corrected(self) -> Mask:
        first, second = self._answers.first.current, self._answers.second.current
        return self.covered & (first >= 0) & (first != self.label) & (second != self.label)

    @property
    def lapsed(self) -> Mask:
        """Accepted machine labels that no bound covers any more."""
        accepted = self._has_untrusted_label & (self._answers.first.current == self.label)
        return accepted & ~self.covered & ~self._answers.excluded

    @property
    def counts_as_human(self) -> Mask:
        """The labels from people that a certificate counts."""
        return self._answers.labelled & ~self._answers.excluded & ~self.lapsed

    @property
    def human_labels(self) -> int:
        return int(self.counts_as_human.sum())

    @property
    def labels_now(self) -> int:
        return self.human_labels + int(self.standing.sum())

    @property
    def labels_at_end(self) -> int:
        """The labels that a certificate will count once every open task has one."""
        return self.human_labels + int(self._answers.open.sum())

    @property
    def _has_untrusted_label(self) -> Mask:
        first = self._answers.first
        return (first.current >= 0) & (first.current != first.trusted)


def too_many_corrections(corrections: int, bound: int) -> str:
    return (
        f"People corrected {corrections:,} machine labels, more than the bound of {bound:,}. "
        "Machine labels return after a new audit."
    )


def over_allowance(bound: int, allowance: int, labels: int) -> str:
    return (
        f"The audit now allows for {bound:,} wrong labels, but the promise allows only "
        f"{allowance:,} of {labels:,}. Machine labels return after more answers."
    )
