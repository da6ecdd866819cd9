"""Turns of a campaign, for as long as they are wanted. `hlq run` and `hlq serve` share this."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from hlq_ls_plugin.campaign.campaign import Campaign
from hlq_ls_plugin.campaign.status import ENDED, Status, amend_status, load_status
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.studio.project import Project

POLL_SECONDS = 1.0
IDLE_POLL_SECONDS = 5.0
MAX_BACKOFF_SECONDS = 60


def turns(
    project: Project, store: Store, cache_dir: Path, wait: Callable[[float], object] = time.sleep
) -> Iterator[Status]:
    """The status after each turn, until the run is undone. The caller holds the store's lock."""
    campaign = Campaign(project, store, cache_dir)
    failures, pause, previous = 0, POLL_SECONDS, None
    while (halt := store.note("halt")) != "undone":
        try:
            status = load_status(store, project.id) if halt else campaign.step()
            if failures:
                amend_status(store, project.id, error="")
            is_idle = status is previous or status.phase in ENDED
            failures, pause = 0, min(1.2 * pause, IDLE_POLL_SECONDS) if is_idle else POLL_SECONDS
        except Unavailable as error:
            failures, pause = failures + 1, min(2 ** min(failures, 10) / 2, MAX_BACKOFF_SECONDS)
            amend_status(store, project.id, error=f"{error} Trying again.")
            status = replace(load_status(store, project.id), phase="waiting", waiting_for=[])
        except Exception as error:
            fault = f"A fault in hlq ({type(error).__name__}). Its log has the details."
            message = str(error) if isinstance(error, HlqError) else fault
            amend_status(store, project.id, phase="failed", error=message)
            raise
        previous = status
        yield status
        wait(pause)
