"""Human labels for 10,000 raw Fashion-MNIST images, from Debian's dataset-fashion-mnist."""

import gzip
import io
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.images import ImageEncoder
from hlq_ls_plugin.simulation.run import simulate

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def idx_file(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((FOLDER / name).read_bytes()), np.uint8, offset=header)


def png(index: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels[index]).save(file, "PNG")
    return file.getvalue()


pixels = idx_file("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
labels = idx_file("t10k-labels-idx1-ubyte.gz", 8)
with TemporaryDirectory() as folder:
    started, names = time.perf_counter(), [f"{index}.png" for index in range(len(pixels))]
    vectors = embed(names, ImageEncoder(Options().image_model), Cache(Path(folder)), png).vectors
print(f"{len(pixels) / (time.perf_counter() - started):.0f} images a second")
scores = [simulate(vectors, labels, seed=seed)[0] for seed in range(5)]
print(f"Human labels: {np.mean([score.human_labels for score in scores]):,.0f}")
print(f"Error: {np.mean([score.error for score in scores]):.1%}")
