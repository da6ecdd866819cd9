"""The process that drives one project for `hlq serve`."""

import logging
import signal
import sys
import time
from contextlib import suppress
from datetime import timedelta
from multiprocessing.synchronize import Semaphore

from hlq_ls_plugin.campaign.loop import in_charge, turns
from hlq_ls_plugin.campaign.state.commands import ChangeSettings, Move, send
from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.phases import Event, Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.campaign.state.store import Busy, Store
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.hints import with_flags
from hlq_ls_plugin.reporting.catching_up import is_deleted
from hlq_ls_plugin.reporting.publish import reported_campaign
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.studio.backend import Backend, our_backend, reread_backend, tune_webhook
from hlq_ls_plugin.studio.filters import stamped
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.web.processes import become_child
from hlq_ls_plugin.web.settings import ServeSettings

CONNECT_SECONDS = 15  # Label Studio calls /setup before it has saved the backend
RECHECK_SECONDS = 15
MIN_PAUSE_SECONDS = 0.3
JUST_NOW = timedelta(minutes=2)  # covers the start of this process

log = logging.getLogger(__name__)


def work(settings: ServeSettings, project_id: int, wake_up: Semaphore, to_train: bool) -> None:
    """Exits with 0 when the project no longer wants us, and with 1 if a retry may help.

    `to_train` is whether Label Studio's START_TRAINING event started this process.
    """
    become_child()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        project = settings.project(project_id)
        wake_up.acquire(block=False)
        if is_deleted(project):
            return
        if _page_job(settings, project) != "undo":
            _run(settings, project, wake_up, to_train)
        if _page_job(settings, project) == "undo":
            _undo(settings, project)
    except HlqError as error:
        _log(settings, project_id, logging.ERROR, str(error))
        sys.exit(1)


def _run(settings: ServeSettings, project: Project, wake_up: Semaphore, to_train: bool) -> None:
    backend = _await_backend(settings, project, wake_up)
    if backend or project.id in settings.state.projects():
        with settings.state.open(project.id) as store, store.driving():
            if backend and _is_asked_to_start(project, store.get(Run), backend, to_train):
                send(store, Move(event=Event.START))
            _drive(settings, project, backend, store, wake_up)


def _undo(settings: ServeSettings, project: Project) -> None:
    with settings.state.open(project.id) as store:
        try:
            result = str(undo(project, store))
        except HlqError as error:
            with suppress(Busy), store.writing():
                store.amend(Run, error=str(error))
            raise
        store.amend(PageJob, result=result)
    log.info("%s", result)


def _page_job(settings: ServeSettings, project: Project) -> str:
    if project.id not in settings.state.projects():
        return ""
    with settings.state.open(project.id) as store:
        return store.get(PageJob).job


def _await_backend(settings: ServeSettings, project: Project, wake_up: Semaphore) -> Backend | None:
    """Only a page or Label Studio's own word starts a run, never a call of the protocol."""
    for _ in range(CONNECT_SECONDS):
        wake_up.acquire(block=False)
        if backend := our_backend(project):
            wake_up.acquire(timeout=MIN_PAUSE_SECONDS)  # that request made the server call us
            return backend
        if _page_job(settings, project):
            break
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
    """For as long as our model is connected, or a page has asked for the run."""
    was_woken = False

    def wait(seconds: float) -> None:
        nonlocal was_woken
        time.sleep(MIN_PAUSE_SECONDS)
        was_woken |= wake_up.acquire(timeout=max(seconds - MIN_PAUSE_SECONDS, 0))

    if not (backend or store.get(PageJob).job):
        return _disconnect(store)
    campaign = reported_campaign(project, store, settings.state.root)
    with in_charge(campaign, store):
        send(store, Move(event=Event.MODEL_CONNECTED))
        _follow(settings, project, backend, store)
        checked_at, said = time.monotonic(), ""
        for _ in turns(campaign, store, wait):
            status = load_status(store, project.id)
            if (news := status.error or status.summary) != said:
                _log(settings, project.id, logging.INFO, said := news)
            # With no model, only a call from Label Studio can mean that one was connected.
            if (backend or was_woken) and time.monotonic() - checked_at > RECHECK_SECONDS:
                checked_at, was_woken = time.monotonic(), False
                with suppress(Unavailable):  # the loop reports it, and backs off
                    backend = (backend and reread_backend(project, backend)) or our_backend(project)
                    if backend or store.get(PageJob).job:
                        _follow(settings, project, backend, store)
            if not (backend or store.get(PageJob).job):
                return _disconnect(store)
    return None


def _follow(
    settings: ServeSettings, project: Project, backend: Backend | None, store: Store
) -> None:
    """Take over the model's extra params whenever they change."""
    store.amend(Run, backend_title=backend.title if backend else None)
    if backend:
        chosen = settings.served_options(backend.extra_params)
        send(store, ChangeSettings(values=chosen, is_served=True))
        tune_webhook(project, backend, settings.password)


def _disconnect(store: Store) -> None:
    if (run := store.get(Run)).backend_title is not None:
        store.put(run.after(Event.MODEL_REMOVED).but(backend_title=None, error=""))
        log.info("The model is no longer connected.")


def _log(settings: ServeSettings, project_id: int, level: int, message: str) -> None:
    log.log(level, "%s", with_flags(message, {"--project": project_id, **settings.flags}))
