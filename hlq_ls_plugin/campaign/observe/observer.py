"""What is known about a project right now."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hlq_ls_plugin.advisers import predictions
from hlq_ls_plugin.advisers.advice import AdviceByTask
from hlq_ls_plugin.campaign.decide import MachineLabel
from hlq_ls_plugin.campaign.observe import loading, verdicts
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.earlier import earlier_labels
from hlq_ls_plugin.campaign.observe.kept_regions import RegionKeeper
from hlq_ls_plugin.campaign.observe.pace import Pace, queue_score
from hlq_ls_plugin.campaign.observe.region_labeler import RegionLabeler
from hlq_ls_plugin.campaign.observe.task_labeler import Inputs, TaskLabeler
from hlq_ls_plugin.campaign.observe.verdicts import Procedure, Verdict
from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.campaign.preflight import prepared, sampled
from hlq_ls_plugin.campaign.state.records import AskedQuestions, Samples, Sync, Waits
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.labeling import Result
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import Task


class Observer:
    """Valid for one label config and one set of options."""

    def __init__(
        self, project: Project, store: Store, config: str, options: Options, cache_dir: Path
    ) -> None:
        self.config, self.options, self._store = config, options, store
        self.samples = sampled(project, config, options, store.get(Samples))
        store.put(self.samples or Samples())
        self.form, self.media, vectoriser = prepared(
            project, config, options, cache_dir, self.samples
        )
        self.cache = TaskCache(project, store, self.form)
        self.verdicts: dict[int, Verdict] = {}
        self.pace = Pace()
        self.waits = store.get(Waits)
        self.model: TaskLabeler | None = None
        self._team: set[int | None] = set()
        self._sees_locks = False
        questions = self.form.questions
        self.agree = partial(questions.agree, iou=options.iou)
        self._regions = None
        if questions.has_regions:
            self._regions = RegionKeeper(self.cache, questions, options.advice)
        earlier = earlier_labels(project, store, self.form, options.learn_from)
        self._inputs = Inputs(self.cache, self.form, options, vectoriser, earlier)
        self.loading: loading.Loading | None = None
        is_new = store.find(AskedQuestions) is None and not store.written()
        if is_new and project.count() >= loading.MIN_TASKS:
            self.loading = loading.Loading(self.cache, vectoriser, self._model_of)

    def read(self, settings: dict[str, Any], overlap: int, now: float) -> bool:
        """Catch up with Label Studio. True if anything has changed.

        `overlap` is the team's own number of annotations per task.
        """
        sync = self._store.get(Sync)
        # Renaming a class, or changing the overlap, rewrites tasks without stamping them.
        is_outdated = (sync.config, sync.overlap or overlap) != (self.config, overlap)
        reread_from = 0 if is_outdated else sync.reread_from
        self._store.amend(Sync, config=self.config, overlap=overlap, reread_from=reread_from)
        (self.loading.read_more if self.loading else self.cache.refresh)()
        self.note_locks(now)
        tasks, changed = self.cache.tasks, self.cache.take_changed()
        present = [
            tasks[task] for task in changed | self.waits.locked_since.keys() if task in tasks
        ]
        self._team |= {
            a.author for task in present for a in task.annotations if a.source in ("person", "skip")
        }
        fresh = {task.id: self._judge(task, settings, overlap, now) for task in present}
        fresh = {task: v for task, v in fresh.items() if v != self.verdicts.get(task)}
        answered = [tasks[t] for t, v in fresh.items() if t in self.verdicts and v.state != "open"]
        self.verdicts = {t: v for t, v in (self.verdicts | fresh).items() if t in tasks}
        fresh |= self._overdue(answered, now)
        self.verdicts |= fresh
        if self.model:
            self.model.tell(fresh)
        return bool(changed or fresh or self.loading)

    def note_locks(self, now: float) -> None:
        locked, since = self.cache.project.locked(), self.waits.locked_since
        self._sees_locks = locked is not None
        self._keep(self.waits.but(locked_since={t: since.get(t, now) for t in locked or ()}))

    def is_open(self, task_id: int) -> bool:
        return self.verdicts.get(task_id, verdicts.OPEN).is_open

    def queued(self) -> dict[int, float]:
        """The open tasks in the queue, first to last, with their scores."""
        found = {
            task.id: score
            for task in self.cache.tasks.values()
            if task.predictions and (score := queue_score(task)) is not None
            if self.is_open(task.id)
        }
        return dict(sorted(found.items(), key=lambda item: item[1]))

    def human_labels(self) -> int:
        return sum(verdict.state == "labelled" for verdict in self.verdicts.values())

    def second_opinions(self) -> int:
        return sum(bool(v.second and v.second.label) for v in self.verdicts.values())

    def updated_model(self) -> TaskLabeler | None:
        """The labeler for today's tasks. None if none is ours to label, or they are loading."""
        if self.loading and self.loading.embed_more():
            return None
        self.loading, members = None, self._members()
        if self.model is None or self.model.members != members:
            self.model = None  # frees its memory first
            self.model = self._model_of(members)
        return self.model

    def stop_loading(self) -> None:
        """What is left is then read and embedded in one go."""
        if self.loading:
            self.loading.stop()
            self.loading = None

    def advice(self) -> dict[str, AdviceByTask]:
        """The other models' predictions, by the adviser's name."""
        if self._regions:  # the labeler was made with those
            return {}
        versions = predictions.chosen_versions(self.cache.prediction_counts, self.options.advice)
        tasks = self.cache.tasks.values()
        return {predictions.name_of(v): predictions.advice_of(v, tasks) for v in versions}

    def share_out(
        self, model: TaskLabeler, result: Result
    ) -> tuple[dict[int, MachineLabel], list[int]]:
        """The machine labels that may be used, and the open tasks that only people may label."""
        rows = np.flatnonzero(result.by_machine)
        ids, labels = model.ids_of(rows), result.labels[rows].tolist()
        questions, human_only = self.form.questions, set(names_in(self.options.human_only))
        barred = {label for label in set(labels) if questions.choices_in(label) & human_only}
        if questions.needs_data:
            data = self.cache.data(ids)
            offered = [questions.offers(*pair) for pair in zip(labels, data, strict=True)]
        else:
            barred |= {label for label in set(labels) if not questions.offers(label)}
            offered = [True] * len(ids)
        machine = {
            task: MachineLabel(label, confidence)
            for task, label, confidence, is_offered in zip(
                ids, labels, result.confidence[rows].tolist(), offered, strict=True
            )
            if is_offered and label not in barred and self.verdicts[task].state == "open"
        }
        others = [*model.problems, *(task for task in ids if task not in machine)]
        return machine, [task for task in others if self.is_open(task)]

    def _members(self) -> dict[int, int]:
        digests = self._regions.digests() if self._regions else self.cache.digests
        return {
            task: digests[task]
            for task, verdict in self.verdicts.items()
            if verdict.state != "other model" and task in digests
        }

    def _model_of(self, ids: Collection[int]) -> TaskLabeler | None:
        if not (members := {task: d for task, d in self._members().items() if task in ids}):
            return None
        if self._regions:
            return RegionLabeler(self._inputs, members, self.verdicts, self._regions.kept)
        return TaskLabeler(self._inputs, members, self.verdicts)

    def _judge(self, task: Task, settings: dict[str, Any], overlap: int, now: float) -> Verdict:
        is_overdue = task.id in self.waits.overdue
        # With the overlap lowered by us, a correction of a machine label is one vote.
        is_lowered = overlap != settings["maximum_annotations"]
        procedure = Procedure(
            votes=1 if is_lowered and not is_overdue else min(task.overlap, overlap),
            skips=len(self._team) if settings["skip_queue"] == "REQUEUE_FOR_OTHERS" else 1,
            second_opinions=self.options.second_opinions,
            agree=self.agree,
        )
        verdict = verdicts.verdict(task, procedure)
        if verdict.is_open and is_overdue:
            return verdicts.OVERDUE
        if verdict == verdicts.OPEN and self._is_set_aside(task, now):
            return verdicts.DRAFTED
        return verdict

    def _is_set_aside(self, task: Task, now: float) -> bool:
        """Whether the task has a draft that is not just the autosave of someone at work on it."""
        if not (task.has_draft and task.is_unlabelled):
            return False
        if queue_score(task) is not None or task.label_predictions:
            return False
        since = self.waits.locked_since.get(task.id)
        return since is None or now - since >= 60 * self.options.deadline_minutes

    def _overdue(self, answered: Collection[Task], now: float) -> dict[int, Verdict]:
        before, deadline = self.waits, 60 * self.options.deadline_minutes
        self.pace.note(answered, now)
        queued, tasks = self.queued(), self.cache.tasks
        touched = {task for task in queued if tasks[task].has_draft or tasks[task].annotations}
        held = touched | before.locked_since.keys() if self._sees_locks else queued.keys()
        self._keep(self.pace.waits(before, queued, answered, held, deadline, now))
        return dict.fromkeys(self.waits.overdue - before.overdue, verdicts.OVERDUE)

    def _keep(self, waits: Waits) -> None:
        if waits != self.waits:
            self._store.put(waits)
            self.waits = waits
