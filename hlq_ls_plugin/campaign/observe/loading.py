"""Reads and embeds a large new project part by part, so that people need not wait for all of it.

Meanwhile a labeler of a sample picks tasks for them. It is never saved and proves nothing: to the
real labeler, those answers only teach.
"""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import numpy as np

from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.task_labeler import TaskLabeler
from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.errors import InputError

MIN_TASKS = 5_000
SAMPLE_TASKS = 2_000
READ_AT_ONCE = 10_000
FIRST_EMBEDDED = 400
EMBED_SECONDS = 12  # in one turn


class Loading:
    def __init__(
        self,
        cache: TaskCache,
        vectoriser: Vectoriser,
        new_model: Callable[[Collection[int]], TaskLabeler | None],
    ) -> None:
        self._cache, self._vectoriser, self._new_model = cache, vectoriser, new_model
        self._sample: list[int] = []
        self._embedded: set[int] = set()
        self._part_size = FIRST_EMBEDDED
        self._model: TaskLabeler | None = None
        self._modelled = 0

    def read_more(self) -> None:
        if self._sample:
            return self._cache.refresh(at_most=READ_AT_ONCE)
        self._cache.refresh(at_most=0)
        sample = self._cache.project.spread_ids(SAMPLE_TASKS)
        self._cache.reread(sample)
        self._sample = np.random.default_rng(0).permutation(sample).tolist()
        return None

    def embed_more(self) -> bool:
        """Fills the cache of vectors. False once the whole project is ready."""
        tasks = self._cache.tasks
        left = [t for t in dict.fromkeys([*self._sample, *tasks]) if t not in self._embedded]
        if self._cache.is_whole and len(left) <= self._part_size:
            return False
        part, began = [task for task in left if task in tasks][: self._part_size], time.monotonic()
        if part and not self._vectoriser.is_given:
            with suppress(InputError):  # a part can be all copies; the labeler judges the whole
                self._vectoriser.embed(part, self._cache.data)
        self._embedded.update(part)
        rate = len(part) / max(time.monotonic() - began, 1e-3)
        self._part_size = max(round(rate * EMBED_SECONDS), FIRST_EMBEDDED)
        ready = self._embedded.intersection(self._sample)
        if len(ready) > self._modelled:
            self._model, self._modelled = self._new_model(ready), len(ready)
        return True

    def spare(self, wanted: int, verdicts: Mapping[int, Verdict]) -> list[int]:
        """Tasks that are worth answering now."""
        if (model := self._model) is None:
            return []
        model.tell(verdicts)
        model.labeler.remove([row for task, row in model.row_of.items() if task not in verdicts])
        has_answers = any(verdicts[task].label for task in model.row_of.keys() & verdicts.keys())
        first = model.labeler.pending() if has_answers else model.labeler.ask()
        return model.ids_of([*first, *model.labeler.spare(wanted)])[:wanted]
