"""A split by a Gaussian mixture: the method of moments gives the start, and EM refines it."""

import warnings

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.trees.tree import sample_of

COMPONENTS = 3
SAMPLE = 2000
POINTS_PER_COMPONENT = 20  # below this, third moments are mostly noise
MIN_SIGNAL = 1.2  # variance along the means, relative to the variance across them


def split_by_mixture(points: Floats, depth: int, seed: int) -> Ints:
    from sklearn.mixture import GaussianMixture

    sample = sample_of(points, SAMPLE, seed).astype(float)
    centre, axes, variances = _principal_axes(sample, 2 * COMPONENTS)
    if variances[0] < 1e-12:
        return np.zeros(len(points), np.intp)
    axes = axes / np.sqrt(variances[0])
    reduced = (sample - centre) @ axes
    components = min(COMPONENTS, len(sample))
    model = GaussianMixture(
        components,
        covariance_type="diag",
        means_init=means_from_moments(reduced, components, seed),
        init_params="k-means++",
        max_iter=20,
        reg_covar=1e-3,
        random_state=seed % 2**32,
    )
    with warnings.catch_warnings(action="ignore"):  # an unconverged fit still splits well
        model.fit(reduced)
    return model.predict(points @ axes - centre @ axes)


def means_from_moments(points: Floats, components: int, seed: int) -> Floats | None:
    """The means of a mixture of equally wide spherical Gaussians, by the tensor power method.

    Returns None where the method's conditions fail: too few points or dimensions, or means
    that do not stand out of the noise in `components - 1` directions.
    """
    if points.shape[1] < components or len(points) < POINTS_PER_COMPONENT * components:
        return None
    centre, axes, variances = _principal_axes(points, components)
    noise = variances[-1]
    if variances[-2] <= MIN_SIGNAL * noise + 1e-9:
        return None
    # Centred means are linearly dependent; a shift along the noise axis frees them.
    shift = np.sqrt(variances[0]) * np.eye(components)[-1]
    shifted = (points - centre) @ axes + shift
    scale = np.sqrt(variances - noise + shift**2)  # the second moment is diagonal here
    white = shifted / scale
    bias = np.einsum("i,jk->ijk", shift / scale, np.diag(noise / scale**2))
    third = np.einsum("ni,nj,nk->ijk", white, white, white) / len(white)
    third -= bias + bias.transpose(1, 0, 2) + bias.transpose(2, 1, 0)
    return (_scaled_eigenvectors(third, seed) * scale - shift) @ axes.T + centre


def _scaled_eigenvectors(tensor: Floats, seed: int) -> Floats:
    """Each eigenvector of a symmetric 3-tensor times its eigenvalue, found by deflation."""
    rng = np.random.default_rng(seed)
    found = []
    for _ in range(len(tensor)):
        starts = rng.standard_normal((10, len(tensor)))
        for _ in range(20):
            starts = np.einsum("ijk,sj,sk->si", tensor, starts, starts)
            starts /= np.linalg.norm(starts, axis=1, keepdims=True) + 1e-300
        values = np.einsum("ijk,si,sj,sk->s", tensor, starts, starts, starts)
        value, vector = values.max(), starts[values.argmax()]
        tensor = tensor - value * np.einsum("i,j,k->ijk", vector, vector, vector)
        found.append(value * vector)
    return np.array(found)


def _principal_axes(points: Floats, wanted: int) -> tuple[Floats, Floats, Floats]:
    from sklearn.utils.extmath import randomized_svd

    centre = points.mean(axis=0)
    _, singular, axes = randomized_svd(points - centre, min(wanted, *points.shape), random_state=0)
    return centre, axes.T, singular**2 / len(points)
