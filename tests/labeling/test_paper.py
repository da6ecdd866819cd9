import math

import numpy as np
import pytest

from hlq_ls_plugin import Labeler
from tests.support.data import blobs, finish, run


def test_draw_counts_and_verdicts_follow_the_listing():
    X, y = blobs(6000, classes=4, spread=0.1)
    result = run(X, y, strategy="paper", epsilon=0.1, delta=0.05)
    clusters = result.certificate.evidence["clusters"]
    assert (clusters[0]["level"], clusters[0]["draws"]) == (0, 520)
    assert len({cluster["level"] for cluster in clusters}) >= 3
    for cluster in clusters:
        delta_l = 0.05 / (cluster["clusters"] * 2 ** (cluster["level"] + 1))
        assert len(cluster["sample"]) == math.ceil(9 * math.log(8 / delta_l) / 0.1)
        minority = len(cluster["sample"]) - np.bincount(y[cluster["sample"]]).max()
        assert (cluster["status"] == "pure") == (minority <= 0.1 / 3 * cluster["draws"])
        assert cluster["size"] >= 600
    drawn = [row for cluster in clusters for row in cluster["sample"]]
    assert result.by_human.sum() == len(set(drawn)) < len(drawn), "a repeat is asked once"


def test_a_small_cluster_goes_to_people_and_still_counts():
    X, y = blobs(3000, classes=1)
    X[:250] += 50
    y[:250] = 1
    result = run(X, y, strategy="paper", epsilon=0.1)
    assert result.by_human[:250].all()
    assert [(c["level"], c["clusters"]) for c in result.certificate.evidence["clusters"]] == [
        (0, 1),
        (1, 2),
    ]


def test_a_level_waits_for_every_draw_and_skips_count_against_purity():
    X, y = blobs(3000, classes=1)
    labeler = Labeler(X, [0], strategy="paper", epsilon=0.1)
    rows = labeler.ask()
    labeler.tell(rows[40:], y[rows[40:]])
    assert labeler.ask(at_least=500).tolist() == rows[:40].tolist()
    labeler.skip(rows[:40])
    assert finish(labeler, y).certificate.evidence["clusters"][0]["status"] == "closed"


@pytest.mark.parametrize("strategy", ["paper", "paper-halving"])
def test_the_share_of_human_labels_falls_as_n_grows(strategy):
    shares = []
    for n in (2_000, 10_000, 50_000):
        X = np.random.default_rng(0).random((n, 1))
        shares.append(run(X, X[:, 0] > 0.3, strategy=strategy).by_human.mean())
    assert shares[0] > shares[1] > shares[2] and shares[2] < 0.35
