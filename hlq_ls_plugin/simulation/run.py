"""One whole run against known labels."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from hlq_ls_plugin.labeling import Labeler


@dataclass(frozen=True)
class Score:
    tasks: int
    human_labels: int
    error: float
    machine_error: float  # among the machine labels alone
    macro_f1: float
    worst_recall: float
    rounds: int
    seconds: float


def score(
    truth: NDArray[Any], labels: NDArray[Any], human_labels: int, rounds: int, seconds: float
) -> Score:
    # As class indices, since scikit-learn takes labels such as 0.5 for a regression's.
    _, codes = np.unique(np.concatenate([truth, labels]), return_inverse=True)
    true, given = np.split(codes, 2)
    wrong = int((true != given).sum())
    _, recall, f1, _ = precision_recall_fscore_support(
        true, given, labels=np.unique(true), zero_division=0
    )
    return Score(
        tasks=len(truth),
        human_labels=human_labels,
        error=wrong / len(truth),
        machine_error=wrong / max(len(truth) - human_labels, 1),
        macro_f1=float(f1.mean()),
        worst_recall=float(recall.min()),
        rounds=rounds,
        seconds=seconds,
    )


def simulate(vectors: Any, truth: NDArray[Any], **settings: Any) -> tuple[Score, Labeler]:
    """The labeler sees only the labels that it asks for."""
    started, rounds = time.perf_counter(), 0
    labeler = Labeler(vectors, np.unique(truth).tolist(), **settings)
    while not labeler.done:
        rows = labeler.ask()
        labeler.tell(rows, truth[rows].tolist())
        rounds += 1
    result = labeler.result()
    seconds = time.perf_counter() - started
    return score(truth, result.labels, int(result.by_human.sum()), rounds, seconds), labeler
