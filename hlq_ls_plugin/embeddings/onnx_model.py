"""Sentence models in ONNX form, which run without PyTorch."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from hlq_ls_plugin.arrays import Floats

MAX_TOKENS = 256
TOKENS_PER_BATCH = 512
GPU_TOKENS_PER_BATCH = 32_768
GPU = "CUDAExecutionProvider"


def _has_gpu() -> bool:
    import onnxruntime

    return GPU in onnxruntime.get_available_providers()


def onnx_file(model: str) -> Path | None:
    """The ONNX weights of a Hugging Face model or a local folder, if it has any."""
    from huggingface_hub import snapshot_download, utils

    utils.disable_progress_bars()  # they would show at every start, and tear through ours

    # 8-bit weights are the fastest on a processor, and slow on a GPU.
    for name in ("onnx/model_quantized.onnx", "onnx/model.onnx")[_has_gpu() :]:
        folder = Path(model)
        if not folder.is_dir():
            folder = Path(snapshot_download(model, allow_patterns=[name, "tokenizer.json"]))
        if (folder / name).exists():
            return folder / name
    return None


class OnnxModel:
    def __init__(self, path: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(path.parent.parent / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each core beats all cores on each batch
        providers = [GPU] * _has_gpu() + ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(path, options, providers=providers)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokens_per_batch = GPU_TOKENS_PER_BATCH if _has_gpu() else TOKENS_PER_BATCH

    def encode(self, texts: list[str]) -> Floats:
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]
        order = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            parts = pool.map(self._mean_pooled, self._similar_lengths([tokens[i] for i in order]))
            return np.concatenate(list(parts))[np.argsort(order)]

    def _similar_lengths(self, longest_first: list[list[int]]) -> Iterator[list[list[int]]]:
        start = 0
        while start < len(longest_first):
            size = max(1, self._tokens_per_batch // len(longest_first[start]))
            yield longest_first[start : start + size]
            start += size

    def _mean_pooled(self, batch: list[list[int]]) -> Floats:
        mask = np.arange(len(batch[0])) < np.array([[len(tokens)] for tokens in batch])
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(batch)
        given = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
        feed = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
        states = self._session.run(None, feed)[0]
        return np.einsum("btd,bt->bd", states, mask / mask.sum(1, keepdims=True, dtype=np.float32))
