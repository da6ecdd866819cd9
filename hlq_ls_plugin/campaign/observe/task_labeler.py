"""The labeler of one project, and which task each of its rows is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlq_ls_plugin.advisers.advice import NO_ADVICE, AdviceByTask
from hlq_ls_plugin.arrays import Ints, State
from hlq_ls_plugin.campaign.method import parts_for, recall_for
from hlq_ls_plugin.campaign.observe import question
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.earlier import EarlierLabels
from hlq_ls_plugin.campaign.observe.second_vectors import SecondVectors
from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.state.records import AskedQuestion, AskedQuestions
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.labeling import Labeler, Result, with_classes
from hlq_ls_plugin.labeling.audit.answers import NOBODY
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio.tasks import Annotation

GONE = -1
MIN_TASKS_TO_BLAME_SETUP = 20


@dataclass(frozen=True)
class Inputs:
    """What every labeler of a project is made from."""

    cache: TaskCache
    form: Form
    options: Options
    vectoriser: Vectoriser
    earlier: EarlierLabels

    def data(self, ids: Sequence[int]) -> Iterator[dict[str, Any]]:
        """Of this project's tasks, and of the earlier project's."""
        earlier = self.earlier.by_task
        own = self.cache.data([task for task in ids if task not in earlier])
        return (earlier[task][0] if task in earlier else next(own) for task in ids)


class TaskLabeler:
    """Rows are only ever appended, so the stored draws keep their meaning.

    A task whose content is edited is a new task to the promise, and gets a new row.
    """

    def __init__(
        self, inputs: Inputs, members: Mapping[int, int], verdicts: Mapping[int, Verdict]
    ) -> None:
        self.members = members  # task id: digest
        self._store, self._form, self._options = inputs.cache.store, inputs.form, inputs.options
        earlier = inputs.earlier.by_task
        ids = sorted([*members, *earlier])
        embedded = inputs.vectoriser.embed(ids, inputs.data)
        problems = {ids[index]: reason for index, reason in embedded.problems.items()}
        self.problems = {task: reason for task, reason in problems.items() if task in members}
        if len(self.problems) == len(members) >= MIN_TASKS_TO_BLAME_SETUP:
            task = min(members)
            raise InputError(f"No task can be embedded. Task {task}: {problems[task]}.")
        self.question, state = self._resumed(verdicts)
        self.is_new_question = bool(self.question.changed_at and not state)
        lessons = {task: label for task, (_, label) in earlier.items() if task not in problems}
        self.task_ids = self._rows(state, least_gone=len(lessons))
        self.row_of = {t: row for row, t in enumerate(self.task_ids.tolist()) if t != GONE}
        # A row that has gone is never asked. It holds an earlier project's task, or any vector.
        gone, position = np.flatnonzero(self.task_ids == GONE), np.searchsorted(ids, self.task_ids)
        position[gone] = gone % len(ids)
        position[gone[: len(lessons)]] = np.searchsorted(ids, list(lessons))
        texts = inputs.vectoriser.texts(ids, inputs.data)
        texts = texts and [texts[index] for index in position]
        with progress("Building the tree"):
            self.labeler = Labeler(
                embedded.vectors[position],
                **self._about_labels(state),
                **self._options.method,
                budget=self._options.budget or None,
                texts=texts,
                state=state,
            )
        self.text_model, self.second_vectors = inputs.vectoriser.text_model, None
        is_learnt = self._options.strategy == "adaptive" and not self._form.questions.has_regions
        if texts and self.text_model.is_default and is_learnt:
            cache_dir = inputs.vectoriser.cache_dir
            self.second_vectors = SecondVectors(self.labeler, texts, self._store, cache_dir)
        self.labeler.remove(gone)
        self.labeler.teach(gone[: len(lessons)], list(lessons.values()))
        self.older: set[int] = set(np.asarray(state.get("older_tasks", [])).tolist())
        self._advice: dict[str, AdviceByTask] = {}
        self.tell(verdicts)

    def tell(self, verdicts: Mapping[int, Verdict]) -> None:
        """Telling a verdict again changes nothing."""
        known = {self.row_of[t]: verdict for t, verdict in verdicts.items() if t in self.row_of}
        older = [row for row, verdict in known.items() if question.is_older(verdict, self.question)]
        confirmed = (self.older & verdicts.keys()) - set(self.ids_of(older))
        self.labeler.forget([self.row_of[task] for task in confirmed if task in self.row_of])
        self.older = (self.older - confirmed | set(self.ids_of(older))) & self.row_of.keys()
        # Telling both sides of a tie marks the task as disputed for good.
        answers = ((row, a, self._class_at(row, a)) for row, v in known.items() for a in v.answers)
        told = [(row, answer, name) for row, answer, name in answers if name is not None]
        self.labeler.tell(
            [row for row, _, _ in told],
            [name for _, _, name in told],
            by=[answer.author or NOBODY for _, answer, _ in told],
            blind=[answer.is_blind for _, answer, _ in told],
        )
        settled = {row for row, _, _ in told if known[row].state == "labelled"}
        self.labeler.skip([row for row, v in known.items() if not (v.is_open or row in settled)])
        self.labeler.forget([row for row, verdict in known.items() if verdict.is_open])
        self.labeler.exclude([row for row in older if row in settled])
        if self._options.second_opinions:
            self._tell_seconds({row: known[row] for row in settled})

    def advise(self, by_adviser: Mapping[str, AdviceByTask]) -> None:
        """Pass on what has changed since the last call."""
        for name in {**by_adviser, **self._advice}:
            now, before = by_adviser.get(name, {}), self._advice.get(name, {})
            news = dict.fromkeys(before.keys() - now.keys(), NO_ADVICE)
            news |= {task: advice for task, advice in now.items() if before.get(task) != advice}
            if rows := {self.row_of[t]: advice for t, advice in news.items() if t in self.row_of}:
                labels, scores = zip(*rows.values(), strict=True)
                self.labeler.advise(list(rows), labels, scores, adviser=name)
        self._advice = dict(by_adviser)

    def about_models(self) -> dict[str, str]:
        """Notices for the team's lead, by kind."""
        language = {"language": self.text_model.notice} if self.text_model.notice else {}
        return language | (self.second_vectors.notices if self.second_vectors else {})

    def result(self, verdicts: Mapping[int, Verdict]) -> Result:
        """With labels as the form has them."""
        return self.labeler.result()

    def ids_of(self, rows: Iterable[int] | Ints) -> list[int]:
        return [int(self.task_ids[row]) for row in rows]

    def save(self, verdicts: Mapping[int, Verdict]) -> None:
        state = {**self.labeler.state(), **self._own_state()}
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

    def _about_labels(self, state: State) -> dict[str, Any]:
        """The labeler's arguments that say what a label is."""
        questions = self._form.questions
        return {
            "classes": self.question.classes if questions.classes else None,
            "recall": recall_for(questions, self._options),
            "parts": parts_for(questions),
        }

    def _own_state(self) -> State:
        digests = np.array([self.members.get(task, 0) for task in self.task_ids.tolist()], np.int64)
        older = np.array([*self.older], np.int64)
        return {"task_ids": self.task_ids, "digests": digests, "older_tasks": older}

    def _class_at(self, row: int, answer: Annotation) -> str | None:
        return self._class_of(int(self.task_ids[row]), answer.label)

    def _class_of(self, task: int, label: str | None) -> str | None:
        """An import can hold a label that the form would not take. It is kept, but not learnt."""
        questions = self._form.questions
        if questions.classes:
            return label if label in self.question.classes else None
        return label if label is not None and questions.is_complete(label) else None

    def _tell_seconds(self, settled: Mapping[int, Verdict]) -> None:
        seconds = {row: verdict.second for row, verdict in settled.items() if verdict.second}
        self.labeler.tell_again(
            list(seconds),
            [self._class_at(row, answer) for row, answer in seconds.items()],
            blind=[answer.is_blind for answer in seconds.values()],
            by=[answer.author or NOBODY for answer in seconds.values()],
        )
        self.labeler.forget_again([row for row in settled if row not in seconds])

    def _rows(self, state: Mapping[str, Any], least_gone: int) -> Ints:
        usable = {t: digest for t, digest in self.members.items() if t not in self.problems}
        before = zip(state.get("task_ids", []), state.get("digests", []), strict=True)
        kept = [int(task) if usable.get(task) == digest else GONE for task, digest in before]
        rows = kept + sorted(usable.keys() - set(kept)) + [GONE] * (least_gone - kept.count(GONE))
        return np.array(rows or [GONE], np.int64)
