"""The process that drives one project for `hlq serve`."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from datetime import datetime
from multiprocessing.synchronize import Semaphore
from typing import Any

from hlq_ls_plugin.campaign.loop import turns
from hlq_ls_plugin.campaign.options import from_extra_params
from hlq_ls_plugin.campaign.status import amend_status
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.errors import HlqError, InputError, Unavailable
from hlq_ls_plugin.progress import console
from hlq_ls_plugin.studio.backend import our_backend, reread_backend, tune_webhook
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.web.settings import ServeSettings

CONNECT_SECONDS = 15  # Label Studio calls /setup before it has saved the backend
RECHECK_SECONDS = 15
MIN_PAUSE_SECONDS = 0.3
NICENESS = 10


def work(settings: ServeSettings, project_id: int, wake_up: Semaphore) -> None:
    """Exits with 0 when the project no longer wants us, and with 1 if a retry may help."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)  # embedding must not slow the endpoints, or a Label Studio next to us
    try:
        project = Project(Studio(settings.state.server_url, settings.api_key), project_id)
        if backend := _await_backend(project):
            with settings.state.open(project_id) as store, store.exclusive():
                _drive(settings, project, backend, store, wake_up)
    except HlqError as error:
        console.print(f"Project {project_id}: {error}")
        sys.exit(1)


def _await_backend(project: Project) -> dict[str, Any] | None:
    """Only Label Studio's own word starts a run, never a request to us."""
    try:
        project.settings()
    except InputError:
        return None
    for _ in range(CONNECT_SECONDS):
        if backend := our_backend(project):
            return backend
        time.sleep(1)
    return None


def _drive(
    settings: ServeSettings,
    project: Project,
    backend: dict[str, Any],
    store: Store,
    wake_up: Semaphore,
) -> None:
    def wait(seconds: float) -> None:
        time.sleep(MIN_PAUSE_SECONDS)
        wake_up.acquire(timeout=max(seconds - MIN_PAUSE_SECONDS, 0))

    undone_at = store.note("undone_at")
    if undone_at and datetime.fromisoformat(backend["created_at"]) > datetime.fromisoformat(
        undone_at
    ):
        store.save(halt=None, undone_at=None)
    _follow(settings, project, backend, store)
    checked_at, phase = time.monotonic(), None
    for status in turns(project, store, settings.state.root, wait):
        if status.phase != phase:
            phase = status.phase
            console.print(f"Project {project.id}: {status.error or status.summary}")
        if time.monotonic() - checked_at > RECHECK_SECONDS:
            checked_at = time.monotonic()
            try:
                if not (current := reread_backend(project, backend)):
                    store.save(backend_title=None)
                    return
                _follow(settings, project, current, store)
            except Unavailable:
                continue  # the loop reports it, and backs off


def _follow(
    settings: ServeSettings, project: Project, backend: dict[str, Any], store: Store
) -> None:
    """Take over the model's extra params whenever they change."""
    store.save(backend_title=backend["title"])
    try:
        chosen = {
            **settings.defaults,
            **from_extra_params(backend["extra_params"], settings.allowed),
        }
        if chosen != (before := store.note("served_options", {})):
            kept = {k: v for k, v in store.note("options", {}).items() if k not in before}
            store.options(**chosen)
            store.save(options=kept | chosen, served_options=chosen)
    except InputError as error:
        amend_status(store, project.id, phase="failed", error=str(error))
        raise
    tune_webhook(project, backend, settings.password)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
