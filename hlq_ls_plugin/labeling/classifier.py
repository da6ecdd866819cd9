"""A classifier for new data, made from the labels of a run. Its labels have no certificate."""

import zipfile
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import checks
from hlq_ls_plugin.labeling.classes import classes_named, codes_of, is_hashable, labels_of, names_of
from hlq_ls_plugin.labeling.learning.geometry import MAX_INPUT_DIMENSIONS, Metric, sample_rows
from hlq_ls_plugin.labeling.learning.kernel import adjusted_sharpness, solved_ridge
from hlq_ls_plugin.labeling.learning.parameters import KERNEL
from hlq_ls_plugin.labeling.parts import Parts, pairs_of

FORMAT = 1
MAX_EXAMPLES = 6_000
TUNING_EXAMPLES = 1_500
BATCH = 2_000
ARRAYS = ("centre", "transform", "examples", "coefficients", "options", "sharpness", "steepness")


class Classifier(ClassifierMixin, BaseEstimator):
    """Kernel ridge regression, in a space that is fitted to the labels.

    Args:
        parts: As for `Labeler`. Each answer is then learnt on its own, and the prediction is the
            likeliest of the combinations that `fit` was given.
    """

    def __init__(self, parts: Parts | None = None) -> None:
        self.parts = parts

    def fit(self, X: ArrayLike, y: Iterable[Any], by_human: ArrayLike | None = None) -> Self:
        """Learn from the rows whose label is not None.

        On a large set only some rows are kept as examples, and those that `by_human` marks first.
        """
        vectors = checks.checked_vectors(X)
        labels = checks.checked_answers(y, np.arange(len(vectors)))
        known = np.flatnonzero([label is not None for label in labels])
        if not len(known):
            raise InputError("No row has a label to learn from.")
        classes = _sorted_classes([labels[row] for row in known])
        codes = codes_of((labels[row] for row in known), classes)
        marked = True if by_human is None else by_human
        is_human = checks.checked_for_each_row("by_human", marked, "b", len(vectors))[known]
        self._set_classes(classes, vectors.shape[1])
        self.options_ = _options_of(classes, checks.checked_parts(self.parts))
        sample = sample_rows(len(known))
        self._fit_space(vectors[known[sample]], codes[sample])
        kept = _examples(codes, is_human)
        self._fit_scores(self._placed(vectors[known[kept]]), codes[kept])
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """An estimate of each row's chance of each of `classes_`."""
        check_is_fitted(self)
        vectors = checks.checked_vectors(X)
        if vectors.shape[1] != self.n_features_in_:
            raise InputError(f"X has {vectors.shape[1]} columns, not {self.n_features_in_}.")
        places = (self._placed(vectors[rows]) for rows in gen_batches(len(vectors), BATCH))
        kernels = (rbf_kernel(p, self.examples_, float(self.sharpness_)) for p in places)
        fits = np.vstack([self._fits(kernel @ self.coefficients_) for kernel in kernels])
        return softmax(self.steepness_ * fits.astype(float), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def save(self, path: str | PathLike[str]) -> None:
        """Write an npz file of plain arrays, which holds no code."""
        check_is_fitted(self)
        arrays = {name: getattr(self, f"{name}_") for name in ARRAYS}
        with Path(path).open("wb") as file:  # given a name, NumPy would add to it
            np.savez(file, format=FORMAT, classes=names_of(self.classes_), **arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        loaded = cls()
        try:
            with np.load(path, allow_pickle=False) as stored:
                version, names = int(stored["format"]), stored["classes"].tolist()
                for name in ARRAYS:
                    setattr(loaded, f"{name}_", stored[name])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path} is not a file that Classifier.save wrote.") from None
        if version > FORMAT:
            raise InputError(f"{path} has format {version}. It needs a newer hlq-ls-plugin.")
        loaded._set_classes(classes_named(names), len(loaded.centre_))
        return loaded

    def _set_classes(self, classes: list[Any], columns: int) -> None:
        self.classes_, self.n_features_in_ = labels_of(np.arange(len(classes)), classes), columns

    def _fit_space(self, vectors: Floats, codes: Ints) -> None:
        self.centre_ = vectors.mean(axis=0, dtype=float)
        centred, axes = vectors - self.centre_, np.eye(vectors.shape[1])
        if vectors.shape[1] > MAX_INPUT_DIMENSIONS:
            axes = randomized_svd(centred, MAX_INPUT_DIMENSIONS, n_iter=1, random_state=0)[2].T
        axes /= np.sqrt(np.square(centred).sum(axis=1).mean()) or 1
        metric = Metric((centred @ axes).astype(np.float32))
        if self.options_.sum(axis=1).max() > 1:
            self.transform_ = axes @ metric.fitted_to_options(self.options_[codes] > 0)
        else:
            self.transform_ = axes @ metric.fitted(codes)

    def _fit_scores(self, places: Floats, codes: Ints) -> None:
        targets, few = self.options_[codes], slice(TUNING_EXAMPLES)

        def loss_at(sharpness: float) -> float:
            return float(np.square(_ridge(places[few], targets[few], sharpness)[1]).sum())

        sharpness = adjusted_sharpness(KERNEL.first_sharpness, cache(loss_at))
        self.examples_, self.sharpness_ = places, np.asarray(sharpness)
        self.coefficients_, residuals = _ridge(places, targets, sharpness)
        fits, everyone = self._fits(targets - residuals), np.arange(len(codes))

        def surprise(steepness: float) -> float:
            return -float(log_softmax(steepness * fits, axis=1)[everyone, codes].sum())

        self.steepness_ = np.asarray(minimize_scalar(surprise, bounds=(1, 20)).x)

    def _placed(self, vectors: Floats) -> Floats:
        return ((vectors - self.centre_) @ self.transform_).astype(np.float32)

    def _fits(self, scores: Floats) -> Floats:
        """How near each row's scores for the options are to each class's own options."""
        return scores @ self.options_.T - self.options_.sum(axis=1) / 2


def _sorted_classes(labels: list[Any]) -> list[Any]:
    """In scikit-learn's order, where they have one."""
    classes = checks.checked_classes(list(set(labels)) if all(map(is_hashable, labels)) else labels)
    is_plain = len(set(map(type, classes))) == 1 and np.isscalar(classes[0])
    return sorted(classes, key=None if is_plain else lambda label: names_of([label])[0])


def _options_of(classes: list[Any], parts: Parts) -> Floats:
    """A row for each class, which marks the answers that make it up."""
    pairs = [[repr(pair) for pair in pairs_of(label, parts)] or ["none"] for label in classes]
    return MultiLabelBinarizer().fit_transform(pairs).astype(np.float32)


def _examples(codes: Ints, is_human: Mask) -> Ints:
    """In random order. People's rows are the hard ones, and the others show what is usual."""
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(codes))
    one_of_each = shuffled[np.unique(codes[shuffled], return_index=True)[1]]
    hard = shuffled[is_human[shuffled]][: 3 * MAX_EXAMPLES // 4]
    in_order = dict.fromkeys(np.concatenate([one_of_each, hard, shuffled]).tolist())
    return rng.permutation(list(in_order)[:MAX_EXAMPLES])


def _ridge(places: Floats, targets: Floats, sharpness: float) -> tuple[Floats, Floats]:
    gram = rbf_kernel(places, gamma=sharpness)
    gram[gram < 1e-8] = 0  # subnormal floats are very slow
    gram[np.diag_indices_from(gram)] += KERNEL.ridge
    return solved_ridge(gram, targets)
