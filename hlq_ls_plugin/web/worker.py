"""The process that drives one project for `hlq serve`."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from datetime import timedelta
from multiprocessing.synchronize import Semaphore

from hlq_ls_plugin.campaign.loop import in_charge, turns
from hlq_ls_plugin.campaign.options import from_extra_params
from hlq_ls_plugin.campaign.state.commands import ChangeSettings, Move, send
from hlq_ls_plugin.campaign.state.phases import Event, Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError, InputError, Unavailable
from hlq_ls_plugin.logs import SERVER, log_to_stderr
from hlq_ls_plugin.reporting.publish import reported_campaign
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.studio.backend import Backend, our_backend, reread_backend, tune_webhook
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.filters import stamped
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.web.settings import ServeSettings

CONNECT_SECONDS = 15  # Label Studio calls /setup before it has saved the backend
RECHECK_SECONDS = 15
MIN_PAUSE_SECONDS = 0.3
NICENESS = 10
JUST_NOW = timedelta(minutes=2)  # covers the start of this process

log = logging.getLogger(__name__)


def work(settings: ServeSettings, project_id: int, wake_up: Semaphore, to_train: bool) -> None:
    """Exits with 0 when the project no longer wants us, and with 1 if a retry may help.

    `to_train` is whether Label Studio's START_TRAINING event started this process.
    """
    log_to_stderr(SERVER)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)  # embedding must not slow the endpoints, or a Label Studio next to us
    try:
        project = Project(Studio(settings.state.server_url, settings.api_key), project_id)
        backend = _await_backend(project, wake_up)
        if backend or project_id in settings.state.projects():
            with settings.state.open(project_id) as store, store.driving():
                if backend and _is_asked_to_start(project, store.get(Run), backend, to_train):
                    send(store, Move(event=Event.START))
                _drive(settings, project, backend, store, wake_up)
    except HlqError as error:
        log.error("%s", error)
        sys.exit(1)


def _await_backend(project: Project, wake_up: Semaphore) -> Backend | None:
    """Only Label Studio's own word starts a run, never a request to us."""
    wake_up.acquire(block=False)
    try:
        project.settings()
    except InputError:
        return None
    for _ in range(CONNECT_SECONDS):
        wake_up.acquire(block=False)
        if backend := our_backend(project):
            wake_up.acquire(timeout=MIN_PAUSE_SECONDS)  # that request made the server call us
            return backend
        time.sleep(1)
    return None


def _is_asked_to_start(project: Project, run: Run, backend: Backend, to_train: bool) -> bool:
    """After an undo, only a person starts a new run: with "Start Training", or a new model."""
    if run.phase is Phase.UNDONE and run.undone_at and backend.created_at > run.undone_at:
        return True
    if not to_train or not project.settings()["start_training_on_annotation_update"]:
        return to_train
    # With that setting, each annotation sends the same event as the button does.
    if project.count(stamped("greater", project.studio.clock - JUST_NOW)):
        if run.phase is Phase.UNDONE:
            log.info("The project stays undone, as an annotation may have sent START_TRAINING.")
        return False
    return True


def _drive(
    settings: ServeSettings,
    project: Project,
    backend: Backend | None,
    store: Store,
    wake_up: Semaphore,
) -> None:
    def wait(seconds: float) -> None:
        time.sleep(MIN_PAUSE_SECONDS)
        wake_up.acquire(timeout=max(seconds - MIN_PAUSE_SECONDS, 0))

    if backend is None:
        return _disconnect(store)
    campaign = reported_campaign(project, store, settings.state.root)
    with in_charge(campaign, store):
        send(store, Move(event=Event.MODEL_CONNECTED))
        _follow(settings, project, backend, store)
        checked_at, said = time.monotonic(), ""
        for _ in turns(campaign, store, wait):
            status = load_status(store, project.id)
            if (news := status.error or status.summary) != said:
                log.info("%s", said := news)
            if time.monotonic() - checked_at > RECHECK_SECONDS:
                checked_at = time.monotonic()
                try:
                    if not (current := reread_backend(project, backend) or our_backend(project)):
                        return _disconnect(store)
                    _follow(settings, project, backend := current, store)
                except Unavailable:
                    continue  # the loop reports it, and backs off
    return None


def _follow(settings: ServeSettings, project: Project, backend: Backend, store: Store) -> None:
    """Take over the model's extra params whenever they change."""
    store.amend(Run, backend_title=backend.title)
    chosen = {**settings.defaults, **from_extra_params(backend.extra_params, settings.allowed)}
    send(store, ChangeSettings(values=chosen, is_served=True))
    tune_webhook(project, backend, settings.password)


def _disconnect(store: Store) -> None:
    if (run := store.get(Run)).backend_title is not None:
        store.put(run.after(Event.MODEL_REMOVED).but(backend_title=None, error=""))
        log.info("The model is no longer connected.")


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
