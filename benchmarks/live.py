"""A whole run on a new local Label Studio, with simulated annotators.

python benchmarks/live.py texts.csv | 100000 [--serve] [--annotators 20]
"""

import argparse
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import httpx
import numpy as np
from team import Team

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.demo.projects import choices_config, create_project, native_export
from hlq_ls_plugin.demo.servers import ALLOW_LOCAL_BACKEND, local_backend, local_studio
from hlq_ls_plugin.reporting.outcome import Outcome
from hlq_ls_plugin.reporting.publish import reported_campaign
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.simulation.files import read_labelled
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.web.report import project_page

TOPICS = {
    "weather": "rain snow wind forecast sunny cloudy storm cold",
    "music": "song album jazz guitar singer playlist band concert",
    "food": "pizza soup recipe dinner restaurant pasta salad bake",
    "travel": "flight hotel train airport ticket luggage trip passport",
}


def source_tasks(source: str) -> tuple[list[str], list[str]]:
    """The tasks' texts and labels."""
    if source.isdecimal():
        rng, anything = np.random.default_rng(0), " ".join(TOPICS.values()).split()
        labels = rng.choice(list(TOPICS), int(source)).tolist()
        words = (
            [*rng.choice(TOPICS[label].split(), 4), *rng.choice(anything, 3)] for label in labels
        )
        return [" ".join(rng.permutation(text)) for text in words], labels
    data = read_labelled(Path(source))
    return data.texts, data.labels.tolist()


def probe(url: str, project: Project, times: dict[str, list[float]], team: Team) -> None:
    body = {"project": f"{project.id}.0", "action": "ANNOTATION_CREATED"}
    with httpx.Client(base_url=url) as client:
        while not team.is_over:
            for path, seconds in times.items():
                reply = client.get(path) if path == "/health" else client.post(path, json=body)
                seconds.append(reply.raise_for_status().elapsed.total_seconds())
            time.sleep(0.3)


def print_outcome(project: Project, store: Store, truth: dict[int, str], team: Team) -> None:
    rows = native_export(project)
    people = Counter(row["id"] for row in rows if row["lead_time"])
    machine = Counter(row["id"] for row in rows if not row["lead_time"])
    outcome = Outcome.load(store)
    labels = zip(outcome.task_id.tolist(), outcome.label.tolist(), strict=True)
    error = np.mean([code < 0 or outcome.names[code] != truth[task] for task, code in labels])
    print(f"Tasks in the native CSV export: {len(people | machine):,} of {len(truth):,}")
    print(f"Tasks that two annotators labelled: {sum(count > 1 for count in people.values())}")
    print(
        f"Machine labels beside another label: {sum(machine[t] + people[t] > 1 for t in machine)}"
    )
    print(f"Answers: {people.total():,}; wrong or missing in hlq's export: {error:.2%}")
    for event, count in team.events.items():
        print(f"{event}: {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a labelled CSV, or a number of synthetic texts")
    parser.add_argument("--serve", action="store_true", help="otherwise `hlq run`, with guards on")
    parser.add_argument("--annotators", type=int, default=1)
    parser.add_argument("--pause", type=float, default=0.1, help="mean seconds for an answer")
    parser.add_argument("--early", action="store_true", help="people begin before the queue does")
    parser.add_argument(
        "--slips", type=float, default=0, help="the share of answers that are slips"
    )
    parser.add_argument("--second-opinions", action="store_true")
    parser.add_argument("--report", type=Path)
    args = parser.parse_args()
    contents, labels = source_tasks(args.source)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        login = stack.enter_context(
            local_studio(folder / "studio", ALLOW_LOCAL_BACKEND if args.serve else {})
        )
        studio, config = (
            Studio(login.url, login.token),
            choices_config("Text", "content", sorted(set(labels))),
        )
        project, ids = create_project(
            studio, Path(args.source).stem, config, [{"content": c} for c in contents]
        )
        truth = dict(zip(ids, labels, strict=True))
        team = Team(project, truth, args.annotators, args.pause, args.slips)
        store = stack.enter_context(StateDir(folder, login.url).open(project.id))
        started = time.perf_counter()
        latencies = {"/health": [], "/setup": [], "/webhook": []} if args.serve else {}
        command = [
            sys.executable,
            "-m",
            "hlq_ls_plugin",
            "run",
            f"--project={project.id}",
            f"--state-dir={folder}",
        ]
        flags = ["--second-opinions"] * args.second_opinions
        command, environment = command + flags, os.environ | login.environment

        with ExitStack() as driver:
            if args.serve:
                url = driver.enter_context(local_backend(login, folder, *flags))
                studio.send("POST", "/api/ml/", {"project": project.id, "url": url, "title": "hlq"})
                prober = threading.Thread(target=probe, args=(url, project, latencies, team))
                prober.start()
                driver.callback(prober.join)
            else:
                driver.enter_context(subprocess.Popen(command, env=environment))
            driver.callback(team.stop)
            phases = set()
            while phases.isdisjoint(("finished", "failed")):
                status = load_status(store, project.id)
                team.queue_is_open = status.phase == "labelling"
                if status.queued or args.early:
                    team.start()
                is_loading = status.phase == "labelling" and status.provable is None
                if (stage := "first questions" if is_loading else status.phase) not in phases:
                    phases.add(stage)
                    seconds = time.perf_counter() - started
                    print(
                        f"{seconds:.0f} s, {status.answers:,} answers:",
                        stage,
                        status.error,
                        flush=True,
                    )
                time.sleep(0.5)

        print_outcome(project, store, truth, team)
        for path, seconds in latencies.items():
            slow = 1000 * np.quantile(seconds, 0.99)
            print(f"{path}: 99th percentile {slow:.0f} ms, of {len(seconds):,} calls")
        started = time.perf_counter()
        page = project_page(store, project.id, login.url)
        print(f"Report page: {time.perf_counter() - started:.2f} s, {len(page) / 1e6:.1f} MB")
        if args.report:
            args.report.write_text(page)
        started = time.perf_counter()
        restart = subprocess.run(
            command, env=environment, check=True, capture_output=True, text=True
        )
        print(f"Restart: {time.perf_counter() - started:.0f} s")
        print(f"Embedded again: {'Embedding' in restart.stderr}")
        campaign = reported_campaign(project, store, folder)
        campaign.step(), campaign.step()
        print(f"Idle poll: {timeit(campaign.step, number=5) / 5:.2f} s")


if __name__ == "__main__":
    main()
