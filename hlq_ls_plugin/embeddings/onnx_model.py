"""Sentence models in ONNX form, which run without PyTorch."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.models import Model
from hlq_ls_plugin.embeddings.passages import TokenCutter
from hlq_ls_plugin.embeddings.sentence_settings import SentenceSettings

TOKENS_PER_BATCH = 512
GPU_TOKENS_PER_BATCH = 32_768
GPU, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
EIGHT_BIT_WEIGHTS, FULL_WEIGHTS = "onnx/model_quantized.onnx", "onnx/model.onnx"

log = logging.getLogger(__name__)


@cache
def has_gpu() -> bool:
    """A GPU build lists its provider even with no device, so a tiny model is tried on it."""
    import onnxruntime
    from onnxruntime.datasets import get_example

    if GPU not in onnxruntime.get_available_providers():
        if any(metadata.distributions(name="onnxruntime-gpu")):
            log.warning(
                "Text is embedded on the processor, because onnxruntime has overwritten "
                "onnxruntime-gpu. Run: pip uninstall -y onnxruntime onnxruntime-gpu "
                "&& pip install onnxruntime-gpu"
            )
        return False
    # A session whose device fails falls back to the processor.
    trial = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=[GPU, CPU])
    if GPU in trial.get_providers():
        return True
    log.warning("Text is embedded on the processor, because onnxruntime-gpu finds no working GPU.")
    return False


def onnx_file(model: Model) -> Path | None:
    """The model's ONNX graph, if it has one, with any weights that lie beside it."""
    # 8-bit weights are the fastest on a processor, and slow on a GPU.
    for name in [EIGHT_BIT_WEIGHTS, FULL_WEIGHTS][:: -1 if has_gpu() else 1]:
        if (path := model.folder([f"{name}*"]) / name).exists():
            model.folder(["onnx/*"], ignored=["*.onnx*"])  # weights in files of any other name
            return path
    return None


class OnnxModel:
    def __init__(self, path: Path, settings: SentenceSettings) -> None:
        import onnxruntime

        self._settings = settings
        self._tokenizer = Tokenizer.from_file(str(path.parent.parent / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(settings.token_limit)
        self._cutter = TokenCutter(self._tokenizer, settings.token_limit, settings.prompt)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each core beats all cores on each batch
        providers = [GPU, CPU] if has_gpu() else [CPU]
        self._session = onnxruntime.InferenceSession(path, options, providers=providers)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokens_per_batch = GPU_TOKENS_PER_BATCH if has_gpu() else TOKENS_PER_BATCH
        self._threads = 1 if has_gpu() else os.cpu_count()

    def cut(self, text: str) -> list[str]:
        return self._cutter(text)

    def encode(self, texts: list[str]) -> Floats:
        prompted = [self._settings.prompt + text for text in texts]
        # A tokenizer with no special tokens finds nothing in some texts.
        tokens = [encoding.ids or [0] for encoding in self._tokenizer.encode_batch_fast(prompted)]
        order = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))
        with ThreadPoolExecutor(self._threads) as pool:
            parts = pool.map(self._pooled, self._similar_lengths([tokens[i] for i in order]))
            return np.concatenate(list(parts))[np.argsort(order)]

    def _similar_lengths(self, longest_first: list[list[int]]) -> Iterator[list[list[int]]]:
        start = 0
        while start < len(longest_first):
            size = max(1, self._tokens_per_batch // len(longest_first[start]))
            yield longest_first[start : start + size]
            start += size

    def _pooled(self, batch: list[list[int]]) -> Floats:
        lengths = np.array([len(tokens) for tokens in batch])
        mask = np.arange(lengths[0]) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(batch)
        given = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "position_ids": mask.cumsum(axis=1, dtype=np.int64) - 1,
        }
        feed = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
        states = self._session.run(None, feed)[0]
        if states.ndim == 2:  # the graph pools by itself
            return states
        match self._settings.pooling:
            case "cls":
                return states[:, 0]
            case "lasttoken":
                return states[np.arange(len(batch)), lengths - 1]
            case "max":
                return np.where(mask[:, :, None], states, -np.inf).max(axis=1)
        return np.einsum("btd,bt->bd", states, mask / lengths[:, None].astype(np.float32))
