"""Times the library beside its alternatives.

python benchmarks/speed.py run 100000 | tree 100000 | text FILE.csv | help
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cases import synthetic

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.simulation.files import read_labelled
from hlq_ls_plugin.simulation.run import simulate
from hlq_ls_plugin.trees import RULES, Tree


def timed(function, *args, **kwargs):
    started = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - started


def whole_run(n: str) -> None:
    case = synthetic(int(n))
    started = time.perf_counter()
    labeler = Labeler(case.X, range(20))
    rows, waits = labeler.ask(), []
    print(f"First questions: {time.perf_counter() - started:.1f} s")
    while len(rows):
        labeler.tell(rows, case.y[rows])
        rows, seconds = timed(labeler.ask)
        waits.append(seconds)
    result = labeler.result()
    print(f"New questions: median {np.median(waits):.2f} s, slowest {max(waits):.2f} s")
    print(f"Whole run: {time.perf_counter() - started:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    print(f"Human labels: {result.by_human.sum():,}; error: {(result.labels != case.y).mean():.2%}")


def tree(n: str) -> None:
    from sklearn.cluster import BisectingKMeans

    X = synthetic(int(n)).X
    ours, seconds = timed(Tree, X, RULES["kmeans"], leaf_size=100)
    theirs, their_seconds = timed(BisectingKMeans(len(ours.leaves), random_state=0).fit, X)
    scatter = sum(leaf.scatter for leaf in ours.leaves) / theirs.inertia_
    print(f"{len(ours.leaves):,} leaves: {seconds:.1f} s; scikit-learn: {their_seconds:.1f} s")
    print(f"Scatter within leaves, relative to scikit-learn's: {scatter:.3f}")


def text(file: str) -> None:
    from sentence_transformers import SentenceTransformer

    from hlq_ls_plugin.campaign.options import Options
    from hlq_ls_plugin.embeddings.cache import Cache
    from hlq_ls_plugin.embeddings.encoder import embed
    from hlq_ls_plugin.embeddings.text import text_encoder

    data, encoder = read_labelled(Path(file)), text_encoder(Options().text_model)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    with TemporaryDirectory() as folder:
        cache = Cache(Path(folder))
        embed(["warm up"], encoder, cache), model.encode(["warm up"])
        ours, seconds = timed(embed, data.texts, encoder, cache)
    contenders = {
        "ours": (ours.vectors, seconds),
        "sentence-transformers": timed(model.encode, data.texts),
    }
    for name, (vectors, seconds) in contenders.items():
        labels = [simulate(vectors, data.labels, seed=seed)[0].human_labels for seed in range(10)]
        print(f"{name}: {len(vectors) / seconds:,.0f} texts a second")
        print(f"  human labels: {np.mean(labels):.0f}, standard error {np.std(labels) / 3:.0f}")


def show_help() -> None:
    command = [Path(sys.executable).with_name("hlq"), "--help"]
    times = [timed(subprocess.run, command, check=True, capture_output=True)[1] for _ in range(9)]
    print(f"hlq --help: median {np.median(times):.2f} s")


if __name__ == "__main__":
    {"run": whole_run, "tree": tree, "text": text, "help": show_help}[sys.argv[1]](*sys.argv[2:])
