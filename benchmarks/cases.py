"""Benchmark data: the npz files of a folder, harder versions of them, and a synthetic set."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from hlq_ls_plugin.simulation.files import read_labelled


@dataclass(frozen=True)
class Case:
    X: np.ndarray
    y: np.ndarray
    texts: list[str] | None = None
    named_y: np.ndarray | None = None  # the labels as the texts' file has them

    def rows(self, kept: np.ndarray) -> "Case":
        return Case(self.X[kept], self.y[kept])


def first(case: Case, rows: int) -> Case:
    return case.rows(np.arange(min(rows, len(case.y))))


def noisy(case: Case) -> Case:
    case, rng = first(case, 5000), np.random.default_rng(0)
    classes, y = np.unique(case.y, return_inverse=True)
    other = (y + rng.integers(1, len(classes), len(y))) % len(classes)
    return replace(case, y=np.where(rng.random(len(y)) < 0.1, other, y))


def narrow(case: Case) -> Case:
    case = first(case, 5000)
    centred = case.X - case.X.mean(axis=0)
    return replace(case, X=centred @ np.linalg.eigh(centred.T @ centred)[1][:, -5:])


def rare(case: Case, seed: int) -> Case:
    """One of the classes that are large enough, cut down to 0.5% of the rows."""
    case = first(case, 10_000)
    classes, sizes = np.unique(case.y, return_counts=True)
    chosen = np.random.default_rng(seed).choice(classes[sizes >= 0.005 * len(case.y)])
    inside = case.y == chosen
    return case.rows(~inside | (np.cumsum(inside) <= np.ceil((~inside).sum() / 199)))


VERSIONS = {
    "whole": lambda case, seed: case,
    "10000-rows": lambda case, seed: first(case, 10_000),
    "1000-rows": lambda case, seed: first(case, 1000),
    "10%-noise": lambda case, seed: noisy(case),
    "5-dimensions": lambda case, seed: narrow(case),
    "rare-class": rare,
}


@lru_cache(maxsize=1)
def load(path: Path) -> Case:
    data, twin = read_labelled(path), path.with_suffix(".csv")
    case = Case(data.vectors.astype(np.float32), data.labels)
    if not twin.exists():
        return case
    written = read_labelled(twin)
    return replace(case, texts=written.texts, named_y=written.labels)


def synthetic(n: int, dimensions: int = 384) -> Case:
    """20 overlapping classes, each of 10 topics, near a 24-dimensional subspace."""
    rng = np.random.default_rng(0)
    topics = rng.standard_normal((200, 24), np.float32)
    axes = rng.standard_normal((24, dimensions), np.float32) / 24**0.5
    topic, X = rng.integers(200, size=n), rng.standard_normal((n, dimensions), np.float32)
    for rows in np.array_split(np.arange(n), n // 50_000 + 1):
        latent = topics[topic[rows]] + rng.standard_normal((len(rows), 24), np.float32)
        X[rows] = X[rows] / 2 + latent @ axes
    return Case(X, topic % 20)
