"""Turns of a campaign, for as long as they are wanted. `hlq run` and `hlq serve` share this."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hlq_ls_plugin.campaign.campaign import Campaign
from hlq_ls_plugin.campaign.state.phases import ENDED, TAKEN_BACK, Event, Phase
from hlq_ls_plugin.campaign.state.records import Activity, Run
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.progress import Progress, listening

POLL_SECONDS = 1.0
IDLE_POLL_SECONDS = 5.0
MAX_BACKOFF_SECONDS = 60
ACTIVITY_SECONDS = 1.0
LLM_PATIENCE_SECONDS = 3

log = logging.getLogger(__name__)
Wait = Callable[[float], object]


def turns(campaign: Campaign, store: Store, wait: Wait = time.sleep) -> Iterator[Run]:
    """The run after each turn, until it is undone. Take them inside `in_charge`."""
    failures, pause = 0, POLL_SECONDS
    while True:
        try:
            had_news = campaign.step()
            store.amend(Run, error="")
            is_idle = not had_news or store.get(Run).phase in ENDED
            failures, pause = 0, min(1.2 * pause, IDLE_POLL_SECONDS) if is_idle else POLL_SECONDS
        except Unavailable as error:
            failures, pause = failures + 1, backoff(failures + 1)
            store.amend(Run, error=f"{error} Trying again.")
        if (run := store.get(Run)).phase in TAKEN_BACK:
            return
        yield run
        wait(pause)


def backoff(failures: int) -> float:
    return min(2 ** min(failures, 10) / 2, MAX_BACKOFF_SECONDS)


@contextmanager
def in_charge(campaign: Campaign, store: Store) -> Iterator[None]:
    """However the block ends, its fault is recorded and annotators can go on working."""
    try:
        with showing_activity(store):
            yield
    except Exception as error:
        fault = f"A fault in hlq ({type(error).__name__}). Its log has the details."
        message = str(error) if isinstance(error, HlqError) else fault
        store.put(store.get(Run).after(Event.FAULT).but(error=message))
        raise
    finally:
        try:
            if store.get(Run).phase is not Phase.BUDGET:
                campaign.restart_stream()
        except HlqError as error:
            log.warning("Could not check that annotators are served tasks: %s", error)
        finally:
            campaign.stop_background_work(LLM_PATIENCE_SECONDS)


@contextmanager
def showing_activity(store: Store) -> Iterator[None]:
    """Store the progress of long steps, for `hlq status` and the pages."""
    outermost, due_at = None, 0.0  # the steps inside it are too brief to show

    def record(event: Progress) -> None:
        nonlocal outermost, due_at
        if outermost is None:
            outermost = event.step
            due_at = time.monotonic() + ACTIVITY_SECONDS if event.total else 0
        if event.step != outermost:
            return
        if event.is_over:
            outermost = None
            store.amend(Activity, **vars(Activity()))
        elif time.monotonic() >= due_at:
            due_at = time.monotonic() + ACTIVITY_SECONDS
            store.put(Activity(description=event.description, done=event.done, total=event.total))

    store.put(Activity())
    with listening(record):
        yield
