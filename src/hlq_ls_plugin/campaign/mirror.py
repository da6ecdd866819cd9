"""A local copy of the project's tasks, kept up to date by polling."""

import json
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, TypeVar

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.errors import InputError, Unavailable
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio.config import Form
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION, Task, field_in, parse_task
from hlq_ls_plugin.studio.writes import DELETE_BATCH

MAX_TASKS = 2_000_000
LOOK_BACK = timedelta(seconds=20)  # a change is stamped a little before it becomes visible

T = TypeVar("T")


class Mirror:
    def __init__(self, project: Project, store: Store, form: Form | None) -> None:
        self.project, self.store, self._form = project, store, form
        self.tasks: dict[int, Task] = {}
        self.digests: dict[int, int] = {}  # of what annotators see in each task
        self._changed: set[int] = set()
        for raw in store.tasks():
            self._keep(raw)

    def refresh(self, everything: bool = False) -> None:
        total = self.project.count()
        if total > MAX_TASKS:
            raise InputError(f"The project has {total:,} tasks, and the limit is {MAX_TASKS:,}.")
        began, polled = self.project.studio.clock, self.store.note("polled_at")
        if everything or polled is None:
            self.reread({*self.project.stamps(), *self.tasks})
        else:
            self._read_changes(self.project.stamps(datetime.fromisoformat(polled) - LOOK_BACK))
            # Drafts and deletions leave no stamp.
            drafted = [task.id for task in self.tasks.values() if task.has_draft]
            self.reread({*self.store.note("being_written", []), *drafted})
            if total != len(self.tasks):
                stamps = self.project.stamps()
                self._read_changes(stamps)
                self.reread(self.tasks.keys() - stamps.keys())
            self._check_predictions()
        self.store.save(polled_at=began.isoformat(), being_written=[])

    def reread(self, ids: Collection[int]) -> None:
        with progress("Reading tasks", len(ids)) as advance:
            for batch, found in self.project.read(list(ids)):
                self.store.replace_tasks(batch, found)
                for gone in set(batch) - {raw["id"] for raw in found}:
                    self.tasks.pop(gone, None)
                    self.digests.pop(gone, None)
                    self._changed.add(gone)
                for raw in found:
                    self._keep(raw)
                advance(len(batch))

    def take_changed(self) -> set[int]:
        changed, self._changed = self._changed, set()
        return changed

    def data(self, ids: Sequence[int]) -> Iterator[dict[str, Any]]:
        return (raw["data"] for raw in self.store.tasks(ids))

    @contextmanager
    def writing(self, ids: Sequence[int]) -> Iterator[None]:
        """Read `ids` back after a write. If it is cut short, the next refresh does."""
        self.store.save(being_written=list(ids))
        yield
        self.reread(ids)
        self.store.save(being_written=[])

    def sweep(
        self,
        pick: Callable[[Task], list[T]],
        remove: Callable[[Project, list[tuple[Task, list[T]]]], None],
    ) -> None:
        """Remove what `pick` finds, in small batches, each checked afresh just before."""

        def found(ids: Sequence[int]) -> list[tuple[Task, list[T]]]:
            tasks = [self.tasks[task_id] for task_id in ids if task_id in self.tasks]
            return [(task, items) for task in tasks if (items := pick(task))]

        ids = sorted(task.id for task, _ in found(list(self.tasks)))
        with progress("Removing", len(ids)) as advance:
            for batch in batches(ids, DELETE_BATCH):
                self.reread(batch)
                with self.writing(batch):
                    remove(self.project, found(batch))
                if left := found(batch):
                    raise Unavailable(
                        f"Label Studio did not remove our work on task {left[0][0].id}."
                    )
                advance(len(batch))

    def _read_changes(self, stamps: dict[int, str]) -> None:
        known = self.tasks
        self.reread([i for i, at in stamps.items() if i not in known or known[i].updated_at != at])

    def _check_predictions(self) -> None:
        """Bulk changes to predictions leave no stamp, so compare the counts."""
        counts = self.project.prediction_counts()
        ours = [(t.id, p.version) for t in self.tasks.values() for p in t.predictions]
        for version in (QUEUE_VERSION, LABELS_VERSION):
            holders = [task_id for task_id, found in ours if found == version]
            if counts.get(version, 0) != len(holders):
                self.reread(set(holders if counts.get(version, 0) < len(holders) else self.tasks))

    def _keep(self, raw: dict[str, Any]) -> None:
        task = parse_task(raw, self._form.control if self._form else None)
        seen = (
            [field_in(raw["data"], shown.field) for shown in self._form.shown] if self._form else []
        )
        if self.tasks.get(task.id) != task:
            self._changed.add(task.id)
        self.tasks[task.id] = task
        self.digests[task.id] = zlib.crc32(json.dumps(seen, sort_keys=True).encode())
