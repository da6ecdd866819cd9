"""Reads and embeds a large new project part by part, so that people need not wait for all of it.

Meanwhile a labeler of a sample picks tasks for them. It is never saved and proves nothing: to the
real labeler, those answers only teach.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np

from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.task_labeler import TaskLabeler
from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.errors import HlqError

MIN_TASKS = 5_000
SAMPLE_TASKS = 2_000
READ_AT_ONCE = 10_000
LEAST_PART = 200
PART_SECONDS = 5  # of embedding, after which it can stop


class Loading:
    """The sample is embedded in the caller's thread, and then the rest in another."""

    def __init__(
        self,
        cache: TaskCache,
        vectoriser: Vectoriser,
        new_model: Callable[[Collection[int]], TaskLabeler | None],
    ) -> None:
        self._cache, self._vectoriser, self._new_model = cache, vectoriser, new_model
        self._sample: list[int] = []
        self._model: TaskLabeler | None = None
        self._taken: set[int] = set()
        self._waiting: deque[int] = deque()  # taken, and not yet embedded
        self._thread: threading.Thread | None = None
        self._is_stopped = False
        self._part_size = 2 * LEAST_PART

    @property
    def tasks_ready(self) -> int:
        return len(self._taken) - len(self._waiting)

    def read_more(self) -> None:
        self._cache.refresh(at_most=READ_AT_ONCE if self._sample else 0)
        if not self._sample:
            sample = self._cache.project.spread_ids(SAMPLE_TASKS)
            self._cache.reread(sample)
            self._sample = np.random.default_rng(0).permutation(sample).tolist()

    def embed_more(self) -> bool:
        """Fills the cache of vectors. False once the whole project is nearly ready."""
        if part := [task for task in self._sample if task not in self._taken][: self._part_size]:
            self._embed(part, self._cache.store)
            self._taken.update(part)
            self._model = self._new_model(self._taken)
            return True
        new = [task for task in self._cache.tasks if task not in self._taken]
        is_idle = not (self._thread and self._thread.is_alive())
        if is_idle and self._cache.is_whole and len(new) + len(self._waiting) <= self._part_size:
            return False
        self._taken.update(new)
        self._waiting.extend(new)
        if is_idle:
            # Not a daemon: PyTorch aborts the process if it is cut off at the exit.
            self._thread = threading.Thread(target=self._embed_waiting, daemon=False)
            self._thread.start()
        return True

    def stop(self) -> None:
        """Call this before anything else embeds: a model cannot serve two threads."""
        self._is_stopped = True
        if self._thread:
            self._thread.join()

    def spare(self, wanted: int, verdicts: Mapping[int, Verdict]) -> list[int]:
        """Tasks that are worth answering now."""
        if (model := self._model) is None:
            return []
        model.tell(verdicts)
        model.labeler.remove([row for task, row in model.row_of.items() if task not in verdicts])
        has_answers = any(verdicts[task].label for task in model.row_of.keys() & verdicts.keys())
        first = model.labeler.pending() if has_answers else model.labeler.ask()
        return model.ids_of([*first, *model.labeler.spare(wanted)])[:wanted]

    def _embed_waiting(self) -> None:
        waiting = self._waiting
        with self._cache.store.reopened() as store:
            while waiting and not self._is_stopped and threading.main_thread().is_alive():
                count = min(self._part_size, len(waiting))
                self._embed([waiting.popleft() for _ in range(count)], store)

    def _embed(self, ids: Sequence[int], store: Store) -> None:
        began, data = time.monotonic(), {raw["id"]: raw["data"] for raw in store.tasks(ids)}
        if data and not self._vectoriser.is_given:
            with suppress(HlqError):  # a labeler embeds them again, and reports what is wrong
                self._vectoriser.embed(list(data), lambda some: (data[task] for task in some))
        rate = len(ids) / max(time.monotonic() - began, 1e-3)
        self._part_size = int(np.clip(rate * PART_SECONDS, LEAST_PART, READ_AT_ONCE))
