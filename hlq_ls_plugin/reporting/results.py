"""A run's stored labels and findings, joined for the pages."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.campaign.state.phases import TAKEN_BACK
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.forms.controls import Data
from hlq_ls_plugin.reporting import previews
from hlq_ls_plugin.reporting.export import stored_form
from hlq_ls_plugin.reporting.findings import Doubt, Findings
from hlq_ls_plugin.reporting.labels import Class, Labels
from hlq_ls_plugin.reporting.outcome import AUTO, HUMAN, SOURCES, Outcome
from hlq_ls_plugin.reporting.status import Status

# Where a person's label stands among the machine's chances of error, by who gave another.
DOUBT_BY = {"learner": 1.0, "person": 0.25, "audit": 1e-6}
NOTES = {
    "learner": "It looks like {}.",
    "person": "Another person chose {}.",
    "audit": "The audit's hidden guess was {}.",
}
NOTES_WITHOUT_GUESSES = {
    "learner": "It differs from the tasks around it.",
    "audit": "The audit's hidden guess differed.",
}


@dataclass(frozen=True)
class ShownTask:
    id: int
    text: str
    image: str | None  # its address in the task, which is never put on a page
    label: str | None
    source: str  # one of SOURCES
    confidence: float
    notes: list[str]


class Results:
    """A row is a place in the outcome's arrays."""

    def __init__(self, store: Store, status: Status, outcome: Outcome, form: Form) -> None:
        self._store, self.status, self.outcome, self.form = store, status, outcome, form
        self.findings, self.labels = store.get(Findings), Labels(form.questions)

    @classmethod
    def load(cls, store: Store, status: Status) -> "Results | None":
        outcome = Outcome.load(store)
        if outcome is None or not len(outcome.task_id) or status.phase in TAKEN_BACK:
            return None
        try:
            return cls(store, status, outcome, stored_form(store))
        except InputError:  # the run has stopped on this error too, and the status says so
            return None

    @property
    def shows_guesses(self) -> bool:
        """Before its certificate no guess is shown, not even about a task that is answered."""
        return bool(self.status.promise)

    @cached_property
    def classes_of_label(self) -> list[list[Class]]:
        return [self.labels.classes_in(label) for label in self.outcome.names]

    @cached_property
    def labels_of_class(self) -> dict[Class, list[int]]:
        """Those that the form lists come first, in its order."""
        found: dict[Class, list[int]] = {listed: [] for listed in self.labels.listed()}
        for code, classes in enumerate(self.classes_of_label):
            for each in classes:
                found.setdefault(each, []).append(code)
        return found

    @cached_property
    def doubts(self) -> dict[int, list[Doubt]]:
        """By row."""
        suspects = self.findings.suspects
        doubts = [Doubt(task=s.task, other=s.suggested, by="learner") for s in suspects]
        doubts += self.findings.doubts
        rows = self._nearest_rows([doubt.task for doubt in doubts])
        found: dict[int, list[Doubt]] = defaultdict(list)
        for row, doubt in zip(rows.tolist(), doubts, strict=True):
            is_current = self.outcome.task_id[row] == doubt.task and self.is_human[row]
            if is_current and (doubt.by == "audit" or doubt.other != self.label_at(row)):
                found[row].append(doubt)
        return dict(found)

    @cached_property
    def is_human(self) -> Mask:
        return self.outcome.source == HUMAN

    @cached_property
    def is_machine(self) -> Mask:
        return self.outcome.source == AUTO

    def label_at(self, row: int) -> str | None:
        return self.outcome.names[code] if (code := self.outcome.label[row]) >= 0 else None

    def rows_of(self, task_ids: Collection[int]) -> Ints:
        return np.flatnonzero(np.isin(self.outcome.task_id, list(task_ids)))

    def doubted(self, *by: str) -> Ints:
        rows = [row for row, doubts in self.doubts.items() if any(d.by in by for d in doubts)]
        return np.array(rows, np.intp)

    def doubtful_first(self, rows: Ints) -> Ints:
        return rows[np.argsort(-self._doubt[rows], kind="stable")]

    def shown(self, rows: Iterable[int]) -> list[ShownTask]:
        row_of = {int(self.outcome.task_id[row]): int(row) for row in rows}
        return [self._shown(row_of[t["id"]], t["data"]) for t in self._store.tasks(row_of)]

    @cached_property
    def _doubt(self) -> Floats:
        doubt = np.where(self.is_human, 0.0, -1.0)
        doubt[self.is_machine] = 1 - np.nan_to_num(self.outcome.confidence[self.is_machine])
        for row, doubts in self.doubts.items():
            doubt[row] = max(DOUBT_BY[each.by] for each in doubts)
        return doubt

    def _nearest_rows(self, task_ids: list[int]) -> Ints:
        ids = self.outcome.task_id
        return np.minimum(np.searchsorted(ids, task_ids), len(ids) - 1)

    def _shown(self, row: int, data: Data) -> ShownTask:
        label = self.label_at(row)
        return ShownTask(
            id=int(self.outcome.task_id[row]),
            text=previews.text_in(self.form, data),
            image=previews.image_in(self.form, data),
            label=None if label is None else self.labels.text(label, data),
            source=SOURCES[self.outcome.source[row]],
            confidence=float(self.outcome.confidence[row]),
            notes=[self._note(doubt, data) for doubt in self.doubts.get(row, [])],
        )

    def _note(self, doubt: Doubt, data: Data) -> str:
        if doubt.other is None or not (self.shows_guesses or doubt.by == "person"):
            return NOTES_WITHOUT_GUESSES[doubt.by]
        return NOTES[doubt.by].format(self.labels.text(doubt.other, data))
