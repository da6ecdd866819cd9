"""What is known about a project right now. Nothing here writes to Label Studio."""

from pathlib import Path
from typing import Any

import numpy as np

from hlq_ls_plugin.campaign import people
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.campaign.people import Verdict
from hlq_ls_plugin.campaign.queue import Queue
from hlq_ls_plugin.campaign.roster import Roster
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.campaign.writeback import MachineLabel
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.labeling import Result
from hlq_ls_plugin.studio.media import Media
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import Task

OVERDUE = Verdict("unresolved", reason="not answered in time")


class Standing:
    """Valid for one label config and one set of options."""

    def __init__(
        self, project: Project, store: Store, config: str, options: Options, cache_dir: Path
    ) -> None:
        self.config, self.options, self._store = config, options, store
        self.form = parse_form(config, options.control)
        self._human_only = set(names_in(options.human_only))
        control = self.form.control
        if control.options and (unknown := self._human_only - set(control.options)):
            raise InputError(f"--human-only names {min(unknown)!r}, which is not a class here.")
        self.media = Media(project.studio, names_in(options.allow_hosts))
        self._vectoriser = Vectoriser(self.form, options, self.media, cache_dir)
        self.mirror = Mirror(project, store, self.form)
        self.verdicts: dict[int, Verdict] = {}
        self.queue = Queue(self.mirror, self.is_open)
        self.roster: Roster | None = None
        self._overdue = set(store.note("overdue", []))
        self._team: set[int | None] = set()

    def is_open(self, task_id: int) -> bool:
        return self.verdicts.get(task_id, people.OPEN).is_open

    def read(self, settings: dict[str, Any], own_overlap: int) -> bool:
        """Catch up with Label Studio. True if anything has changed."""
        # Renaming a class rewrites annotations without stamping their tasks.
        self.mirror.refresh(everything=self._store.note("config") != self.config)
        self._store.save(config=self.config)
        first_look, changed = not self.verdicts, self.mirror.take_changed()
        tasks = self.mirror.tasks
        self._team |= people.annotators(tasks[t] for t in changed if t in tasks)
        lowered = own_overlap != settings["maximum_annotations"]
        skips_needed = len(self._team) if settings["skip_queue"] == "REQUEUE_FOR_OTHERS" else 1

        def judge(task: Task) -> Verdict:
            # With the overlap lowered by us, a correction of a machine label is one vote.
            needed = (
                1 if lowered and task.id not in self._overdue else min(task.overlap, own_overlap)
            )
            verdict = people.verdict(task, needed, skips_needed)
            return OVERDUE if verdict.is_open and task.id in self._overdue else verdict

        fresh = {t: judge(tasks[t]) for t in changed if t in tasks}
        answered = [tasks[t] for t in fresh if fresh[t] != self.verdicts.get(t, people.OPEN)]
        self.verdicts = {t: v for t, v in (self.verdicts | fresh).items() if t in tasks}
        self.queue.note_answers([] if first_look else answered)
        if overdue := self.queue.overdue(self.options.deadline_minutes):
            self._overdue.update(overdue)
            self._store.save(overdue=sorted(self._overdue))
            fresh |= dict.fromkeys(overdue, OVERDUE)
            self.verdicts |= fresh
        if self.roster:
            self.roster.tell(fresh)
        return bool(changed or overdue)

    def enrol(self) -> Roster | None:
        """The labeler for today's tasks, or None if there are no tasks."""
        members = self._members()
        if self.roster is None or self.roster.members != members:
            self.roster = None
            if members:
                self.roster = Roster(
                    self.mirror, members, self.form.control, self.options, self._vectoriser
                )
                self.roster.tell(self.verdicts)
        return self.roster

    def share_out(
        self, roster: Roster, result: Result
    ) -> tuple[dict[int, MachineLabel], list[int]]:
        """The machine labels that may be used, and the open tasks that only people may label."""
        rows = np.flatnonzero(result.by_machine)
        ids, labels = roster.ids_of(rows), result.labels[rows].tolist()
        control = self.form.control
        barred = {label for label in set(labels) if control.choices_in(label) & self._human_only}
        if control.options_field:
            data = self.mirror.data(ids)
            offered = [control.offers(*pair) for pair in zip(labels, data, strict=True)]
        else:
            barred |= {label for label in set(labels) if not control.offers(label, {})}
            offered = [True] * len(ids)
        machine = {
            task: MachineLabel(label, confidence)
            for task, label, confidence, is_offered in zip(
                ids, labels, result.confidence[rows].tolist(), offered, strict=True
            )
            if is_offered and label not in barred and self.verdicts[task].state == "open"
        }
        others = [*roster.problems, *(task for task in ids if task not in machine)]
        return machine, [task for task in others if self.is_open(task)]

    def _members(self) -> dict[int, int]:
        digests = self.mirror.digests
        return {
            t: digests[t]
            for t, v in self.verdicts.items()
            if v.state != "other model" and t in digests
        }
