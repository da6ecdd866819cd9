"""How long each page takes, on a synthetic finished run. It needs no Label Studio.

python benchmarks/pages.py [--tasks 100000] [--classes 77] [--regions]
"""

import argparse
import json
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi.testclient import TestClient

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.records import Run, Sync
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.demo.projects import choices_config
from hlq_ls_plugin.reporting import findings as found
from hlq_ls_plugin.reporting.history import History
from hlq_ls_plugin.reporting.outcome import AUTO, HUMAN, Outcome
from hlq_ls_plugin.reporting.prices import EPSILONS
from hlq_ls_plugin.reporting.status import Status
from hlq_ls_plugin.reporting.survey import CLUSTERS
from hlq_ls_plugin.web.app import create_app
from hlq_ls_plugin.web.report import project_page
from hlq_ls_plugin.web.settings import ServeSettings
from tests.support.dashboard import mock_studio

SPANS = (
    '<View><Text name="content" value="$text"/>'
    '<Labels name="label" toName="content"><Label value="word"/></Labels></View>'
)


def store_run(store: Store, n: int, labels: Sequence[str], config: str = "") -> None:
    """People labelled every fifth task, and the audit found us wrong on a quarter of those."""
    rng, ids, names = np.random.default_rng(0), np.arange(1, n + 1), sorted(labels)
    label, is_human = ids // 5 % len(names), ids % 5 == 0
    cluster, answers, bound = label % CLUSTERS + 1, n // 5, n // 25
    Outcome(
        task_id=ids,
        label=label,
        source=np.where(is_human, HUMAN, AUTO),
        confidence=np.where(is_human, np.nan, rng.uniform(0.5, 1, n)),
        cluster=cluster,
        place=(0.8 * rng.random((len(names), 2))[label] + 0.2 * rng.random((n, 2))).astype("f2"),
        names=names,
    ).save(store)
    wrong = ids[19::20] - 1
    precision = found.Precision(estimate=0.9, low=0.8, high=0.95, draws=30)
    missed = found.Missed(estimate=2, low=0, high=5, weak=False)
    classes = names if len(names) < 1000 else []
    store.put(
        Run(phase="finished", title="Synthetic"),
        Sync(config=config or choices_config("Text", "text", names)),
        History(
            points=[(a, 1 - 0.95 * a / answers) for a in range(0, answers, answers // 400 + 1)]
        ),
        Status(
            project=1,
            tasks=n,
            human_labels=answers,
            machine_labels=n - answers,
            forecast=answers,
            epsilon=0.05,
            delta=0.05,
            promise=f"With 95% confidence, at most {bound:,} of the {n:,} labels are wrong.",
            certificate={"n": n, "max_errors": bound},
        ),
        found.Findings(
            precision=dict.fromkeys(classes, precision),
            missed=dict.fromkeys(classes, missed),
            prices=[
                found.Price(epsilon=e, second_opinions=two, low=cost, middle=cost, high=cost)
                for two in (False, True)
                for e in EPSILONS
                if (cost := round(answers * max(0.05 / e, 1) ** 0.5))
            ],
            tree=np.unique(cluster).tolist(),
            clusters=[
                found.Cluster(
                    number=number,
                    draws=int((cluster[is_human] == number).sum()),
                    wrong=int((cluster[wrong] == number).sum()),
                    examples=[
                        found.Example(task=t, image=None) for t in ids[cluster == number][:3]
                    ],
                )
                for number in np.unique(cluster)
            ],
            doubts=[
                found.Doubt(int(r) + 1, None if config == SPANS else names[label[r] - 1], "audit")
                for r in wrong
            ],
        ),
    )
    words = "which is about as long as a question to a bank, or a short review"
    store.replace_tasks(
        [{"id": i, "data": {"text": f"text {i}, {words}"}} for i in ids.tolist()], ()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=77)
    parser.add_argument("--regions", action="store_true", help="spans, so each label differs")
    args = parser.parse_args()
    labels = [f"class {index:02}" for index in range(args.classes)]
    paths = ["/tasks?of=class&key=class 01", "/tasks?of=pair&key=class 00&key=class 01"]
    if args.regions:
        spans = ({"start": i, "end": i + 4, "labels": ["word"]} for i in range(args.tasks))
        labels, paths = [json.dumps([span | {"text": "text"}]) for span in spans], []
    paths += ["/tasks", "/tasks?of=cluster&key=1", "/map", "/tasks/7/tip", "/change?percent=2"]
    with TemporaryDirectory() as folder, mock_studio({1: "Synthetic"}) as (studio, _):
        state = StateDir(Path(folder), studio)
        store_run(store := state.open(1), args.tasks, labels, SPANS * args.regions)
        app = create_app(ServeSettings(state, "key", None, {}, [], studio))
        with TestClient(app, base_url="http://localhost") as client:
            time.sleep(5)  # the server has started, and has listed the projects
            for path in ["/", *(f"/projects/1{path}" for path in ["", *paths])]:
                began = time.process_time()
                replies = [client.get(path).raise_for_status() for _ in range(9)]
                cpu = (time.process_time() - began) / len(replies)
                seconds = [reply.elapsed.total_seconds() for reply in replies]
                print(
                    f"{path}: median {statistics.median(seconds):.3f} s, "
                    f"slowest {max(seconds):.3f} s, mean CPU time {cpu:.3f} s, "
                    f"{len(replies[0].content) / 1e3:,.0f} kB"
                )
        started = time.perf_counter()
        size = len(project_page(store, 1, studio)) / 1e6
        print(f"hlq report: {time.perf_counter() - started:.2f} s, {size:.1f} MB")


if __name__ == "__main__":
    main()
