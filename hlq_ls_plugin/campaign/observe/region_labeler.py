"""The labeler for spans and boxes. It is told only whether the model's regions were right."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hlq_ls_plugin.advisers import predictions
from hlq_ls_plugin.advisers.advice import NO_ADVICE
from hlq_ls_plugin.arrays import State
from hlq_ls_plugin.campaign.observe.kept_regions import KeptRegions
from hlq_ls_plugin.campaign.observe.task_labeler import Inputs, TaskLabeler
from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Result

RIGHT, WRONG = "right", "wrong"


class RegionLabeler(TaskLabeler):
    def __init__(
        self,
        inputs: Inputs,
        members: Mapping[int, int],
        verdicts: Mapping[int, Verdict],
        kept: KeptRegions,
    ) -> None:
        self._adviser, self._regions = predictions.name_of(kept.version or ""), kept.advice()
        super().__init__(inputs, members, verdicts)

    def result(self, verdicts: Mapping[int, Verdict]) -> Result:
        result = self.labeler.result()
        labels = np.full(len(result.labels), None, object)
        for task, row in self.row_of.items():
            if result.by_machine[row]:
                labels[row] = self._regions[task].label
            elif result.by_human[row]:
                labels[row] = self._human_label(task, verdicts[task], result.labels[row])
        return replace(result, labels=labels)

    def difference(self, task: int, verdict: Verdict) -> tuple[str, str]:
        """In words, the regions that only the model has, and those that only people have."""
        beyond, iou = self._form.questions.beyond, self._options.iou
        model, people = self._regions[task].label, self._human_label(task, verdict, WRONG)
        assert model is not None and people is not None
        extra, lacking = beyond(model, people, iou), beyond(people, model, iou)
        return extra, f"{lacking}, placed differently" if lacking == extra else lacking

    def _about_labels(self, state: State) -> dict[str, Any]:
        if (begun_with := float(state.get("iou", self._options.iou))) != self._options.iou:
            raise InputError(
                f"This run began with --iou {begun_with:g}. Its proof needs that to stay the same."
            )
        advice = [self._regions.get(task, NO_ADVICE) for task in self.task_ids.tolist()]
        return {
            "classes": [RIGHT, WRONG],
            "advice": {self._adviser: [None if a.label is None else RIGHT for a in advice]},
            "advice_scores": {self._adviser: [a.score for a in advice]},
            "keep_advice": True,
        }

    def _own_state(self) -> State:
        return {**super()._own_state(), "iou": np.asarray(self._options.iou)}

    def _class_of(self, task: int, label: str | None) -> str | None:
        questions = self._form.questions
        if label is None or not questions.is_complete(label):
            return None
        predicted = self._regions.get(task, NO_ADVICE).label
        return RIGHT if questions.agree(label, predicted, self._options.iou) else WRONG

    def _human_label(self, task: int, verdict: Verdict, preferred: str) -> str | None:
        """Of two opinions, the one that the labeler has chosen."""
        second = verdict.second and verdict.second.label
        is_first = self._class_of(task, verdict.label) == preferred
        return verdict.label if is_first or not second else second
