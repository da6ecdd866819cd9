"""Runs part of a campaign in a process that is killed outright at a chosen point."""

import multiprocessing
import os
import signal

import httpx

from hlq_ls_plugin.campaign.campaign import Campaign
from hlq_ls_plugin.campaign.store import StateDir, Store
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [__name__, "label_studio_sdk.core.client_wrapper", "sklearn.manifold"]
)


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
    Store.save, Store.replace_tasks = watched(Store.save), watched(Store.replace_tasks)
    project = Project(Studio(login.url, login.token), project_id)
    store = StateDir(folder, login.url).open(project_id)
    if job == "undo":
        undo(project, store)
    else:
        with store.exclusive():
            Campaign(project, store, folder).step()
