"""The papers' measures of how well a tree suits a labelled data set."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling import Promise
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.levels import diameter, split_to_diameter

SAMPLE = 2000  # levels end in single tasks, and reaching those is slow
LEVELS = 6


@dataclass(frozen=True)
class Diagnosis:
    growth_rate: float  # kappa of Definition 2
    clusterability: list[float]  # Gamma of Definition 4, at levels 0, 1, ...
    separation: float  # the distance between the two closest clusters, in standard deviations
    cluster_error_bound: float  # the lecture's, were the clusters spherical Gaussians
    label_bound: int  # Theorem 7's
    unmet_conditions: list[str]  # of Theorem 7


def diagnose(tree: Tree, truth: NDArray[Any], promise: Promise, seed: int) -> Diagnosis:
    classes, labels = np.unique(truth, return_inverse=True)
    levels = _levels(tree, seed)
    growth = max(1, *(math.log2(len(level)) / depth for depth, level in enumerate(levels) if depth))
    gammas = [_impure_share(level, labels, promise.epsilon / 162) for level in levels]
    clusters = max(len(classes), 2)
    separation = _separation(tree, clusters)
    n, dimensions = tree.points.shape
    return Diagnosis(
        growth_rate=growth,
        clusterability=gammas,
        separation=separation,
        cluster_error_bound=min(1.0, clusters * float(ndtr(-separation / 2))),
        label_bound=label_bound(n, growth, gammas, promise),
        unmet_conditions=_unmet_conditions(n, dimensions, len(classes), promise),
    )


def label_bound(n: int, growth: float, gammas: list[float], promise: Promise) -> int:
    alpha = (math.log(2 * n) + math.log(8 / promise.delta)) / n
    shares = [
        2 ** (growth * level) * 2 * growth * level * promise.epsilon
        + (gamma + math.sqrt(gamma * alpha) + alpha)
        for level, gamma in enumerate(gammas)
    ]
    return math.ceil(n * min(shares))


def _levels(tree: Tree, seed: int) -> list[list[Ints]]:
    rows: Ints = np.random.default_rng(seed).permutation(len(tree.points))[:SAMPLE]
    levels, width = [[rows]], diameter(tree.points[rows])
    for depth in range(1, LEVELS + 1):
        limit = width / 2**depth
        parts = (
            split_to_diameter(tree.points, rows, limit, tree.rule, seed) for rows in levels[-1]
        )
        levels.append([rows for part in parts for rows in part])
    return levels


def _impure_share(level: list[Ints], labels: Ints, tolerance: float) -> float:
    impure = [r for r in level if np.bincount(labels[r]).max() < (1 - tolerance) * len(r)]
    return sum(map(len, impure)) / sum(map(len, level))


def _separation(tree: Tree, wanted: int) -> float:
    clusters = tree.top_clusters(wanted)
    if len(clusters) < 2:
        return 0.0
    deviation = math.sqrt(sum(cluster.scatter for cluster in clusters) / tree.points.size)
    return float(pdist([cluster.centre for cluster in clusters]).min()) / max(deviation, 1e-12)


def _unmet_conditions(n: int, dimensions: int, classes: int, promise: Promise) -> list[str]:
    # Cells cut by hyperplanes have a VC dimension of at least `dimensions`.
    needed = (
        81 * (16 * dimensions * math.log(2 * n) + math.log(8 / promise.delta)) / promise.epsilon**2
    )
    conditions = {
        f"two classes, not {classes}": classes <= 2,
        "epsilon and delta below 1/2": max(promise.epsilon, promise.delta) < 0.5,
        f"at least {needed:.1e} tasks": n >= needed,
    }
    return [condition for condition, is_met in conditions.items() if not is_met]
