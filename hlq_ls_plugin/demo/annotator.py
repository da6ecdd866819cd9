"""A simulated annotator, who works through the same API as the "Label All Tasks" button."""

import time
from collections.abc import Callable
from typing import Any

from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import Refused
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION

PRETENDED_SECONDS = 5.0


class SimulatedAnnotator:
    def __init__(
        self, project: Project, label_of: Callable[[dict[str, Any]], str], control: str = ""
    ) -> None:
        self.project, self._label_of = project, label_of
        self.control = parse_form(project.settings()["label_config"], control).control
        self.answered: list[int] = []

    def next_task(self) -> dict[str, Any] | None:
        """The task that Label Studio serves and locks, if any."""
        try:
            return self.project.studio.get(f"{self.project.path}/next/")
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def submit(self, task_id: int, label: str | None, **fields: Any) -> dict[str, Any]:
        result = [] if label is None else self.control.result(label, origin="manual")
        body = {"result": result, "lead_time": PRETENDED_SECONDS, **fields}
        return self.project.studio.send("POST", f"/api/tasks/{task_id}/annotations/", body)

    def answer_next(self) -> bool:
        if task := self.next_task():
            self.submit(task["id"], self._label_of(task))
            self.answered.append(task["id"])
        return task is not None

    def work_until(self, is_over: Callable[[], bool], pause: float = 0) -> None:
        """Begins once the queue exists, as a team would on its lead's word."""
        while not is_over() and self.project.settings()["model_version"] != QUEUE_VERSION:
            time.sleep(0.5)
        while not is_over():
            time.sleep(pause if self.answer_next() else max(pause, 0.5))
