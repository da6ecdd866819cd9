"""Which tasks teach the most."""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.planning.parameters import LESSONS
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import closeness

REPEAT_PENALTY = 0.5  # not infinite, since people may answer copies differently


def unvisited_centres(tree: Tree, clusters: int, visited: Mask, available: Mask) -> Ints:
    """A central task from each top cluster that nobody has visited, the remotest first."""
    chosen = []
    for cluster in tree.top_clusters(clusters):
        rows = tree.rows(cluster)
        if visited[rows].any() or not available[rows].any():
            continue
        rows = rows[available[rows]]
        rows = rows[:: len(rows) // 500 + 1]
        chosen.append(rows[closeness(cluster.centre[None], tree.points[rows]).argmax()])
    centres = np.array(chosen, np.intp)
    if len(centres) and visited.any():
        points = tree.points[centres]
        nearest = closeness(points, tree.points[np.flatnonzero(visited)[:5000]]).max(axis=1)
        centres = centres[np.argsort(nearest - np.square(points).sum(axis=1) / 2)]
    return centres


def least_certain(
    tree: Tree,
    margin: Floats,
    available: Mask,
    wanted: int,
    rng: np.random.Generator,
    awaited: Ints | None = None,
) -> Ints:
    """Tasks with low margins, spread over the leaves so that near-copies do not fill a batch.

    Exact copies of one of them, or of a task whose answer is `awaited`, come much later.
    """
    rows = np.flatnonzero(available)
    doubt = margin[rows] + LESSONS.jitter * rng.random(len(rows))
    is_repeated = np.ones(len(rows), bool)
    is_repeated[np.unique(tree.original[rows], return_index=True)[1]] = False
    if awaited is not None:
        is_repeated |= np.isin(tree.original[rows], tree.original[awaited])
    doubt += REPEAT_PENALTY * is_repeated
    rows = rows[np.argsort(doubt)[: LESSONS.shortlist * wanted]]
    by_leaf = np.argsort(tree.leaf_of[rows], kind="stable")
    leaves = tree.leaf_of[rows[by_leaf]]
    rank = np.empty(len(rows))  # how many tasks of the same leaf come before each one
    rank[by_leaf] = np.arange(len(rows)) - np.searchsorted(leaves, leaves)
    return rows[np.argsort(np.minimum(rank, 2), kind="stable")[:wanted]]
