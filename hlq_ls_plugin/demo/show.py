"""The demo: a whole run on a real, local Label Studio."""

import json
import logging
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.demo.annotator import SimulatedAnnotator
from hlq_ls_plugin.demo.projects import digits_project, native_export
from hlq_ls_plugin.demo.servers import local_backend, local_studio
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project

SECONDS_PER_TASK = 0.1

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
        params = {"embeddings_field": "pixels"} | ({} if by_hand else {"grace_seconds": 2})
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
            log.info("A simulated annotator is labelling the tasks that hlq asks for.")
            annotator = SimulatedAnnotator(project, lambda task: truth[task["id"]])
            with progress("Labelling"):
                annotator.work_until(lambda: _is_finished(store, project), SECONDS_PER_TASK)
        _print_outcome(store, project, truth)
        while by_hand:
            time.sleep(1)


def _is_finished(store: Store, project: Project) -> bool:
    status = load_status(store, project.id)
    if status.phase is Phase.FAILED:
        raise HlqError(status.error)
    return status.phase is Phase.FINISHED


def _print_outcome(store: Store, project: Project, truth: dict[int, str]) -> None:
    exported = {int(row["id"]): row["label"] for row in native_export(project)}
    wrong = sum(exported.get(task) != label for task, label in truth.items())
    status = load_status(store, project.id)
    print(f"Label Studio's export has {len(exported):,} of {len(truth):,} tasks labelled.")
    print(f"Human labels used: {status.human_labels:,} ({status.human_labels / len(truth):.1%})")
    print(f"True error: {wrong / len(truth):.2%} ({wrong} wrong)")
    print(status.promise, flush=True)
