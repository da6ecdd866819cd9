"""The demo: a whole run on a real, local Label Studio."""

import json
import logging
import random
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.demo.annotator import SimulatedAnnotator
from hlq_ls_plugin.demo.projects import digits_project, native_export
from hlq_ls_plugin.demo.servers import local_backend, local_studio, sign_up
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.reporting.outcome import Outcome
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project

SECONDS_PER_TASK = 0.1
ANNOTATORS = 3
SLIPS = 0.05
FOR_A_TEAM = {"second_opinions": True, "grace_seconds": 2}

log = logging.getLogger(__name__)


def run_demo(by_hand: bool) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="hlq-demo-")))
        log.info("Starting a local Label Studio. This takes up to a minute.")
        with progress("Starting"):
            login = stack.enter_context(local_studio(folder / "label-studio"))
            backend_url = stack.enter_context(local_backend(login, folder))
        project, truth = digits_project(Studio(login.url, login.token))
        store = stack.enter_context(StateDir(folder, login.url).open(project.id))
        params = {"embeddings_field": "pixels"} | ({} if by_hand else FOR_A_TEAM)
        project.studio.sdk.ml.create(
            project=project.id, url=backend_url, title="hlq", extra_params=json.dumps(params)
        )
        log.info(f"Loaded {len(truth):,} digits. Watch at {backend_url}/projects/{project.id}")
        if by_hand:
            print(f'Open {login.url}/projects/{project.id}/data and press "Label All Tasks".')
            print(f"Log in as {login.email} with the password {login.password}")
            print("Ctrl-C ends the demo and deletes its data.", flush=True)
            while not _is_finished(store, project):
                time.sleep(1)
        else:
            _label_as_a_team(store, project, truth)
        _print_outcome(store, project, truth)
        while by_hand:
            time.sleep(1)


def _label_as_a_team(store: Store, project: Project, truth: dict[int, str]) -> None:
    log.info(f"{ANNOTATORS} simulated annotators are at work. They slip on {SLIPS:.0%} of tasks.")
    rng, classes, slips = random.Random(0), set(truth.values()), []

    def answer(task: dict[str, Any]) -> str:
        if rng.random() >= SLIPS:
            return truth[task["id"]]
        slips.append(task["id"])
        return rng.choice(sorted(classes - {truth[task["id"]]}))

    url = project.studio.url
    accounts = (Project(Studio(url, sign_up(url).token), project.id) for _ in range(ANNOTATORS))
    team = [SimulatedAnnotator(account, answer) for account in accounts]
    with progress("Labelling"):
        team[0].await_queue(lambda: _is_finished(store, project))
        for annotator in cycle(team):
            if _is_finished(store, project):
                break
            time.sleep(SECONDS_PER_TASK if annotator.answer_next() else 0.5)
    answers = sum(len(annotator.answered) for annotator in team)
    print(f"The simulated team gave {answers:,} answers, and {len(slips)} of them were slips.")


def _is_finished(store: Store, project: Project) -> bool:
    status = load_status(store, project.id)
    if status.phase is Phase.FAILED:
        raise HlqError(status.error)
    return status.phase is Phase.FINISHED


def _print_outcome(store: Store, project: Project, truth: dict[int, str]) -> None:
    exported = {int(row["id"]) for row in native_export(project)}
    outcome = Outcome.load(store)  # which has settled the tasks that two people answered
    assert outcome is not None
    labels = zip(outcome.task_id.tolist(), outcome.label.tolist(), strict=True)
    wrong = sum(code < 0 or outcome.names[code] != truth[task] for task, code in labels)
    status = load_status(store, project.id)
    print(f"Label Studio's export has {len(exported):,} of {len(truth):,} tasks labelled.")
    print(f"Human labels used: {status.human_labels:,} ({status.human_labels / len(truth):.1%})")
    print(f"True error: {wrong / len(truth):.2%} ({wrong} wrong)")
    print(status.promise, flush=True)
