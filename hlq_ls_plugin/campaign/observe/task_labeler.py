"""The labeler of one project, and which task each of its rows is."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints, State
from hlq_ls_plugin.campaign.method import parts_for, recall_for
from hlq_ls_plugin.campaign.observe import question
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.state.records import AskedQuestion, AskedQuestions
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.labeling import Labeler, with_classes
from hlq_ls_plugin.labeling.audit.answers import NOBODY
from hlq_ls_plugin.progress import progress

GONE = -1
MIN_TASKS_TO_BLAME_SETUP = 20


class TaskLabeler:
    """Rows are only ever appended, so the stored draws keep their meaning.

    A task whose content is edited is a new task to the promise, and gets a new row.
    """

    def __init__(
        self,
        cache: TaskCache,
        members: Mapping[int, int],
        verdicts: Mapping[int, Verdict],
        form: Form,
        options: Options,
        vectoriser: Vectoriser,
    ) -> None:
        self.members = members  # task id: digest
        self._store, self._form = cache.store, form
        self._has_seconds = options.second_opinions
        ids = sorted(members)
        embedded = vectoriser.embed(ids, cache.data)
        self.problems = {ids[index]: reason for index, reason in embedded.problems.items()}
        if len(self.problems) == len(ids) >= MIN_TASKS_TO_BLAME_SETUP:
            raise InputError(f"No task can be embedded. Task {ids[0]}: {self.problems[ids[0]]}.")
        self.question, state = self._resumed(verdicts)
        self.is_new_question = bool(self.question.changed_at and not state)
        self.task_ids = self._rows(state)
        self.row_of = {t: row for row, t in enumerate(self.task_ids.tolist()) if t != GONE}
        # A row that has gone borrows some other task's vector; it is never asked or learnt from.
        position = np.where(
            self.task_ids == GONE,
            np.arange(len(self.task_ids)) % len(ids),
            np.searchsorted(ids, self.task_ids),
        )
        texts = vectoriser.texts(ids, cache.data)
        with progress("Building the tree"):
            self.labeler = Labeler(
                embedded.vectors[position],
                self.question.classes if form.questions.classes else None,
                **options.method,
                recall=recall_for(form.questions, options),
                parts=parts_for(form.questions),
                budget=options.budget or None,
                texts=texts and [texts[index] for index in position],
                state=state,
            )
        self.labeler.remove(np.flatnonzero(self.task_ids == GONE))
        self.older: set[int] = set(np.asarray(state.get("older_tasks", [])).tolist())
        self.tell(verdicts)

    def tell(self, verdicts: Mapping[int, Verdict]) -> None:
        """Telling a verdict again changes nothing."""
        known = {self.row_of[t]: verdict for t, verdict in verdicts.items() if t in self.row_of}
        older = [row for row, verdict in known.items() if question.is_older(verdict, self.question)]
        confirmed = (self.older & verdicts.keys()) - set(self.ids_of(older))
        self.labeler.forget([self.row_of[task] for task in confirmed if task in self.row_of])
        self.older = (self.older - confirmed | set(self.ids_of(older))) & self.row_of.keys()
        # Telling both sides of a tie marks the task as disputed for good.
        told = [(row, a) for row, v in known.items() for a in v.answers if self._is_class(a.label)]
        self.labeler.tell(
            [row for row, _ in told],
            [answer.label for _, answer in told],
            by=[answer.author or NOBODY for _, answer in told],
            blind=[answer.is_blind for _, answer in told],
        )
        settled = {row for row, verdict in known.items() if self._is_class(verdict.label)}
        self.labeler.skip([row for row, v in known.items() if not (v.is_open or row in settled)])
        self.labeler.forget([row for row, verdict in known.items() if verdict.is_open])
        self.labeler.exclude([row for row in older if row in settled])
        if self._has_seconds:
            self._tell_seconds({row: known[row] for row in settled})

    def ids_of(self, rows: Iterable[int] | Ints) -> list[int]:
        return [int(self.task_ids[row]) for row in rows]

    def save(self, verdicts: Mapping[int, Verdict]) -> None:
        digests = np.array([self.members.get(task, 0) for task in self.task_ids.tolist()], np.int64)
        rows = {"task_ids": self.task_ids, "digests": digests}
        state = self.labeler.state() | rows | {"older_tasks": np.array([*self.older], np.int64)}
        name = self._form.questions.name
        asked = question.as_saved(self.question, self._form, verdicts)
        with self._store.transaction():
            self._store.put_arrays(f"labeler {name}", state)
            earlier = self._store.get(AskedQuestions).by_control
            today = {name: asked.but(classes=list(self.labeler.classes))}
            self._store.put(AskedQuestions(by_control=earlier | today))

    def _resumed(self, verdicts: Mapping[int, Verdict]) -> tuple[AskedQuestion, State]:
        """The question, and the state of its audit. Each choice of controls has its own."""
        stored = self._store.get(AskedQuestions)
        if same := question.carried_on(stored, self._form, verdicts):
            state = self._store.arrays(f"labeler {self._form.questions.name}")
            return same, with_classes(state, same.classes)
        return question.asked_anew(stored, self._form, verdicts), {}

    def _is_class(self, label: str | None) -> bool:
        """An import can hold a label that the form would not take. It is kept, but not learnt."""
        if label is None:
            return False
        questions = self._form.questions
        return label in self.question.classes if questions.classes else questions.is_complete(label)

    def _tell_seconds(self, settled: Mapping[int, Verdict]) -> None:
        seconds = {row: verdict.second for row, verdict in settled.items() if verdict.second}
        self.labeler.tell_again(
            list(seconds),
            [a.label if self._is_class(a.label) else None for a in seconds.values()],
            blind=[answer.is_blind for answer in seconds.values()],
            by=[answer.author or NOBODY for answer in seconds.values()],
        )
        self.labeler.forget_again([row for row in settled if row not in seconds])

    def _rows(self, state: Mapping[str, Any]) -> Ints:
        usable = {t: digest for t, digest in self.members.items() if t not in self.problems}
        before = zip(state.get("task_ids", []), state.get("digests", []), strict=True)
        kept = [int(task) if usable.get(task) == digest else GONE for task, digest in before]
        return np.array(kept + sorted(usable.keys() - set(kept)) or [GONE], np.int64)
