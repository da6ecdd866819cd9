"""Wrote the files beside it. Run it from the repository's root with release 0.1.0 on the path."""

from pathlib import Path

import numpy as np

from hlq_ls_plugin import Labeler
from tests.support.data import blobs

X, y = blobs(1500, classes=2, spread=0.5)
names = np.array(["ham", "spam"])
for strategy in ("adaptive", "paper"):
    labeler = Labeler(X, names, epsilon=0.1, strategy=strategy)
    for _ in range(3 if strategy == "adaptive" else 0):
        labeler.tell(rows := labeler.ask(), names[y[rows]])
    labeler.tell(rows := labeler.ask()[::2], names[y[rows]])
    for stage in ("midway", "finished"):
        pending, labels = labeler.ask(), labeler.result().labels
        np.savez_compressed(
            Path(__file__).with_name(f"{strategy}-{stage}.npz"),
            **labeler.state(),
            expected_pending=pending,
            expected_labels=labels.astype(str),
            expected_sentence=str(labeler.result().certificate),
        )
        while not labeler.done:
            labeler.tell(rows := labeler.ask(), names[y[rows]])
