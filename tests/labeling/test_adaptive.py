import math
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_digits

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.learning.parameters import LOCAL_MODELS
from hlq_ls_plugin.labeling.team import Suspect
from tests.support.data import blobs, errors, finish, recomputed_bound, run


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    labeler = Labeler(X, range(10))
    return labeler, finish(labeler, y), y


def test_digits_need_under_a_fifth_of_their_labels(digits):
    _, result, y = digits
    assert result.by_human.mean() < 0.2
    assert errors(result, y) <= result.certificate.max_errors <= 89


def test_a_reader_can_recompute_the_certificate(digits):
    certificate = digits[1].certificate
    evidence = certificate.evidence
    assert recomputed_bound(certificate) == certificate.max_errors
    assert all(draw["rate"] > 1 - math.exp(-draw["stake"]) for draw in evidence["draws"])


def test_the_precision_estimate_brackets_the_truth(digits):
    labeler, result, y = digits
    estimates = labeler.estimates()
    assert estimates.wrong < estimates.checked == len(labeler.draws().row)
    for digit, found in estimates.precision.items():
        truth = (y[result.by_machine & (result.labels == digit)] == digit).mean()
        assert found.low < truth <= found.high + 0.02


@pytest.mark.slow
def test_a_rare_class_is_shown_to_a_person():
    X, y = load_digits(return_X_y=True)
    shown = 0
    for seed in range(20):
        rare = np.random.default_rng(seed).permutation(np.flatnonzero(y == seed % 10))
        kept = np.setdiff1d(np.arange(len(y)), rare[9:])
        result = run(X[kept], y[kept], seed=seed)
        shown += seed % 10 in y[kept][result.by_human]
    assert shown >= 19


def test_words_save_labels_where_the_embeddings_are_poor():
    X, y = blobs(1500, spread=2.5)
    texts = [
        f"a note about {('cats', 'dogs', 'owls')[label]} number {i % 7}"
        for i, label in enumerate(y)
    ]
    assert run(X, y, texts=texts).by_human.sum() < run(X, y).by_human.sum() / 2


def test_the_kernel_narrows_for_a_fine_pattern():
    X = np.random.default_rng(0).random((6000, 2))
    assert run(X, (4 * X).astype(int).sum(axis=1) % 2).by_human.mean() < 0.2


@pytest.mark.parametrize(("noise", "warned"), [(0.3, True), (0, False)])
def test_small_savings_are_announced_early(noise, warned):
    X, y = blobs(4000, classes=2)
    y ^= np.random.default_rng(0).random(len(y)) < noise
    labeler = Labeler(X, [0, 1])
    while not labeler.done and labeler.result().by_human.sum() < 300:
        labeler.tell(rows := labeler.ask(), y[rows])
    assert any(notice.kind in ("savings", "slips") for notice in labeler.notices()) == warned


def test_a_slip_is_pointed_out():
    X, y = blobs(300)
    labeler = Labeler(X, range(3))
    labeler.tell(range(100), [(y[0] + 1) % 3, *y[1:100]])
    assert labeler.estimates().suspects == [Suspect(0, (y[0] + 1) % 3, y[0])]


@pytest.mark.slow
def test_a_thousand_classes_fit_in_little_memory():
    X, y = blobs(20_000, classes=1000, dimensions=32, spread=0.2)
    tracemalloc.start()
    result = run(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert LOCAL_MODELS.max_examples < result.by_human.sum() < 4000 and errors(result, y) <= 1000
    assert peak < 150e6  # scores for every task and class would take 80 MB a copy
