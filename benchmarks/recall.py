"""The price of a recall promise, against the QBCB rule of technology-assisted review.

python benchmarks/recall.py FILE.npz ... --shares 0.01 0.025 0.1
"""

import argparse
import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas
from cases import Case, load
from thinning import thinned

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.learning.kernel_learner import KernelLearner
from hlq_ls_plugin.labeling.learning.ranking import depths
from hlq_ls_plugin.labeling.planning.rounds import batch_size
from hlq_ls_plugin.simulation.run import SimulatedTeam, answer_round

DELTA = 0.05
EARLY_LABELS = 200


def run_ours(case: Case, target: float, seed: int) -> dict:
    labeler = Labeler(case.X, [0, 1], delta=DELTA, recall={1: target}, seed=seed)
    labels, forecast = 0, None
    while not labeler.done:
        labels += answer_round(labeler, SimulatedTeam(case.y, case.y))
        if forecast is None and labels >= EARLY_LABELS:
            forecast = labeler.forecast()
    recall = labeler.result().labels[case.y == 1].mean()
    return {"ours": labels, "our_recall": recall, "forecast": (forecast or labels) / labels}


def run_qbcb(case: Case, target: float, seed: int) -> dict:
    """Draw at random until enough members are seen, then review by rank until all are reached.

    The ranking is our learner's, refitted after each batch, and our search's among the tasks that
    it does not score. It starts from our first questions and one member that costs nothing.
    A task that is both drawn and reviewed is paid for once.
    """
    rng, is_member = np.random.default_rng(seed), case.y == 1
    order, wanted = rng.permutation(len(case.y)), math.ceil(math.log(DELTA) / math.log(target))
    drawn = order[: np.searchsorted(np.cumsum(is_member[order]), wanted) + 1]
    labeler = Labeler(case.X, [0, 1], seed=seed)
    learner, labels = KernelLearner(labeler.tree, None), np.full(len(case.y), -1)
    batch = np.append(labeler.ask(), rng.choice(np.flatnonzero(is_member)))
    while True:
        labels[batch] = case.y[batch]
        to_reach = drawn[is_member[drawn] & (labels[drawn] < 0)]
        if not len(to_reach):
            break
        scores = learner.scores(labels)
        depth = depths(labeler.tree.points, None, labels, scores.guess, np.array([1]))[0]
        ranked = np.lexsort([depth, -scores.table[:, [1]].toarray()[:, 0], labels >= 0])
        last = np.flatnonzero(np.isin(ranked, to_reach))[-1]
        batch = ranked[: min(batch_size(int((labels >= 0).sum()), to_go=0), last + 1)]
    paid = np.union1d(drawn, np.flatnonzero(labels >= 0))
    return {"qbcb": len(paid) - 1, "qbcb_recall": is_member[paid].sum() / is_member.sum()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--shares", nargs="+", type=float, default=[0.01, 0.025, 0.1])
    parser.add_argument("--target", type=float, default=0.9)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    runs = []
    for file, share, seed in product(args.files, args.shares, range(100, 100 + args.seeds)):
        case, rare = thinned(load(file), share, 1, args.rows, seed)
        if rare:
            case = Case(case.X, (case.y == rare[0]).astype(int))  # QBCB knows no other classes
            run = {"set": file.stem, "share": share, "tasks": len(case.y)}
            for method in (run_ours, run_qbcb):
                run |= method(case, args.target, seed)
            runs.append(run)
    frame = pandas.DataFrame(runs)
    means = frame.groupby(["share", "set"]).mean()
    print(means.round(3).to_string())
    print("\nQBCB's labels for each of ours, in geometric mean over the sets:")
    print(
        np.exp(np.log(means["qbcb"] / means["ours"]).groupby("share").mean()).round(2).to_string()
    )
    print(f"Runs below the target: {(frame['our_recall'] < args.target).sum()} of {len(frame)}")
    print(f"Early forecasts within 30%: {frame['forecast'].between(0.7, 1.3).mean():.0%}")


if __name__ == "__main__":
    main()
