"""Runs the second text model beside the loop, and hands its vectors to the labeler."""

import logging
import threading
import weakref
from concurrent.futures import Future, wait
from pathlib import Path

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.campaign.state.records import Features
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.embeddings import second_model
from hlq_ls_plugin.embeddings.second_model import MODEL, SecondModel, Stopped
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.labeling import Labeler

# For vectors that were in use before a restart or new tasks. Guesses that change twice cost labels.
PATIENCE_SECONDS = 8

log = logging.getLogger(__name__)


class SecondVectors:
    """For one labeler. Its thread ends with it, and what was embedded stays in the cache."""

    def __init__(self, labeler: Labeler, texts: list[str], store: Store, cache_dir: Path) -> None:
        self._labeler, self._store = labeler, store
        self._model = SecondModel(texts, cache_dir)
        self._job: Future[Floats] | None = None
        self._stop = threading.Event()
        self._is_over = False
        self.notices: dict[str, str] = {}
        weakref.finalize(self, self._stop.set)

    def update(self, answers: int, annotators: int, may_start: bool) -> None:
        """Call this before the labeler is asked for questions."""
        if self._is_over:
            return
        was_used = self._store.get(Features).has_second_model
        if self._job is None and was_used and second_model.is_installed():
            wait([self._start()], PATIENCE_SECONDS)
        if self._job and self._job.done():
            self._finish(self._job)
        elif self._labeler.is_proved:
            self.notices = {}
            if self._job and not was_used:
                self._stop.set()
        elif self._job is None and may_start:
            self._start_if_it_pays(answers, max(annotators, 1))

    def _start_if_it_pays(self, answers: int, annotators: int) -> None:
        if not (saving := self._model.saving(answers, self._labeler.forecast, annotators)):
            self.notices = {}
        elif second_model.is_installed():
            self._start()
        else:
            self.notices = {"install": second_model.how_to_install(saving)}

    def _start(self) -> Future[Floats]:
        self._job = Future()
        self._stop.clear()
        # Not a daemon: PyTorch aborts the process if it is cut off at the exit.
        arguments = (self._model, self._stop, self._job)
        threading.Thread(target=_embed, args=arguments, name="second model", daemon=False).start()
        text = f"To save labels, hlq is also embedding the texts with {MODEL}. Nobody waits for it."
        self.notices = {"second model": text}
        return self._job

    def _finish(self, job: Future[Floats]) -> None:
        self._job, self.notices, error = None, {}, job.exception()
        self._is_over = not isinstance(error, Stopped)
        if error is None:
            self._labeler.add_vectors(job.result())
            self._store.amend(Features, has_second_model=True)
            text = f"The learner also reads the texts with {MODEL}, as far as that helps."
            self.notices = {"second model used": text}
        elif self._is_over:
            if not isinstance(error, HlqError):
                log.error("The second text model failed.", exc_info=error)
            cause = error if isinstance(error, HlqError) else "The log has the details."
            text = f"The run goes on without a second text model, which could save labels. {cause}"
            self.notices = {"second model failed": text}


def _embed(model: SecondModel, stop: threading.Event, job: Future[Floats]) -> None:
    def is_wanted() -> bool:
        return threading.main_thread().is_alive() and not stop.is_set()

    try:
        job.set_result(model.vectors(is_wanted))
    except Exception as error:  # the run can do without these vectors, whatever went wrong
        job.set_exception(error)
