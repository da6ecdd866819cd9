"""A model's regions for each task, as they were when the run first saw them.

They are what the certificate is about, so a prediction that changes or goes leaves them alone.
"""

import zlib

from hlq_ls_plugin.advisers import predictions
from hlq_ls_plugin.advisers.advice import Advice
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.state.records import Record
from hlq_ls_plugin.forms.questions import Questions


class KeptRegions(Record):
    question: str = ""
    version: str | None = None
    by_task: dict[int, tuple[int, str, float | None]] = {}  # content's digest, label and score

    def advice(self) -> dict[int, Advice]:
        return {task: Advice(label, score) for task, (_, label, score) in self.by_task.items()}


class RegionKeeper:
    def __init__(self, cache: TaskCache, questions: Questions, wanted: str) -> None:
        self._cache, self._questions, self._wanted = cache, questions, wanted
        kept = cache.store.get(KeptRegions)
        if kept.question != questions.name:
            kept = KeptRegions(question=questions.name)
        usable = {task: each for task, each in kept.by_task.items() if self._is_usable(each[1])}
        self.kept = kept.but(by_task=usable)

    def digests(self) -> dict[int, int]:
        """Take in new predictions. To the promise, a task with other regions is a new task."""
        self._update()
        return self._cache.digests | {
            task: zlib.crc32(label.encode(errors="replace"), digest)
            for task, (digest, label, _) in self.kept.by_task.items()
        }

    def _update(self) -> None:
        cache, before = self._cache, self.kept
        if (version := self._version()) is None:
            return
        by_task = before.by_task if version == before.version else {}
        by_task = {t: each for t, each in by_task.items() if cache.digests.get(t) == each[0]}
        lacking = (task for task in cache.tasks.values() if task.id not in by_task)
        for task, (label, score) in predictions.advice_of(version, lacking).items():
            if label is not None and self._is_usable(label):
                by_task[task] = (cache.digests[task], label, score)
        if (version, by_task) != (before.version, before.by_task):
            self.kept = before.but(version=version, by_task=by_task)
            cache.store.put(self.kept)

    def _version(self) -> str | None:
        found = predictions.chosen_versions(self._cache.prediction_counts, self._wanted)
        if self._wanted or self.kept.version is None:
            return next(iter(found), self.kept.version)
        return self.kept.version

    def _is_usable(self, label: str) -> bool:
        """Options that come from a task are checked against it later, as for any label."""
        return self._questions.needs_data or self._questions.offers(label)
