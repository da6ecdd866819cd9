"""Data-dependent partitions. Arrays in, arrays out."""

from hlq_ls_plugin.trees import hyperplanes, mixture, resilient
from hlq_ls_plugin.trees.tree import Node, SplitRule, Tree, split

RULES: dict[str, SplitRule] = {
    "kmeans": hyperplanes.two_means,
    "rp": hyperplanes.random_projection,
    "kd": hyperplanes.rotated_kd,
    "dyadic": hyperplanes.dyadic,
    "mixture": mixture.split_by_mixture,
    "resilient": resilient.split_by_candidates,
}

__all__ = ["RULES", "Node", "SplitRule", "Tree", "split"]
