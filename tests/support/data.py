"""Small labelled data sets, and a run against their labels."""

import numpy as np

from hlq_ls_plugin import Labeler


def blobs(n, classes=3, dimensions=8, spread=0.3, seed=0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(99).normal(size=(classes, dimensions))
    y = rng.permutation(np.arange(n) % classes)
    return centres[y] + spread * rng.normal(size=(n, dimensions)), y


def finish(labeler, y):
    while not labeler.done:
        rows = labeler.ask()
        assert len(rows), "not done, yet nothing is asked"
        labeler.tell(rows, y[rows])
    return labeler.result()


def run(X, y, **settings):
    return finish(Labeler(X, np.unique(y), **settings), y)


def errors(result, y):
    return int(np.count_nonzero(result.labels[result.by_machine] != y[result.by_machine]))
