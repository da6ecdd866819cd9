"""One process for each project, so that a busy or failing one cannot hold up the rest."""

import logging
import math
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import BoundedSemaphore
from typing import Literal, NamedTuple

from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.web.processes import PROCESSES
from hlq_ls_plugin.web.settings import ServeSettings
from hlq_ls_plugin.web.worker import work

MAX_PROJECTS = 50
RESTART_SECONDS = 20
STOP_SECONDS = 8  # for a worker to give its project back to the annotators

log = logging.getLogger(__name__)

Cause = Literal["news", "train", "page"]  # any event, START_TRAINING, or a button on a page


class Worker(NamedTuple):
    process: BaseProcess
    wake_up: BoundedSemaphore  # unlike an Event, it cannot be left locked by a killed process
    started_at: float


class Supervisor:
    def __init__(self, settings: ServeSettings) -> None:
        self._settings = settings
        self._requests: queue.SimpleQueue[tuple[int, Cause] | None] = queue.SimpleQueue()
        self._workers: dict[int, Worker] = {}
        self._trained_at: dict[int, float] = {}  # of each project's latest START_TRAINING

    def wake(self, project_id: int, cause: Cause = "news") -> None:
        """Returns at once."""
        self._requests.put((project_id, cause))

    def check_room(self, project_id: int) -> None:
        if project_id not in self._workers and len(self._workers) >= MAX_PROJECTS:
            raise HlqError(f"One backend serves at most {MAX_PROJECTS} projects.")

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._supervise, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._requests.put(None)
            thread.join()
            for worker in self._workers.values():
                worker.process.terminate()
            for worker in self._workers.values():
                worker.process.join(STOP_SECONDS)
                worker.process.kill()  # safe at any point, as a crash is

    def _supervise(self) -> None:
        for project_id in self._settings.state.projects():
            with _reported(project_id), self._settings.state.open(project_id) as store:
                if store.get(Run).backend_title is not None or store.get(PageJob).job:
                    self._start(project_id)
        while True:
            self._reap()
            with suppress(queue.Empty):
                if (request := self._requests.get(timeout=1)) is None:
                    return
                with _reported(request[0]):
                    self._serve(*request)

    def _serve(self, project_id: int, cause: Cause) -> None:
        worker = self._workers.get(project_id)
        # A person need not wait for a failed worker's turn to be restarted.
        if worker is None or (cause == "page" and worker.process.exitcode):
            self.check_room(project_id)
            return self._start(project_id, to_train=cause == "train")
        if cause == "train":
            self._trained_at[project_id] = time.monotonic()
        with suppress(ValueError):  # it has yet to notice the last one
            worker.wake_up.release()
        return None

    def _reap(self) -> None:
        for project_id, worker in list(self._workers.items()):
            if worker.process.exitcode == 0:
                del self._workers[project_id]
                trained_at = self._trained_at.pop(project_id, -math.inf)
                to_train = time.monotonic() - trained_at < RESTART_SECONDS
                if worker.wake_up.acquire(block=False) or to_train:  # news came as it was leaving
                    self._start(project_id, to_train)
            elif worker.process.exitcode and time.monotonic() - worker.started_at > RESTART_SECONDS:
                self._start(project_id)

    def _start(self, project_id: int, to_train: bool = False) -> None:
        wake_up = PROCESSES.BoundedSemaphore(1)
        arguments = (self._settings, project_id, wake_up, to_train)
        process = PROCESSES.Process(target=work, args=arguments, name=f"project {project_id}")
        process.start()
        self._workers[project_id] = Worker(process, wake_up, time.monotonic())


@contextmanager
def _reported(project_id: int) -> Iterator[None]:
    try:
        yield
    except HlqError as error:
        log.error("Project %d: %s", project_id, error)
