"""Small labelled data sets, and a run against their labels."""

import io
import itertools
import json
import math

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


def stored(labeler):
    """The labeler's state, after a round trip through a file."""
    file = io.BytesIO()
    np.savez(file, **labeler.state())
    return dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))


def recomputed_bound(certificate, recall=None):
    """`max_errors` from a certificate's JSON, by the recipe in docs/how-it-works.md, or else
    `max_missed` of its recall bound number `recall`."""
    certificate = json.loads(json.dumps(certificate.as_dict()))
    evidence = (certificate if recall is None else certificate["recall"][recall])["evidence"]
    room = math.log(1 / certificate["delta"]) - evidence["carried"]
    room -= sum(task["weight"] for task in evidence["counted_wrong"])
    weights = sorted(w["weight"] for w in evidence["machine_weights"] for _ in range(w["tasks"]))
    totals = itertools.accumulate(weights, initial=0)
    return evidence["reviewed_errors"] + max(k for k, total in enumerate(totals) if total < room)
