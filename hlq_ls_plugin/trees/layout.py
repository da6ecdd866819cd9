"""A flat map of the tasks."""

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.trees.neighbours import closeness
from hlq_ls_plugin.trees.tree import Tree

LANDMARKS = 300
ANCHORS = 4


def flat_map(tree: Tree) -> Floats:
    """Positions in the unit square. Only cluster centres go through t-SNE, so any size is quick."""
    from sklearn.manifold import TSNE

    rng = np.random.default_rng(0)
    centres = np.array([cluster.centre for cluster in tree.top_clusters(LANDMARKS)])
    if len(centres) <= ANCHORS:
        return rng.random((len(tree.order), 2))
    tsne = TSNE(perplexity=min(15, len(centres) / 3), max_iter=400, init="random", random_state=0)
    places = tsne.fit_transform(centres)
    parts = []
    for points in np.array_split(tree.points, len(tree.points) // 20_000 + 1):
        close = closeness(points, centres)
        anchors = np.argsort(-close, axis=1)[:, : ANCHORS + 1]
        close = np.take_along_axis(close, anchors, axis=1)
        pull = np.square(close[:, :-1] - close[:, -1:]) + 1e-12
        parts.append(np.einsum("na,nad->nd", pull / pull.sum(1)[:, None], places[anchors[:, :-1]]))
    flat = np.concatenate(parts)
    flat += rng.normal(0, 0.012, flat.shape) * np.ptp(flat, axis=0)  # so that dots do not stack
    return (flat - flat.min(axis=0)) / np.maximum(np.ptp(flat, axis=0), 1e-12)
