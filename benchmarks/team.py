"""Simulated annotators who take their time, and count what the server gives them."""

import random
import threading
import time
from collections import Counter

from hlq_ls_plugin.demo.annotator import SimulatedAnnotator
from hlq_ls_plugin.demo.servers import sign_up
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION


class Team:
    def __init__(
        self, project: Project, truth: dict[int, str], size: int, pause: float, slips: float
    ) -> None:
        self._truth, self._pause, self._slips = truth, pause, slips
        self._classes = set(truth.values())
        url = project.studio.url
        accounts = [Project(Studio(url, sign_up(url).token), project.id) for _ in range(size)]
        self.annotators = [SimulatedAnnotator(account, self._think) for account in accounts]
        self.queue_is_open, self.is_over = False, False
        self.events: Counter[str] = Counter()
        self._threads = [threading.Thread(target=self._work, args=[a]) for a in self.annotators]

    def start(self) -> None:
        for thread in self._threads:
            if thread.ident is None:
                thread.start()

    def stop(self) -> None:
        self.is_over = True
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()

    def _work(self, annotator: SimulatedAnnotator) -> None:
        time.sleep(random.uniform(0, self._pause))
        while not self.is_over:
            try:
                if not annotator.answer_next():
                    self.events["Told that no task is left, with the queue open"] += (
                        self.queue_is_open
                    )
                    time.sleep(max(self._pause, 0.5))
            except Unavailable:
                self.events["Requests that the server failed"] += 1

    def _think(self, task: dict) -> str:
        if any(p["model_version"] == QUEUE_VERSION for p in task["predictions"]):
            self.events["Served from our queue"] += 1
        else:
            started = "once it had started" if self.events["Served from our queue"] else "before it"
            self.events[f"Served from outside our queue, {started}"] += 1
        time.sleep(random.uniform(0.5, 1.5) * self._pause)
        label = self._truth[task["id"]]
        is_slip = random.random() < self._slips
        return random.choice(sorted(self._classes - {label})) if is_slip else label
