"""Text of any length, through any sentence model."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.encoder import group_means
from hlq_ls_plugin.embeddings.endpoint import Endpoint
from hlq_ls_plugin.embeddings.models import Model, quieten_transformers
from hlq_ls_plugin.embeddings.onnx_model import OnnxModel, onnx_file
from hlq_ls_plugin.embeddings.passages import TokenCutter
from hlq_ls_plugin.embeddings.sentence_settings import SentenceSettings, sentence_settings
from hlq_ls_plugin.errors import Unusable

EMBEDDED_CHARACTERS = 16_000
MAX_LENGTH = 10_000_000


class PassageModel(Protocol):
    def cut(self, text: str) -> list[str]: ...

    def encode(self, texts: list[str]) -> Floats: ...


class TextEncoder:
    """A text's vector is the mean over its passages. With `layers`, only that many are run."""

    batch_size = 2048

    def __init__(self, model: str, endpoint_url: str, layers: int | None = None) -> None:
        self._model, self._endpoint_url = Model(model, extra="models"), endpoint_url
        self._layers = layers

    @cached_property
    def name(self) -> str:
        if self._endpoint_url:
            return f"endpoint {self._model.name} {self._endpoint_url}"
        weights = self._onnx_file.name if self._onnx_file else "pytorch"
        weights += f" {self._layers} layers" if self._layers else ""
        return f"text {self._model.name} {self._model.revision} {weights}"

    def prepare(self, content: str) -> list[str]:
        check_length(content)
        # No tokenizer accepts half of a surrogate pair, which JSON can hold.
        text = content.strip()[:EMBEDDED_CHARACTERS].encode(errors="replace").decode()
        if not text:
            raise Unusable("its text is empty")
        return self._passage_model.cut(text)

    def encode(self, prepared: Sequence[list[str]]) -> Floats:
        vectors = self._passage_model.encode([passage for text in prepared for passage in text])
        lengths = [[len(passage) for passage in text] for text in prepared]
        return _unit(group_means(_unit(vectors), lengths))

    @cached_property
    def _settings(self) -> SentenceSettings:
        with self._model.loading():
            return sentence_settings(self._model)

    @cached_property
    def _onnx_file(self) -> Path | None:
        return onnx_file(self._model) if self._settings.pooling and not self._layers else None

    @cached_property
    def _passage_model(self) -> PassageModel:
        if self._endpoint_url:
            return Endpoint(self._endpoint_url, self._model.name)
        with self._model.loading():
            if self._onnx_file:
                return OnnxModel(self._onnx_file, self._settings)
            return _TorchModel(self._model, self._settings, self._layers)


class _TorchModel:
    def __init__(self, model: Model, settings: SentenceSettings, layers: int | None) -> None:
        from sentence_transformers import SentenceTransformer

        quieten_transformers()
        config = {"num_hidden_layers": layers} if layers else None
        # It runs on a GPU if there is one.
        self._model = SentenceTransformer(model.name, config_kwargs=config, **model.pinned)
        self._prompt = settings.prompt
        tokenizer = getattr(self._model.tokenizer, "backend_tokenizer", self._model.tokenizer)
        limit = min(settings.token_limit, self._model.max_seq_length or settings.token_limit)
        self._cutter = TokenCutter(tokenizer, limit, settings.prompt)

    def cut(self, text: str) -> list[str]:
        return self._cutter(text)

    def encode(self, texts: list[str]) -> Floats:
        return np.asarray(self._model.encode(texts, prompt=self._prompt, show_progress_bar=False))


@cache  # so that a model is loaded once, however often tasks are added
def text_encoder(model: str, endpoint_url: str = "") -> TextEncoder:
    return TextEncoder(model, endpoint_url)


def check_length(content: str | bytes) -> None:
    if len(content) > MAX_LENGTH:
        raise Unusable(f"its text is longer than {MAX_LENGTH:,} characters")


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
