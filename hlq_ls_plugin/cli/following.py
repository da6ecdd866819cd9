"""Drives a project in the foreground, and prints what is new after each turn."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from hlq_ls_plugin.campaign.state.phases import ENDED, Phase
from hlq_ls_plugin.cli.wording import counts, description, say

if TYPE_CHECKING:
    from hlq_ls_plugin.campaign.state.store import Store
    from hlq_ls_plugin.reporting.status import Status
    from hlq_ls_plugin.studio.project import Project

EXIT_UNFINISHED = 3
REPORT_SECONDS = 10


def drive(project: "Project", store: "Store", cache_dir: Path) -> None:
    from hlq_ls_plugin.campaign.loop import in_charge, turns
    from hlq_ls_plugin.reporting.publish import reported_campaign
    from hlq_ls_plugin.reporting.status import load_status

    campaign = reported_campaign(project, store, cache_dir)
    with in_charge(campaign, store):
        ended = _follow(load_status(store, project.id) for _ in turns(campaign, store))
    say(*description(ended) if ended else ["Stopped by `hlq undo`."])
    if ended is None or ended.phase is Phase.BUDGET:
        raise typer.Exit(EXIT_UNFINISHED)


def _follow(statuses: Iterable["Status"]) -> "Status | None":
    """The last status, or None if the run is undone first."""
    headline, counted, counted_at = "", "", 0.0
    noticed = {"form", "comparing"}  # the plan has said these
    had_ended = False
    for status in statuses:
        has_ended = status.phase in ENDED and not status.error
        if has_ended and had_ended:
            return status
        if had_ended := has_ended:
            continue  # one more turn takes in what people did during the last write
        if (news := status.error or status.summary) != headline:
            say(headline := news)
        is_due = time.monotonic() - counted_at > REPORT_SECONDS
        if status.tasks and counts(status) != counted and is_due:
            say(counted := counts(status))
            counted_at = time.monotonic()
        say(*(text for kind, text in status.all_notices.items() if kind not in noticed))
        noticed |= status.all_notices.keys()
    return None
