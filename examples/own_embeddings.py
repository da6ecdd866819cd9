"""Bring your own vectors: a row in an npy file for each task, found through a field."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from simulated_team import label_project
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from hlq_ls_plugin.demo.projects import choices_config

wine = load_wine()
with TemporaryDirectory() as folder:
    vectors = Path(folder, "wine.npy")
    np.save(vectors, scale(wine.data))
    label_project(
        "Wine samples",
        choices_config("Text", "name", wine.target_names),
        [{"name": f"Sample {row}", "row": row} for row in range(len(wine.data))],
        wine.target_names[wine.target].tolist(),
        f"--embeddings-file={vectors}",
        "--embeddings-id=row",
        "--epsilon=0.2",  # loose, as the project is tiny
    )
