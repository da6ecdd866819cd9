"""Keeps an LLM at work on the tasks where its answer could matter."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hlq_ls_plugin.advisers.advice import Advice
from hlq_ls_plugin.advisers.calls import Calls
from hlq_ls_plugin.advisers.chat import Chat
from hlq_ls_plugin.advisers.llm import Llm, Request
from hlq_ls_plugin.advisers.prompt import Item
from hlq_ls_plugin.campaign.advising import llm_budget, prompt_for
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.observe.task_labeler import TaskLabeler
from hlq_ls_plugin.trees.neighbours import closeness

TASKS_AHEAD = 64  # few, since each new answer changes which tasks matter


class Consultation:
    def __init__(self, observer: Observer, settings: dict[str, Any], cache_dir: Path) -> None:
        self._observer, options, questions = observer, observer.options, observer.form.questions
        project = observer.cache.project
        asked = zlib.crc32(json.dumps([questions.kind, sorted(questions.paths)]).encode())
        calls = Calls(
            cache_dir,
            project=f"{project.studio.url} {project.id} {settings['created_at']}",
            method=f"{options.llm_model} {asked}",
        )
        prompt = prompt_for(observer.form, settings, options, observer.media)
        self.llm = Llm(Chat(options.llm_url, options.llm_model), prompt, calls)
        self.name = f"LLM {options.llm_model}"
        self.wants_more = False  # the budget is spent, and more calls would pay
        self._changes_seen = 0

    @property
    def budget(self) -> int:
        return llm_budget(self._observer.options, len(self._observer.cache.tasks))

    def has_news(self) -> bool:
        seen, self._changes_seen = self._changes_seen, self.llm.changes
        return seen != self._changes_seen

    def advice(self) -> dict[int, Advice]:
        digests, answers = self._observer.cache.digests, self.llm.answers().items()
        return {task: advice for (task, digest), advice in answers if digests.get(task) == digest}

    def go_on(self, model: TaskLabeler) -> None:
        room = self.budget - self.llm.calls.totals()[0]
        rows = model.labeler.worth_advice(self.name, TASKS_AHEAD)
        self.wants_more = room <= 0 and len(rows) == TASKS_AHEAD
        if room <= 0 or not len(rows) or self.llm.talks_nonsense:
            return self.llm.stop()
        verdicts, points = self._observer.verdicts, model.labeler.tree.points
        labels = {t: v.label for t, v in verdicts.items() if v.label and t in model.row_of}
        labels = {t: label for t, label in labels.items() if t not in model.older}
        known = np.array([model.row_of[task] for task in labels], np.intp)
        nearest = np.argsort(-closeness(points[rows], points[known]), axis=1)
        examples = known[nearest[:, : self.llm.prompt.examples + 1]]
        tasks = zip(model.ids_of(rows), map(model.ids_of, examples), strict=True)
        return self.llm.ask([self._request(*each, labels) for each in tasks], self.budget)

    def _request(self, task: int, nearest: list[int], labels: Mapping[int, str]) -> Request:
        """A task's own label is never shown, so that the answer is a fair test of the LLM."""
        cache = self._observer.cache
        others = [other for other in nearest if cache.digests[other] != cache.digests[task]]
        others = others[: self.llm.prompt.examples]
        own, *data = cache.data([task, *others])
        examples = [Item(other, d, labels[other]) for other, d in zip(others, data, strict=True)]
        return Request((task, cache.digests[task]), Item(task, own), examples)
