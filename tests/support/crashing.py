"""Runs part of a campaign in a process that is killed outright at a chosen point."""

import os
import signal

import httpx

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.reporting.publish import reported_campaign
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project
from tests.support.processes import PROCESSES


def was_killed(site, job, point):
    """Points are counted before and after each request and each write to the state."""
    process = PROCESSES.Process(
        target=_work, args=(site.login, site.folder, site.project.id, job, point)
    )
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _work(login, folder, project_id, job, point):
    countdown = iter(range(point))

    def tick():
        if next(countdown, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(method):
        def call(*args, **kwargs):
            tick()
            result = method(*args, **kwargs)
            tick()
            return result

        return call

    httpx.Client.send = watched(httpx.Client.send)
    for write in ("put", "put_arrays", "replace_tasks", "record_written"):
        setattr(Store, write, watched(getattr(Store, write)))
    project = Project(Studio(login.url, login.token), project_id)
    store = StateDir(folder, login.url).open(project_id)
    if job == "undo":
        undo(project, store)
    else:
        with store.driving():
            reported_campaign(project, store, folder).step()
