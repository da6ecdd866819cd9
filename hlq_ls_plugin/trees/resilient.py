"""A split around candidate means that outliers cannot drag away.

The lecture on agnostic clustering shows that 1/alpha candidates suffice, but gives no
efficient way to find them. This is a practical stand-in without that guarantee: tight,
disjoint balls that each hold a share alpha of the points.
"""

import numpy as np
from scipy.spatial.distance import cdist

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.trees.hyperplanes import two_means
from hlq_ls_plugin.trees.tree import sample_of

ALPHA = 0.2
SAMPLE = 600
STARTS = 40
SHIFTS = 4
OUTLIER_RADII = 3.0


def split_by_candidates(points: Floats, depth: int, seed: int) -> Ints:
    """One child for each candidate mean, and one more for the outliers."""
    means, radii = candidate_means(sample_of(points, SAMPLE, seed), ALPHA, seed)
    distance = cdist(points, means)
    outlier = (distance > OUTLIER_RADII * radii).all(axis=1)
    if len(means) == 1 and not outlier.any():
        return two_means(points, depth, seed)
    return np.where(outlier, len(means), distance.argmin(axis=1))


def candidate_means(points: Floats, alpha: float, seed: int) -> tuple[Floats, Floats]:
    """At most 1/alpha means, each with the radius of the ball that it is the mean of."""
    ball_size = int(np.ceil(alpha * len(points)))
    means = sample_of(points, STARTS, seed)
    for _ in range(SHIFTS):
        distance = cdist(means, points)
        balls = np.argpartition(distance, ball_size - 1, axis=1)[:, :ball_size]
        means = points[balls].mean(axis=1)
    radii = np.take_along_axis(distance, balls, axis=1).max(axis=1)
    taken = np.zeros(len(points), bool)
    kept = []
    for ball in np.argsort(radii):
        # A much wider ball had to reach across a gap to collect its share.
        if not taken[balls[ball]].any() and radii[ball] <= OUTLIER_RADII * np.median(radii):
            taken[balls[ball]] = True
            kept.append(ball)
    return means[kept], radii[kept]
