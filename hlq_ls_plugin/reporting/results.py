"""A run's stored labels and findings, joined for the pages."""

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

    def classes_of(self, code: int) -> list[Class]:
        return self.labels.classes_in(self.outcome.names[code])

    @cached_property
    def labels_of_class(self) -> dict[Class, list[int]]:
        """Those that the form lists come first, in its order."""
        found: dict[Class, list[int]] = {listed: [] for listed in self.labels.listed()}
        for code in range(0 if self.form.questions.has_regions else len(self.outcome.names)):
            for each in self.classes_of(code):
                found.setdefault(each, []).append(code)
        return found

    @cached_property
    def doubts(self) -> list[tuple[int, Doubt]]:
        """Each with its row. The findings can be older than the labels, so some have lapsed."""
        doubts = [Doubt(s.task, s.suggested, "learner") for s in self.findings.suspects]
        doubts += self.findings.doubts
        outcome, tasks = self.outcome, [doubt.task for doubt in doubts]
        rows = np.minimum(np.searchsorted(outcome.task_id, tasks), len(outcome.task_id) - 1)
        stands = (outcome.task_id[rows] == tasks) & self.is_human[rows]
        columns = (rows.tolist(), outcome.label[rows].tolist(), stands.tolist(), doubts)
        return [
            (row, doubt)
            for row, code, is_standing, doubt in zip(*columns, strict=True)
            if is_standing and (doubt.by == "audit" or doubt.other != outcome.names[code])
        ]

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
        return np.unique([row for row, doubt in self.doubts if doubt.by in by]).astype(np.intp)

    def doubtful_first(self, rows: Ints) -> Ints:
        return rows[np.argsort(-self._doubt[rows], kind="stable")]

    def shown(self, rows: Iterable[int]) -> list[ShownTask]:
        row_of = {int(self.outcome.task_id[row]): int(row) for row in rows}
        return [self._shown(row_of[t["id"]], t["data"]) for t in self._store.tasks(row_of)]

    @cached_property
    def _doubt(self) -> Floats:
        doubt = np.where(self.is_human, 0.0, -1.0)
        doubt[self.is_machine] = 1 - np.nan_to_num(self.outcome.confidence[self.is_machine])
        for by, chance in sorted(DOUBT_BY.items(), key=lambda item: item[1]):
            doubt[self.doubted(by)] = chance
        return doubt

    @cached_property
    def _doubted_rows(self) -> Ints:
        return np.array([row for row, _ in self.doubts], np.intp)

    def _shown(self, row: int, data: Data) -> ShownTask:
        label = self.label_at(row)
        doubts = [self.doubts[i][1] for i in np.flatnonzero(self._doubted_rows == row)]
        return ShownTask(
            id=int(self.outcome.task_id[row]),
            text=previews.text_in(self.form, data),
            image=previews.image_in(self.form, data),
            label=None if label is None else self.labels.text(label, data),
            source=SOURCES[self.outcome.source[row]],
            confidence=float(self.outcome.confidence[row]),
            notes=[self._note(doubt, data) for doubt in doubts],
        )

    def _note(self, doubt: Doubt, data: Data) -> str:
        if doubt.other is None or not (self.shows_guesses or doubt.by == "person"):
            return NOTES_WITHOUT_GUESSES[doubt.by]
        return NOTES[doubt.by].format(self.labels.text(doubt.other, data))
