"""The labeler of one project, and which task each of its rows is."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.people import Verdict
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.controls import Control
from hlq_ls_plugin.labeling import Labeler
from hlq_ls_plugin.progress import progress

GONE = -1
MIN_TASKS_TO_BLAME_SETUP = 20


class Roster:
    """Rows are only ever appended, so the stored draws keep their meaning.

    A task whose content is edited is a new task to the promise, and gets a new row.
    """

    def __init__(
        self,
        mirror: Mirror,
        members: Mapping[int, int],
        control: Control,
        options: Options,
        vectoriser: Vectoriser,
    ) -> None:
        self.members = members  # task id: digest
        self._store, self._control = mirror.store, control
        ids = sorted(members)
        embedded = vectoriser.embed(ids, mirror.data)
        self.problems = {ids[index]: reason for index, reason in embedded.problems.items()}
        if len(self.problems) == len(ids) >= MIN_TASKS_TO_BLAME_SETUP:
            raise InputError(f"No task can be embedded. Task {ids[0]}: {self.problems[ids[0]]}.")
        classes, carries_on = _classes(self._store.note("classes"), control)
        state = self._store.arrays("labeler") if carries_on else {}
        self.task_ids = self._rows(state)
        self.row_of = {t: row for row, t in enumerate(self.task_ids.tolist()) if t != GONE}
        # A row that has gone borrows some other task's vector; it is never asked or learnt from.
        position = np.where(
            self.task_ids == GONE,
            np.arange(len(self.task_ids)) % len(ids),
            np.searchsorted(ids, self.task_ids),
        )
        texts = vectoriser.texts(ids, mirror.data)
        with progress("Building the tree"):
            self.labeler = Labeler(
                embedded.vectors[position],
                classes or None,
                **options.method,
                budget=options.budget or None,
                texts=texts and [texts[index] for index in position],
                state=state,
            )
        self.labeler.remove(np.flatnonzero(self.task_ids == GONE))

    def tell(self, verdicts: Mapping[int, Verdict]) -> None:
        known = {self.row_of[t]: verdict for t, verdict in verdicts.items() if t in self.row_of}
        # Telling both sides of a tie marks the task as disputed for good.
        told = [(row, label) for row, verdict in known.items() for label in verdict.labels]
        self.labeler.add_classes(label for _, label in told)
        self.labeler.tell([row for row, _ in told], [label for _, label in told])
        self.labeler.skip([row for row, verdict in known.items() if verdict.state == "unresolved"])
        self.labeler.forget([row for row, verdict in known.items() if verdict.is_open])

    def ids_of(self, rows: Iterable[int] | Ints) -> list[int]:
        return [int(self.task_ids[row]) for row in rows]

    def save(self) -> None:
        digests = np.array([self.members.get(task, 0) for task in self.task_ids.tolist()], np.int64)
        state = {**self.labeler.state(), "task_ids": self.task_ids, "digests": digests}
        control = self._control
        classes = {"control": control.name, "listed": control.classes, "all": self.labeler.classes}
        self._store.save({"labeler": state}, classes=classes)

    def _rows(self, state: Mapping[str, Any]) -> Ints:
        usable = {t: digest for t, digest in self.members.items() if t not in self.problems}
        before = zip(state.get("task_ids", []), state.get("digests", []), strict=True)
        kept = [int(task) if usable.get(task) == digest else GONE for task, digest in before]
        return np.array(kept + sorted(usable.keys() - set(kept)) or [GONE], np.int64)


def _classes(stored: dict[str, Any] | None, control: Control) -> tuple[list[str], bool]:
    """The labeler's classes, and whether the audit so far still speaks about them.

    It does not once a class is added: the people who answered it lacked that choice.
    """
    listed = control.classes or []
    if stored is None or stored["control"] != control.name:
        return listed, False
    before = stored["listed"] or []
    added = [name for name in listed if name not in before]
    dropped = [name for name in before if name not in listed]
    is_renaming = (
        len(added) == len(dropped) == 1
        and before.index(dropped[0]) == listed.index(added[0])
        and added[0] not in stored["all"]
    )
    if is_renaming:
        return [added[0] if name == dropped[0] else name for name in stored["all"]], True
    return (listed, False) if added else (stored["all"], True)
