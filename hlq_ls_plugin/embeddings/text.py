"""Text of any length, through any sentence model."""

import textwrap
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.encoder import loading
from hlq_ls_plugin.embeddings.endpoint import Endpoint
from hlq_ls_plugin.embeddings.onnx_model import OnnxModel, onnx_file
from hlq_ls_plugin.errors import Unusable

PASSAGE_CHARACTERS = 1_000  # about the 256 tokens that sentence models are trained on
EMBEDDED_CHARACTERS = 16_000
MAX_LENGTH = 10_000_000


class TextEncoder:
    """A text's vector is the mean over its passages."""

    batch_size = 2048

    def __init__(self, model: str, endpoint_url: str) -> None:
        self._model, self._endpoint_url = model, endpoint_url
        self.name = f"text {model} {endpoint_url}"

    def prepare(self, content: str | bytes) -> list[str]:
        if len(content) > MAX_LENGTH:
            raise Unusable(f"its text is longer than {MAX_LENGTH:,} characters")
        raw = content if isinstance(content, bytes) else content.encode(errors="replace")
        text = raw.decode("utf-8-sig", errors="replace").strip()[:EMBEDDED_CHARACTERS]
        if not text:
            raise Unusable("its text is empty")
        return textwrap.wrap(text, PASSAGE_CHARACTERS) if len(text) > PASSAGE_CHARACTERS else [text]

    def encode(self, prepared: Sequence[list[str]]) -> Floats:
        passages = [passage for text in prepared for passage in text]
        lengths = np.array([[len(passage)] for passage in passages], np.float32)
        starts = np.cumsum([0] + [len(text) for text in prepared[:-1]])
        sums = np.add.reduceat(_unit(self._encode_passages(passages)) * lengths, starts)
        return _unit(sums)

    @cached_property
    def _encode_passages(self) -> Callable[[list[str]], Floats]:
        if self._endpoint_url:
            return Endpoint(self._endpoint_url, self._model).encode
        with loading(self._model, extra="models"):
            if path := onnx_file(self._model):
                return OnnxModel(path).encode
            from sentence_transformers import SentenceTransformer

            model = SentenceTransformer(self._model)  # picks a GPU if there is one
            return lambda passages: np.asarray(model.encode(passages, show_progress_bar=False))


@cache  # so that a model is loaded once, however often tasks are added
def text_encoder(model: str, endpoint_url: str = "") -> TextEncoder:
    return TextEncoder(model, endpoint_url)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
