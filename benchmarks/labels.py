"""Counts the human labels that each method needs on every npz file of a folder.

python benchmarks/labels.py FOLDER --results runs.jsonl --plot labels.png
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas
from cases import VERSIONS, Case, load
from tables import plot, print_tables
from threadpoolctl import threadpool_limits

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.simulation.run import score

KEY = ("set", "version", "method", "epsilon", "seed")


def run_ours(case: Case, method: str, epsilon: float, seed: int) -> dict:
    """`method` is a strategy, then optionally "+texts" or "/TREE"."""
    strategy, _, tree = method.removesuffix("+texts").partition("/")
    case = Case(case.X, case.named_y, case.texts) if "+texts" in method else Case(case.X, case.y)
    classes, sizes = np.unique(case.y, return_counts=True)
    started, given, history = time.process_time(), 0, []
    labeler = Labeler(
        case.X,
        classes,
        epsilon=epsilon,
        strategy=strategy,
        tree=tree or "kmeans",
        seed=seed,
        texts=case.texts,
    )
    while not labeler.done:
        rows = labeler.ask()
        labeler.tell(rows, case.y[rows])
        given += len(rows)
        history.append((given, labeler.forecast()))
    result = labeler.result()
    found = score(case.y, result.labels, given, len(history), time.process_time() - started)
    forecast = next(forecast for so_far, forecast in history if so_far >= given / 4)
    sought = classes[sizes >= 0.005 * len(case.y)]
    return {
        **asdict(found),
        "forecast_ok": abs(forecast / given - 1) <= 0.3,
        "classes_shown": bool(np.isin(sought, case.y[result.by_human]).all()),
    }


def run_one(folder: Path, key: tuple) -> dict:
    name, version, method, epsilon, seed = key
    case = VERSIONS[version](load(folder / f"{name}.npz"), seed)
    if method == "bargain":
        from rival import run_rival

        with threadpool_limits(1):
            found = asdict(run_rival(case.X, case.y, epsilon, seed))
    else:
        with threadpool_limits(1):
            found = run_ours(case, method, epsilon, seed)
    return dict(zip(KEY, key, strict=True)) | found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="runs found here are reused")
    parser.add_argument(
        "--methods", nargs="+", default=["adaptive", "adaptive+texts", "paper", "bargain"]
    )
    parser.add_argument("--versions", nargs="+", default=["whole"], choices=VERSIONS)
    parser.add_argument("--epsilons", nargs="+", default=[0.05, 0.02], type=float)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    names = sorted(path.stem for path in args.folder.glob("*.npz"))
    wanted = [
        key
        for key in product(
            names, args.versions, args.methods, args.epsilons, range(100, 100 + args.seeds)
        )
        if "+texts" not in key[2]
        or (key[1] == "whole" and (args.folder / f"{key[0]}.csv").exists())
    ]
    args.results.touch()
    runs = {
        tuple(run[k] for k in KEY): run
        for run in map(json.loads, args.results.read_text().splitlines())
    }
    missing = [key for key in wanted if key not in runs]
    with ProcessPoolExecutor(args.processes) as pool, args.results.open("a") as results:
        for key, run in zip(
            missing, pool.map(run_one, [args.folder] * len(missing), missing), strict=True
        ):
            runs[key] = run
            print(json.dumps(run), file=results, flush=True)

    frame = pandas.DataFrame([runs[key] for key in wanted])
    published = args.folder / "baselines.json"
    baselines = (
        json.loads(published.read_text())
        if published.exists() and args.versions == ["whole"]
        else {}
    )
    print_tables(frame, baselines)
    if args.plot:
        plot(frame, baselines, args.plot)


if __name__ == "__main__":
    main()
