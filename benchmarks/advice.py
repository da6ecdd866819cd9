"""Counts the human labels that advisers, and the labels of an earlier project, save.

python benchmarks/advice.py FILE... --cases none good calls --results runs.jsonl

A FILE is an npz file as for labels.py, which gets a simulated adviser, or a CSV file of `label`,
recorded `advice`, and perhaps `score` and `text`.

| Case | The run has |
|---|---|
| none | No advice |
| good | Advice on every task: recorded, or 90% right with calibrated scores |
| calls | The same adviser, a round late, where `worth_advice` says, on at most half of the tasks |
| random | Random labels and scores |
| wrong | The good adviser, but sure that all of one class is another |
| second | The second half of the tasks alone |
| taught | That half, taught the human labels of a run on the first half |
| shuffled, swapped | The same, with those labels shuffled, or with two classes swapped in them |
"""

import argparse
import json
import time
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import gettempdir

import numpy as np
import pandas
from cases import load
from threadpoolctl import threadpool_limits

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.text import text_encoder

ADVISED = ("none", "good", "calls", "random", "wrong")
SECOND_HALVES = ("second", "taught", "shuffled", "swapped")
KEY = ("set", "case", "seed")
TEACHERS = 3  # runs on the first half, which the seeds share
EPSILON = 0.05
MODEL = "Xenova/all-MiniLM-L6-v2"


@cache
def read(path: Path, rows: int | None) -> tuple[np.ndarray | None, pandas.DataFrame]:
    if path.suffix == ".npz":
        case = load(path)
        columns = {"label": case.named_y, "text": case.texts} if case.texts else {"label": case.y}
        return case.X[:rows], pandas.DataFrame(columns)[:rows]
    table = pandas.read_csv(path, nrows=rows)
    if "text" not in table:
        return None, table
    kept = Cache(Path(gettempdir()) / "hlq-advice-benchmark")
    return embed(table.text.tolist(), text_encoder(MODEL), kept).vectors, table


def labeler_for(X: np.ndarray | None, table: pandas.DataFrame, seed: int, **advice) -> Labeler:
    texts = table.text.tolist() if "text" in table else None
    return Labeler(X, np.unique(table.label), texts=texts, epsilon=EPSILON, seed=seed, **advice)


def advice_for(table: pandas.DataFrame, case: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng, n = np.random.default_rng([7, seed]), len(table)
    classes, y = np.unique(table.label, return_inverse=True)
    if case == "random":
        return rng.choice(classes, n), rng.random(n)
    if "advice" in table:
        advice = table.advice.to_numpy(copy=True)
        scores = table.score.to_numpy(copy=True) if "score" in table else np.full(n, np.nan)
    else:
        scores, other = rng.beta(4.5, 0.5, n), (y + rng.integers(1, len(classes), n)) % len(classes)
        advice = classes[np.where(rng.random(n) < scores, y, other)]
    if case == "wrong":
        victim, instead = rng.choice(len(classes), 2, replace=False)
        advice[y == victim] = classes[instead]
        scores[y == victim] = rng.uniform(0.95, 1, (y == victim).sum())
    return advice, scores


def run_advised(X: np.ndarray | None, table: pandas.DataFrame, case: str, seed: int) -> dict:
    y, (advice, scores) = table.label.to_numpy(), advice_for(table, case, seed)
    given = {} if case in ("none", "calls") else {"advice": advice, "advice_scores": scores}
    labeler = labeler_for(X, table, seed, **given)
    has_advice, late = np.full(len(y), bool(given)), np.empty(0, int)
    intervals = []  # for each round: whether it held the true accuracy, and its width
    while not labeler.done:
        rows = labeler.ask()
        if case == "calls":
            labeler.advise(late, advice[late], scores[late])
            has_advice[late] = True
            late = labeler.worth_advice("adviser", len(y) // 2 - has_advice.sum())
        labeler.tell(rows, y[rows])
        for rate in (standing.accuracy for standing in labeler.advisers() if standing.accuracy):
            truth = np.mean((advice == y)[has_advice])
            intervals.append((rate.low <= truth <= rate.high, rate.high - rate.low))
    found = outcome(labeler, y) | {"calls": int(has_advice.sum()) + len(late)}
    if intervals:
        held, width = np.array(intervals).T
        found |= {"held": held.mean(), "held_at_end": held[-1], "width_at_end": width[-1]}
    return found


@cache
def teacher(path: Path, rows: int | None, seed: int) -> np.ndarray:
    """The rows that people labelled in a run on the first half."""
    X, table = read(path, rows)
    half = table[: len(table) // 2]
    labeler = labeler_for(X[: len(half)], half, seed)
    outcome(labeler, half.label.to_numpy())
    return np.flatnonzero(labeler.result().by_human)


def run_second_half(path: Path, rows: int | None, case: str, seed: int) -> dict:
    X, table = read(path, rows)
    tasks = np.arange(len(table) // 2, len(table))
    earlier = tasks[:0] if case == "second" else teacher(path, rows, seed % TEACHERS)
    both, rng = np.append(tasks, earlier), np.random.default_rng(seed)
    y = table.label.to_numpy()[both]
    labels = y[len(tasks) :]
    if case == "shuffled":
        labels = rng.permutation(labels)
    elif case == "swapped":
        a, b = rng.choice(np.unique(y), 2, replace=False)
        labels = np.where(labels == a, b, np.where(labels == b, a, labels))
    labeler = labeler_for(X[both], table.iloc[both], seed)
    labeler.teach(np.arange(len(tasks), len(both)), labels)
    return outcome(labeler, y)


def outcome(labeler: Labeler, y: np.ndarray) -> dict:
    while not labeler.done:
        rows = labeler.ask()
        labeler.tell(rows, y[rows])
    result = labeler.result()
    error = np.mean((result.labels != y)[result.by_human | result.by_machine])
    return {"labels": int(result.by_human.sum()), "error": error, "broken": int(error > EPSILON)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cases", nargs="+", default=ADVISED, choices=ADVISED + SECOND_HALVES)
    parser.add_argument("--results", type=Path, required=True, help="runs found here are reused")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rows", type=int, help="use only the first so many")
    args = parser.parse_args()

    args.results.touch()
    lines = map(json.loads, args.results.read_text().splitlines())
    runs, wanted = {tuple(run[name] for name in KEY): run for run in lines}, []
    for path, case, seed in product(args.files, args.cases, range(100, 100 + args.seeds)):
        X, table = read(path, args.rows)
        wanted.append(key := (f"{path.stem}, {len(table)}", case, seed))
        if key in runs:
            continue
        started = time.process_time()
        with threadpool_limits(1):
            if case in ADVISED:
                found = run_advised(X, table, case, seed)
            else:
                found = run_second_half(path, args.rows, case, seed)
        seconds = time.process_time() - started
        runs[key] = dict(zip(KEY, key, strict=True)) | found | {"seconds": seconds}
        with args.results.open("a") as results:
            print(json.dumps(runs[key]), file=results)
    frame = pandas.DataFrame([runs[key] for key in wanted]).drop(columns="seed")
    print(frame.groupby(["set", "case"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
