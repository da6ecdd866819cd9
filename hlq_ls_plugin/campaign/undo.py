"""Takes our work out of a project, and leaves everything that people did."""

from dataclasses import dataclass

from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.campaign.queue import dequeue
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.campaign.takeover import Takeover
from hlq_ls_plugin.campaign.writeback import withdraw_all_but
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tabs import show_tabs

STOP_SECONDS = 600  # for a running process to end its turn


@dataclass(frozen=True)
class Undone:
    removed: int
    being_edited: list[int]  # tasks whose machine annotation holds someone's draft


def undo(project: Project, store: Store) -> Undone:
    """Needs no stored state: our annotations are recognised by their marker."""
    settings = project.settings()
    store.save(halt="undone")
    with store.exclusive(wait=STOP_SECONDS):
        if store.note("project_created_at", settings["created_at"]) != settings["created_at"]:
            store.clear(halt="undone")
        mirror = Mirror(project, store, form=None)
        mirror.refresh(everything=True)
        before = len(_machine_annotated(mirror))
        withdraw_all_but(mirror, {})
        Takeover(project, store, project.settings()).release()
        dequeue(mirror, mirror.tasks)
        show_tabs(project, [])
        store.clear(halt="undone", undone_at=project.studio.clock.isoformat())
    left = _machine_annotated(mirror)
    return Undone(before - len(left), left)


def _machine_annotated(mirror: Mirror) -> list[int]:
    return sorted(task.id for task in mirror.tasks.values() if task.annotations_by("ours"))
