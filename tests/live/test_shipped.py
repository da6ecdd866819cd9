"""What users get: the wheel, the demo and the examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.variants import cases

ROOT = Path(__file__).parents[2]


def python(*arguments, **settings):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_the_demo():
    output = python("-m", "hlq_ls_plugin", "demo", timeout=900)
    assert "has 1,797 of 1,797 tasks labelled" in output
    assert int(re.search(r"(\d+) of them were slips", output)[1]) > 0
    assert int(re.search(r"Human labels used: (\d+) ", output)[1]) < 600
    assert float(re.search(r"True error: ([\d.]+)%", output)[1]) <= 5


def test_the_wheel_runs_the_main_job_in_a_clean_environment(site, tmp_path):
    python("-m", "uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    python("-m", "uv", "venv", "--python", sys.executable, tmp_path / "venv")
    place = ("--python", tmp_path / "venv")
    python("-m", "uv", "pip", "install", *place, *tmp_path.glob("*.whl"), cwd=tmp_path)
    installed = {
        line.partition("==")[0] for line in python("-m", "uv", "pip", "freeze", *place).split()
    }
    assert "label-studio-sdk" in installed and not installed & {"torch", "label-studio"}

    hlq, settings = tmp_path / "venv/bin/hlq", {"env": site.command()["env"], "cwd": tmp_path}
    flags = ["--embeddings-field=vector", "--epsilon=0.2", "--grace-seconds=1"]
    with subprocess.Popen([hlq, "run", *flags], **settings) as run:
        site.annotator().work_until(lambda: run.poll() is not None, pause=0.1)
    assert run.returncode == 0
    site.check()
    subprocess.run([hlq, "report"], check=True, **settings)
    shipped = next((tmp_path / "venv/lib").glob("*/site-packages/hlq_ls_plugin"))
    for folder in ("web/assets", "web/templates/sections"):
        assert names_in(shipped / folder) == names_in(ROOT / "hlq_ls_plugin" / folder)
    assert "Map of the tasks" in (tmp_path / "hlq-report.html").read_text()


@pytest.mark.parametrize(
    "name", cases(["text_project", "image_project", "own_embeddings", "moderation"], ["moderation"])
)
def test_project_examples(name, login, tmp_path):
    environment = {**os.environ, **login.environment, "HLQ_STATE_DIR": str(tmp_path)}
    output = python(ROOT / "examples" / f"{name}.py", env=environment, timeout=600)
    exported, tasks, wrong = map(
        int, re.search(r"Exported (\d+) of (\d+) labels; (\d+)", output).groups()
    )
    assert exported == tasks and wrong <= 0.2 * tasks and "by machine" in output
    assert " missed (" in output and ("belong to spam" in output) == (name == "moderation")


def test_the_library_example():
    output = python(ROOT / "examples/library_only.py")
    ours, all_true = map(float, re.findall(r"labels: ([\d.]+)", output))
    assert ours > all_true - 0.05
