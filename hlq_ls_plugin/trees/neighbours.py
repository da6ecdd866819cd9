"""Approximate nearest neighbours, with the tree's leaves as the index."""

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.trees.tree import Tree

NEIGHBOURS = 10
CANDIDATES = 2000  # tasks searched for each group of queries
GROUP_SIZE = 100


def closeness(queries: Floats, targets: Floats) -> Floats:
    """Orders each query's targets as distance does, nearest highest, in one matrix product."""
    product = queries @ targets.T
    product -= np.einsum("ij,ij->i", targets, targets) / 2
    return product


def neighbour_graph(tree: Tree) -> sparse.csr_array:
    """A matrix whose product with any values gives each task the mean over its neighbours."""
    n = len(tree.order)
    k = min(NEIGHBOURS + 1, n)
    centres = np.array([leaf.centre for leaf in tree.leaves])
    half_norms = np.einsum("ij,ij->i", centres, centres) / 2
    # A leaf larger than this holds only copies of one point, so a few stand for all.
    members = [tree.rows(leaf)[: 2 * GROUP_SIZE] for leaf in tree.leaves]
    sizes = np.array([len(rows) for rows in members])
    nearest = np.empty((n, k), np.int32)
    for group in tree.descend(lambda node: node.size > GROUP_SIZE):
        ranked = np.argsort(half_norms - centres @ group.centre)
        reach = np.searchsorted(np.cumsum(sizes[ranked]), CANDIDATES) + 1
        candidates = np.concatenate([members[leaf] for leaf in ranked[:reach]])
        targets = tree.points[candidates]
        for rows in np.array_split(tree.rows(group), group.size // CANDIDATES + 1):
            close = closeness(tree.points[rows], targets)
            nearest[rows] = candidates[np.argpartition(close, -k, axis=1)[:, -k:]]
    starts = np.arange(0, n * k + 1, k)
    is_other = (nearest != np.arange(n)[:, None]).ravel().astype(np.float32)
    edges = sparse.csr_array((is_other, nearest.ravel(), starts), shape=(n, n))
    edges = edges + edges.T
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(edges.sum(axis=1), 1)) @ edges)
