"""Split rules that cut a cluster in two with a hyperplane (section 5.2 of the paper)."""

from functools import lru_cache

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.trees.tree import sample_of

TWO_MEANS_SAMPLE = 512
TWO_MEANS_STEPS = 6
KD_AXES = 64  # deeper than any tree that is cut at medians


def two_means(points: Floats, depth: int, seed: int) -> Ints:
    """Lloyd's algorithm with two means, started from the direction of greatest spread."""
    sample = sample_of(points, TWO_MEANS_SAMPLE, seed)
    centre = sample.mean(axis=0)
    sample = sample - centre
    height = sample @ sample[seed % len(sample)]
    for _ in range(2):  # power iteration
        height = sample @ (height / (np.abs(height).max() or 1) @ sample)
    side = height > 0
    normal, offset = np.zeros_like(centre), 0.0
    for _ in range(TWO_MEANS_STEPS):
        above = np.count_nonzero(side)
        if above in (0, len(side)):
            break
        # The sample is centred, so the two sides' sums cancel.
        normal = side.astype(sample.dtype) @ sample
        offset = float(normal @ normal) * (1 / above - 1 / (len(side) - above)) / 2
        previous, side = side, sample @ normal > offset
        if (side == previous).all():
            break
    return (points @ normal > offset + centre @ normal).astype(np.intp)


def random_projection(points: Floats, depth: int, seed: int) -> Ints:
    """Cut at the median along a fresh random direction."""
    rng = np.random.default_rng([seed, depth, len(points)])
    return _cut_at_median(points @ rng.standard_normal(points.shape[1], np.float32))


def rotated_kd(points: Floats, depth: int, seed: int) -> Ints:
    """Cut at the median, taking in turn the axes of one random rotation."""
    axes = _random_axes(points.shape[1], seed)
    return _cut_at_median(points @ axes[depth % len(axes)])


def dyadic(points: Floats, depth: int, seed: int) -> Ints:
    """Halve boxes of the dyadic grid, axis by axis, until a cut has points on both sides."""
    low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
    if (low == high).all():
        return np.zeros(len(points), np.intp)
    side = 2.0 ** np.ceil(np.log2(max(-low.min(), high.max())) + 1)
    while not (crossed := low // side != high // side).any():
        side /= 2
    axis = crossed.argmax()
    return (points[:, axis] >= high[axis] // side * side).astype(np.intp)


def _cut_at_median(height: Floats) -> Ints:
    median = np.median(height)
    return (height > median if median < height.max() else height >= median).astype(np.intp)


@lru_cache(maxsize=4)
def _random_axes(dimensions: int, seed: int) -> Floats:
    gaussian = np.random.default_rng(seed).standard_normal((dimensions, min(dimensions, KD_AXES)))
    return np.linalg.qr(gaussian)[0].T.astype(np.float32)
