"""Takes our work out of a project, and leaves everything that people did."""

import logging
import time
from dataclasses import dataclass

from hlq_ls_plugin.campaign.act.labels import withdraw_all_but
from hlq_ls_plugin.campaign.act.overrides import SettingsOverride
from hlq_ls_plugin.campaign.act.queue import dequeue
from hlq_ls_plugin.campaign.act.reopening import reopen_only
from hlq_ls_plugin.campaign.loop import Wait, backoff, showing_activity
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.state import commands
from hlq_ls_plugin.campaign.state.phases import Event
from hlq_ls_plugin.campaign.state.records import AskedQuestions, Run, Sync
from hlq_ls_plugin.campaign.state.store import TURN_SECONDS, Store
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tabs import show_tabs
from hlq_ls_plugin.studio.tasks import was_labelled_here

MAX_FAILURES = 8  # in a row, with nothing removed in between

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Undone:
    removed: int
    being_edited: list[int]  # tasks whose machine annotation holds someone's draft

    def __str__(self) -> str:
        text = f"Removed {self.removed:,} machine annotations, and restored the project's settings."
        if tasks := ", ".join(map(str, self.being_edited)):
            text += f" Someone is editing the machine annotation of task {tasks}, so it stays."
        return text


def undo(project: Project, store: Store, wait: Wait = time.sleep) -> Undone:
    settings = project.settings()
    commands.send(store, commands.Move(event=Event.UNDO))
    with store.driving(wait=TURN_SECONDS), showing_activity(store):
        commands.consume(store)
        if store.get(Run).project_created_at not in (None, settings["created_at"]):
            _forget(store, Run().after(Event.UNDO))
        store.amend(Sync, reread_from=0)
        cache = TaskCache(project, store, form=None)
        seen: set[int] = set()
        failures = 0
        while True:
            left_before = _machine_annotated(cache)
            try:
                _take_back(cache, seen)
                break
            except Unavailable as error:
                failures = failures + 1 if _machine_annotated(cache) == left_before else 1
                if failures == MAX_FAILURES:
                    raise Unavailable(f"{error} Run `hlq undo` again to finish.") from None
                log.warning("%s Trying again.", error)
                wait(backoff(failures))
        left = _machine_annotated(cache)
        ended = store.get(Run).after(Event.UNDO_ENDED).phase
        run = Run(phase=ended, title=settings["title"], undone_at=project.studio.clock)
        with store.transaction():
            _forget(store, run.but(project_created_at=settings["created_at"] if left else None))
            store.record_written(left, control="")  # so that a later undo or run can take them
    return Undone(len(seen - set(left)), left)


def _take_back(cache: TaskCache, seen: set[int]) -> None:
    """Adds to `seen` the tasks that held our annotation."""
    project, store = cache.project, cache.store
    # First, so that an undo which is cut short leaves no stream stopped.
    SettingsOverride(project, store).release()
    cache.refresh()
    if store.find(AskedQuestions) is None:  # the run's state is lost, so go by the server's links
        cache.claim([raw["id"] for raw in store.tasks() if was_labelled_here(raw)])
    seen.update(_machine_annotated(cache))
    withdraw_all_but(cache, {})
    reopen_only(cache, ())
    dequeue(cache, cache.tasks)
    show_tabs(project, [])


def _forget(store: Store, run: Run) -> None:
    with store.transaction():
        store.clear()
        store.put(run)


def _machine_annotated(cache: TaskCache) -> list[int]:
    return sorted(task.id for task in cache.tasks.values() if task.annotations_by("ours"))
