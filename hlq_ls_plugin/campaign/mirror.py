"""A local copy of the project's tasks, kept up to date by polling."""

import json
import zlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.forms.content import field_in
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio.project import Project, stamped
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION, Task, parse_task

MAX_TASKS = 2_000_000
LOOK_BACK = timedelta(seconds=20)  # a change is stamped a little before it becomes visible
MAX_OWN_STAMPS = 15  # each lengthens the address of a poll


class Mirror:
    def __init__(self, project: Project, store: Store, form: Form | None) -> None:
        self.project, self.store, self._form = project, store, form
        self.tasks: dict[int, Task] = {}
        self.digests: dict[int, int] = {}  # of what annotators see in each task
        self._changed: set[int] = set()
        self._own_stamps: deque[datetime] = deque(maxlen=MAX_OWN_STAMPS)
        for raw in store.tasks():
            self._parse(raw)

    def refresh(self, everything: bool = False) -> None:
        total = self.project.count()
        if total > MAX_TASKS:
            raise InputError(f"The project has {total:,} tasks, and the limit is {MAX_TASKS:,}.")
        began, polled = self.project.studio.clock, self.store.note("polled_at")
        if everything or polled is None:
            self.reread({*self.project.stamps(), *self.tasks})
        else:
            self._read_changes(self._changed_since(datetime.fromisoformat(polled) - LOOK_BACK))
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
        ours_to_change = set(self.store.note("being_written", []) if ids else [])
        with progress("Reading tasks", len(ids)) as advance:
            for batch, found in self.project.read(ids):
                for raw in found:
                    if self._is_declined(raw, ours_to_change):
                        raw["declined"] = True
                self.keep(found, gone=set(batch) - {raw["id"] for raw in found})
                advance(len(batch))

    def keep(self, found: Sequence[dict[str, Any]], gone: Collection[int] = ()) -> None:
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

    def raw(self, ids: Iterable[int]) -> Iterator[dict[str, Any]]:
        return self.store.tasks(ids)

    def data(self, ids: Sequence[int]) -> Iterator[dict[str, Any]]:
        return (raw["data"] for raw in self.raw(ids))

    @contextmanager
    def writing(self, ids: Sequence[int]) -> Iterator[None]:
        """If the block is cut short, the next refresh reads `ids` again."""
        self.store.save(being_written=list(ids))
        yield
        self.store.save(being_written=[])

    def disregard(self, stamp: str) -> None:
        """Spare polls the thousands of tasks that a bulk write of ours gave this stamp."""
        self._own_stamps.append(datetime.fromisoformat(stamp))

    def _changed_since(self, moment: datetime) -> dict[int, str]:
        not_ours = [stamped("not_equal", stamp) for stamp in self._own_stamps if stamp > moment]
        return self.project.stamps(stamped("greater", moment), *not_ours)

    def _is_declined(self, raw: dict[str, Any], ours_to_change: Collection[int]) -> bool:
        if not (before := self.tasks.get(raw["id"])):
            return False
        is_cleared = not raw["annotations"] and before.id not in ours_to_change
        return before.is_declined or (is_cleared and bool(before.annotations_by("ours")))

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

    def _parse(self, raw: dict[str, Any]) -> None:
        task = parse_task(raw, self._form.control if self._form else None)
        seen = (
            [field_in(raw["data"], shown.field) for shown in self._form.shown] if self._form else []
        )
        if self.tasks.get(task.id) != task:
            self._changed.add(task.id)
        self.tasks[task.id] = task
        self.digests[task.id] = zlib.crc32(json.dumps(seen, sort_keys=True).encode())
