"""A simulated annotator, who works through the same API as the "Label All Tasks" button."""

import time
from collections.abc import Callable
from typing import Any

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.preflight import sampled
from hlq_ls_plugin.campaign.state.records import Samples
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.forms.controls import Data
from hlq_ls_plugin.forms.questions import NO_DATA
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import Refused
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION

PRETENDED_SECONDS = 5.0


class SimulatedAnnotator:
    def __init__(
        self, project: Project, label_of: Callable[[dict[str, Any]], str], control: str = ""
    ) -> None:
        self.project, self.label_of = project, label_of
        config, options = project.settings()["label_config"], Options(control=control)
        samples = sampled(project, config, options, Samples()) or Samples()
        self.questions = parse_form(config, options.controls, samples.tasks).questions
        self.answered: list[int] = []

    def next_task(self) -> dict[str, Any] | None:
        """The task that Label Studio serves and locks, if any."""
        try:
            return self.project.studio.get(f"{self.project.path}/next/")
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def submit(
        self, task_id: int, label: str | None, data: Data = NO_DATA, **fields: Any
    ) -> dict[str, Any]:
        result = [] if label is None else self.questions.result(label, data, origin="manual")
        body = {"result": result, "lead_time": PRETENDED_SECONDS, **fields}
        return self.project.studio.send("POST", f"/api/tasks/{task_id}/annotations/", body)

    def answer_next(self) -> bool:
        if task := self.next_task():
            self.submit(task["id"], self.label_of(task), task["data"])
            self.answered.append(task["id"])
        return task is not None

    def await_queue(self, is_over: Callable[[], bool]) -> None:
        """As a team would wait for its lead's word."""
        while not is_over() and self.project.settings()["model_version"] != QUEUE_VERSION:
            time.sleep(0.5)

    def work_until(self, is_over: Callable[[], bool], pause: float = 0) -> None:
        self.await_queue(is_over)
        while not is_over():
            time.sleep(pause if self.answer_next() else max(pause, 0.5))
