"""Counts the human labels that each method needs on every npz file of a folder.

python benchmarks/labels.py FOLDER --results runs.jsonl --plot labels.png
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas
from cases import VERSIONS, Case, load
from tables import plot, print_tables
from threadpoolctl import threadpool_limits

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.vectors import text_model_for
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.text import text_encoder
from hlq_ls_plugin.simulation.run import simulate

KEY = ("set", "version", "method", "epsilon", "seed")


def run_ours(case: Case, method: str, epsilon: float, seed: int, cache: Path) -> dict:
    """`method` is a strategy, then optionally "+texts", "+models" or "/TREE".

    "+models" starts from the raw texts, as `hlq simulate` does. The others keep the file's vectors.
    """
    name, _, content = method.partition("+")
    strategy, _, tree = name.partition("/")
    settings = {"epsilon": epsilon, "strategy": strategy, "tree": tree or "kmeans", "seed": seed}
    X, y = case.X, case.y
    if content:
        y, settings["texts"] = case.named_y, case.texts
    if content == "models":
        model = text_model_for(case.texts, Options(), cache)
        X = embed(case.texts, text_encoder(model.name), Cache(cache)).vectors
        settings["cache_dir"] = cache if model.is_default else None
    started = time.process_time()
    found, labeler = simulate(X, y, **settings)
    classes, sizes = np.unique(y, return_counts=True)
    shown = np.isin(classes[sizes >= 0.005 * len(y)], y[labeler.result().by_human])
    seconds = time.process_time() - started
    return {**asdict(found), "seconds": seconds, "classes_shown": bool(shown.all())}


def run_one(folder: Path, cache: Path, key: tuple) -> dict:
    name, version, method, epsilon, seed = key
    case = VERSIONS[version](load(folder / f"{name}.npz"), seed)
    if method == "bargain":
        from rival import run_rival

        with threadpool_limits(1):
            found = asdict(run_rival(case.X, case.y, epsilon, seed))
    else:
        with threadpool_limits(1):
            found = run_ours(case, method, epsilon, seed, cache)
    return dict(zip(KEY, key, strict=True)) | found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="runs found here are reused")
    parser.add_argument(
        "--methods",
        nargs="+",
        default=["adaptive", "adaptive+texts", "adaptive+models", "paper", "bargain"],
    )
    parser.add_argument("--cache", type=Path, default=Path("cache"), help="for the texts' vectors")
    parser.add_argument("--sets", nargs="+", help="if not all in the folder")
    parser.add_argument("--versions", nargs="+", default=["whole"], choices=VERSIONS)
    parser.add_argument("--epsilons", nargs="+", default=[0.05, 0.02], type=float)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    names = args.sets or sorted(path.stem for path in args.folder.glob("*.npz"))
    wanted = [
        key
        for key in product(
            names, args.versions, args.methods, args.epsilons, range(100, 100 + args.seeds)
        )
        if "+" not in key[2] or (key[1] == "whole" and (args.folder / f"{key[0]}.csv").exists())
    ]
    args.results.touch()
    runs = {
        tuple(run[k] for k in KEY): run
        for run in map(json.loads, args.results.read_text().splitlines())
    }
    missing = [key for key in wanted if key not in runs]
    with ProcessPoolExecutor(args.processes) as pool, args.results.open("a") as results:
        for key, run in zip(
            missing, pool.map(partial(run_one, args.folder, args.cache), missing), strict=True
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
