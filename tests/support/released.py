"""The release that wrote format 1, from this repository's history, run up to each stage."""

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.proxy import until

FORMAT_1 = "8a0ecce"
STAGES = ("labelling", "writing", "finished")


def unpack(folder):
    command = ["git", "archive", FORMAT_1, "src"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if done.returncode:
        pytest.skip(f"This copy has no commit {FORMAT_1}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "src"


def run_until(stage, site, source, annotators):
    """Leaves the project and the state as a kill at that stage would. Returns the open task."""
    worker, slow = annotators
    grace = 600 if stage == "writing" else 0
    flags = ["--embeddings-field=vector", "--epsilon=0.2", f"--grace-seconds={grace}"]
    site.store.__exit__()
    site.state.path(site.project.id).unlink()
    in_hand = None
    with subprocess.Popen(**site.command("run", *flags, PYTHONPATH=str(source)), cwd=source) as run:
        until(lambda: site.project.settings()["model_version"] == "hlq-queue")
        while site.project.settings()["sampling"] == "Uncertainty sampling":
            if stage == "labelling" and len(worker.answered) >= 14:
                break
            worker.answer_next()
            if stage == "writing":
                if in_hand:
                    slow.submit(in_hand["id"], site.truth[in_hand["id"]])
                in_hand = slow.next_task()
        if stage == "finished":
            assert run.wait(180) == 0
        elif stage == "writing":
            until(site.machine_annotations)
        run.kill()
    return in_hand and in_hand["id"]
