"""People go on working after a run has stopped. This brings what leads read up to date."""

from pathlib import Path

from hlq_ls_plugin.campaign.state.records import AskedQuestions
from hlq_ls_plugin.campaign.state.store import TURN_SECONDS, Store
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.studio.project import Project


def is_deleted(project: Project) -> bool:
    try:
        project.settings()
    except InputError:
        return True
    return False


def is_behind(store: Store) -> bool:
    """Whether the stored state can be out of date. A running process keeps up by itself."""
    return store.find(AskedQuestions) is not None and not store.is_driven()


def catch_up(project: Project, store: Store, cache_dir: Path) -> None:
    from hlq_ls_plugin.reporting.publish import reported_campaign  # slow to import

    with store.writing(wait=TURN_SECONDS):
        reported_campaign(project, store, cache_dir).look()
