"""Estimates for reports. Nothing here is part of the promise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling.answers import Answers
from hlq_ls_plugin.labeling.strategy import Draws
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import closeness

NEIGHBOURS = 7
MAX_COMPARED = 5_000


@dataclass(frozen=True)
class Precision:
    estimate: float
    low: float
    high: float
    draws: int


def precision(draws: Draws, answers: Answers, among: Ints) -> Precision | None:
    """How often the guesses were right on the draws `among`, with a 95% interval."""
    among = among[answers.evidence[draws.row[among]] >= 0]
    if len(among) == 0:
        return None
    weight = draws.stake[among] / draws.rate[among]
    right = answers.evidence[draws.row[among]] == draws.guess[among]
    share = float(np.average(right, weights=weight))
    size = weight.sum() ** 2 / np.square(weight).sum()  # the effective sample size
    hits, misses = share * size, (1 - share) * size
    low = betaincinv(hits, misses + 1, 0.025) if right.any() else 0
    high = betaincinv(hits + 1, misses, 0.975) if not right.all() else 1
    return Precision(share, float(low), float(high), len(among))


def out_of_place(tree: Tree, answers: Answers) -> list[tuple[int, int]]:
    """Rows whose nearest human labels all agree on another class, with that class."""
    rows = np.flatnonzero(answers.labelled)[:MAX_COMPARED]
    if len(rows) <= NEIGHBOURS:
        return []
    close = closeness(tree.points[rows], tree.points[rows])
    np.fill_diagonal(close, -np.inf)
    labels = answers.current[rows]
    around = labels[np.argpartition(close, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]]
    odd = (around == around[:, :1]).all(axis=1) & (around[:, 0] != labels)
    return list(zip(rows[odd].tolist(), around[odd, 0].tolist(), strict=True))
