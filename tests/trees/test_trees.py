"""The contract that every split rule keeps, and what is particular to each."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from hlq_ls_plugin.trees import RULES, Tree
from hlq_ls_plugin.trees.levels import diameter, split_to_diameter
from hlq_ls_plugin.trees.mixture import means_from_moments
from hlq_ls_plugin.trees.neighbours import neighbour_graph
from hlq_ls_plugin.trees.resilient import candidate_means, split_by_candidates
from tests.support.data import blobs, errors, run

POINTS, LABELS = blobs(600)
POINTS = POINTS.astype(np.float32)
every_tree = pytest.mark.parametrize("name", RULES)


def furthest_miss(planted, found):
    return cdist(planted, found).min(axis=1).max()


@every_tree
def test_leaves_partition_the_tasks_into_small_pure_clusters(name):
    tree = Tree(POINTS, RULES[name], leaf_size=10)
    leaves = [tree.rows(leaf) for leaf in tree.leaves]
    assert sorted(np.concatenate(leaves)) == list(range(600)) and max(map(len, leaves)) <= 10
    assert sum(np.bincount(LABELS[rows]).max() for rows in leaves) > 540
    assert tree.root.scatter == pytest.approx(POINTS.var(axis=0).sum() * 600, rel=1e-3)
    assert (tree.order == Tree(POINTS, RULES[name], leaf_size=10).order).all()


@every_tree
@pytest.mark.parametrize("distinct", [1, 2])
def test_copies_stay_together_and_a_lone_point_is_split_off(name, distinct):
    points = np.ones((3000, 3), np.float32)
    points[1234] = distinct
    assert len(Tree(points, RULES[name], leaf_size=1).leaves) == distinct


@every_tree
def test_levels_can_halve_their_diameters(name):
    limit = diameter(POINTS) / 2
    parts = split_to_diameter(POINTS, np.arange(600), limit, RULES[name], seed=0)
    assert sum(map(len, parts)) == 600
    assert max(cdist(POINTS[rows], POINTS[rows]).max() for rows in parts) <= limit


@every_tree
@pytest.mark.parametrize("strategy", ["adaptive", "paper"])
def test_either_strategy_runs_on_it(name, strategy):
    X, y = blobs(1500, classes=2, dimensions=2, spread=0.05)
    result = run(X, y, tree=name, strategy=strategy, epsilon=0.2)
    assert result.by_machine.any() and errors(result, y) <= 300


def test_dyadic_cuts_on_the_grid_whatever_the_data():
    points = np.array([[0.1, 0.1], [0.2, 0.7], [0.45, 0.2], [0.3, 0.51]])
    assert RULES["dyadic"](points, 0, 0).tolist() == [0, 1, 0, 1]


def test_moments_recover_planted_means_and_decline_when_there_are_none():
    rng = np.random.default_rng(0)
    planted = 3 * rng.normal(size=(3, 10))
    noise = rng.normal(size=(20_000, 10))
    points = planted[rng.choice(3, 20_000, p=[0.5, 0.3, 0.2])] + noise
    assert furthest_miss(planted, means_from_moments(points, 3, seed=0)) < 0.2
    assert means_from_moments(noise, 3, seed=0) is None
    assert means_from_moments(points[:, :2], 3, seed=0) is None


def test_resilient_means_survive_outliers_that_drag_k_means():
    rng = np.random.default_rng(0)
    planted = 4 * rng.normal(size=(3, 10))
    inliers = np.repeat(planted, 300, axis=0) + rng.normal(size=(900, 10))
    points = np.vstack([inliers, 80 + 30 * rng.normal(size=(100, 10))])
    means, _ = candidate_means(points, alpha=0.2, seed=0)
    assert len(means) <= 5 and furthest_miss(planted, means) < 0.7
    assert (
        furthest_miss(planted, KMeans(3, n_init=10, random_state=0).fit(points).cluster_centers_)
        > 4
    )
    child = split_by_candidates(points, 0, 0)
    assert not set(child[900:]) & set(child[:900])


def test_the_graph_finds_most_true_neighbours():
    points = blobs(6000, classes=20, dimensions=16, spread=0.6)[0].astype(np.float32)
    graph = neighbour_graph(Tree(points, RULES["kmeans"], leaf_size=8))
    nearest = np.argsort(cdist(points[:200], points), axis=1)[:, 1:11]
    assert np.mean(np.take_along_axis(graph[:200].toarray(), nearest, axis=1) > 0) > 0.95
    assert graph.sum(axis=1) == pytest.approx(1, abs=1e-4)
