"""The recall of rare classes under default settings, with the search for them and without.

python benchmarks/rare.py FILE.npz ... --shares 0.01 0.025

One, two or three classes are thinned, in turn with the seed. A share of 0 leaves a set as it is,
and measures all its classes.
"""

import argparse
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas
from cases import Case, first, load
from thinning import thinned

from hlq_ls_plugin.labeling.planning.parameters import SEARCH
from hlq_ls_plugin.simulation.run import simulate


def measure(case: Case, classes: list, seed: int) -> dict:
    score, labeler = simulate(case.X, case.y, seed=seed)
    without, result = score, labeler.result()
    if labeler.state()["searched"].any():
        with patch.dict(vars(SEARCH), rare_gain=1e9, common_gain=1e9):
            without = simulate(case.X, case.y, seed=seed)[0]
    in_interval = [
        missed.low <= ((case.y == label) & (result.labels != label)).sum() <= missed.high
        for label, missed in result.missed.items()
        if label in classes
    ]
    return {
        "labels": score.answers,
        "labels_without": without.answers,
        "recall": np.mean([score.recall[label] for label in classes]),
        "recall_without": np.mean([without.recall[label] for label in classes]),
        "worst": min(score.recall[label] for label in classes),
        "macro_f1": score.macro_f1,
        "macro_f1_without": without.macro_f1,
        "in_interval": np.sum(in_interval) / len(classes),
        "weak": sum(missed.weak for missed in result.missed.values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--shares", nargs="+", type=float, default=[0.01, 0.025])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    runs = []
    for file, share, seed in product(args.files, args.shares, range(100, 100 + args.seeds)):
        case = first(load(file), args.rows)
        classes = np.unique(case.y).tolist()
        if share:
            case, classes = thinned(load(file), share, 1 + seed % 3, args.rows, seed)
        if classes:
            runs.append({"set": file.stem, "share": share} | measure(case, classes, seed))
    frame = pandas.DataFrame(runs)
    print(frame.groupby(["set", "share"]).mean().round(3).to_string())
    cost = np.exp(np.log(frame["labels"] / frame["labels_without"]).mean())
    print(f"\nLabels against no search, in geometric mean: {cost:.2f}")
    print(frame[["recall", "recall_without", "in_interval"]].mean().round(3).to_string())
    for column, words in (("recall", "Mean recall"), ("worst", "Some class")):
        print(f"{words} under 0.8: {(frame[column] < 0.8).sum()} of {len(frame)} runs")


if __name__ == "__main__":
    main()
