"""A local copy of the project's tasks, kept up to date by polling."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from hlq_ls_plugin.campaign.state.records import Sync
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio.filters import drafted, predicted_by, stamped
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, OUR_VERSIONS, RawTask, Task, parse_task

MAX_TASKS = 2_000_000
LOOK_BACK = timedelta(seconds=20)  # a change is stamped a little before it becomes visible
MAX_OWN_STAMPS = 15  # each lengthens the address of a poll


class TaskCache:
    """A read that is cut short keeps what it has, and the next one carries on."""

    def __init__(self, project: Project, store: Store, form: Form | None) -> None:
        self.project, self.store, self.form = project, store, form
        self.tasks: dict[int, Task] = {}
        self.digests: dict[int, int] = {}  # of what annotators see in each task
        self._written = store.written(except_for=form.also_needed if form else ())
        self.prediction_counts: dict[str, int] = {}  # by version, as the server last said
        self._checked_counts: dict[str, int] = {}
        self._changed: set[int] = set()
        self._own_stamps: deque[datetime] = deque(maxlen=MAX_OWN_STAMPS)
        for raw in store.tasks():
            self._parse(raw)

    @property
    def is_whole(self) -> bool:
        return self.store.get(Sync).reread_from is None

    def refresh(self, at_most: int | None = None) -> None:
        """With `at_most`, a first read of the project goes on by only that many tasks."""
        total = self.project.count()
        if total > MAX_TASKS:
            raise InputError(f"The project has {total:,} tasks, and the limit is {MAX_TASKS:,}.")
        began, sync = self.project.studio.clock, self.store.get(Sync)
        if sync.polled_at is None:
            sync = sync.but(polled_at=began, reread_from=0)
            self.store.put(sync)
        self.reread(sync.being_written, is_recovery=True)
        if sync.reread_from is not None and at_most is None:
            self._read_everything(sync.reread_from)
        elif sync.reread_from is not None and at_most:
            self._read_part(sync.reread_from, at_most)
        self._read_changes(self._changed_since((sync.polled_at or began) - LOOK_BACK))
        # Drafts and deletions leave no stamp.
        had_drafts = {task.id for task in self.tasks.values() if task.has_draft}
        self.reread(had_drafts ^ self.project.stamps(drafted(True)).keys())
        if self.is_whole and total != len(self.tasks):
            stamps = self.project.stamps()
            self._read_changes(stamps)
            self.reread(self.tasks.keys() - stamps.keys())
        self._check_predictions(self.project.prediction_counts())
        self.store.amend(Sync, polled_at=began, being_written=[])

    def is_current(self) -> bool:
        """Whether the form and the tasks are as they were at the last refresh."""
        sync = self.store.get(Sync)
        if sync.polled_at is None or sync.being_written or sync.reread_from is not None:
            return False
        if self.project.settings()["label_config"] != sync.config:
            return False
        stamps = self._changed_since(sync.polled_at - LOOK_BACK)
        return not self._outdated(stamps) and self.project.count() == len(self.tasks)

    def reread(
        self,
        ids: Collection[int],
        is_recovery: bool = False,
        after_batch: Callable[[Sequence[int]], None] = lambda batch: None,
    ) -> None:
        ours_to_change = set(self.store.get(Sync).being_written if ids else [])
        with progress("Reading tasks", len(ids)) as advance:
            for batch, found in self.project.read(ids):
                noted = [
                    self._noted(raw, raw["id"] in ours_to_change, is_recovery) for raw in found
                ]
                self.keep(noted, gone=set(batch) - {raw["id"] for raw in found})
                after_batch(batch)
                advance(len(batch))

    def keep(self, found: Sequence[RawTask], gone: Collection[int] = ()) -> None:
        self.store.replace_tasks(found, gone)
        for task_id in gone:
            self.tasks.pop(task_id, None)
            self.digests.pop(task_id, None)
            self._changed.add(task_id)
        for raw in found:
            self._parse(raw)

    def take_changed(self) -> set[int]:
        changed, self._changed = self._changed, set()
        return changed

    def raw(self, ids: Iterable[int]) -> Iterator[RawTask]:
        return self.store.tasks(ids)

    def data(self, ids: Sequence[int]) -> Iterator[dict[str, Any]]:
        return (raw["data"] for raw in self.raw(ids))

    def claim(self, ids: Collection[int]) -> None:
        """Record that we are about to label these tasks. Only such labels are ever removed."""
        self.store.record_written(ids, self.form.questions.name if self.form else "")
        self._written.update(ids)
        for raw in self.raw(t for t in ids if self.tasks[t].predictions_of(LABELS_VERSION)):
            self._parse(raw)

    @contextmanager
    def writing(self, ids: Sequence[int]) -> Iterator[None]:
        """If the block is cut short, the next refresh reads `ids` again."""
        self.store.amend(Sync, being_written=list(ids))
        yield
        self.store.amend(Sync, being_written=[])

    def disregard(self, stamp: str) -> None:
        """Spare polls the thousands of tasks that a bulk write of ours gave this stamp."""
        self._own_stamps.append(datetime.fromisoformat(stamp))

    def _read_everything(self, first: int) -> None:
        ids = [task for task in {*self.project.stamps(), *self.tasks} if task >= first]
        self.reread(ids, after_batch=lambda b: self.store.amend(Sync, reread_from=b[-1] + 1))
        self.store.amend(Sync, reread_from=None)

    def _read_part(self, first: int, count: int) -> None:
        self.reread(ids := self.project.ids_from(first, count))
        is_last = not (ids and self.project.ids_from(ids[-1] + 1, 1))
        self.store.amend(Sync, reread_from=None if is_last else ids[-1] + 1)

    def _changed_since(self, moment: datetime) -> dict[int, str]:
        not_ours = [stamped("not_equal", stamp) for stamp in self._own_stamps if stamp > moment]
        return self.project.stamps(stamped("greater", moment), *not_ours)

    def _outdated(self, stamps: dict[int, str]) -> list[int]:
        known = self.tasks
        return [i for i, at in stamps.items() if i not in known or known[i].updated_at != at]

    def _read_changes(self, stamps: dict[int, str]) -> None:
        later = self.store.get(Sync).reread_from  # where a read in parts will go on
        outdated = self._outdated(stamps)
        self.reread([i for i in outdated if later is None or i < later or i in self.tasks])

    def _check_predictions(self, counts: dict[str, int]) -> None:
        """Bulk changes to predictions leave no stamp, so compare the counts."""
        self.prediction_counts = counts
        if not self.is_whole:
            return
        holders = defaultdict(list)
        for task in self.tasks.values():
            for prediction in task.predictions:
                holders[prediction.version].append(task.id)
        for version in {*counts, *holders}:
            count, known = counts.get(version, 0), holders[version]
            if version in OUR_VERSIONS and count < len(known):
                self.reread(set(known))
            elif version in OUR_VERSIONS and count > len(known):
                self._read_everything(0)
            elif count not in (len(known), self._checked_counts.get(version)):
                self._read_predicted(version, count, set(known))
                self._checked_counts[version] = count  # so one that we cannot match is tried once

    def _read_predicted(self, version: str, count: int, known: set[int]) -> None:
        now = self.project.stamps(predicted_by(version)).keys()
        is_one_each = count == len(now)  # otherwise any task may have gained or lost one
        self.reread(now ^ known if is_one_each else now | known)

    def _noted(self, raw: RawTask, is_being_written: bool, is_recovery: bool) -> RawTask:
        """Add what only a comparison with the earlier copy can show."""
        before = self.tasks.get(raw["id"]) or Task(raw["id"])
        is_cleared = not raw["annotations"] and not is_being_written
        # At other times a low count may only mean that the server counts in the background.
        is_suspect = is_recovery or before.is_miscounted
        has_answer = any(not annotation["was_cancelled"] for annotation in raw["annotations"])
        notes = {
            "declined": before.is_declined or (is_cleared and before.annotations_by("ours")),
            "miscounted": is_suspect and has_answer and not raw["total_annotations"],
        }
        return raw | {name: True for name, holds in notes.items() if holds}

    def _parse(self, raw: RawTask) -> None:
        task = parse_task(raw, self.form, is_written=raw["id"] in self._written)
        digest = self.form.digest(raw["data"]) if self.form else 0
        if (self.tasks.get(task.id), self.digests.get(task.id)) != (task, digest):
            self._changed.add(task.id)
        self.tasks[task.id], self.digests[task.id] = task, digest
