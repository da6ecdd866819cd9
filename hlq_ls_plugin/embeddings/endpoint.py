"""An OpenAI-compatible embeddings endpoint."""

from collections.abc import Sequence

import numpy as np
from requests.adapters import Retry

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.embeddings.passages import cut_by_bytes, halves
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.model_api import ABOUT_THE_REQUEST, MAY_PASS, ModelApi, Service

EMBEDDINGS = Service(
    "embeddings", "/embeddings", "--embeddings-url", "--text-model", "HLQ_EMBEDDINGS_API_KEY"
)
TEXTS_PER_REQUEST = 32  # the default limit of Hugging Face's server
PASSAGE_BYTES = 1_000  # about 256 tokens of English
SHORT_TEXT_BYTES = 120  # too few to be over any model's token limit
RETRY = Retry(
    total=6,
    other=0,
    backoff_factor=0.5,
    status_forcelist=MAY_PASS,
    allowed_methods=None,
    raise_on_status=False,
)


class Endpoint:
    def __init__(self, url: str, model: str) -> None:
        self._api, self._model = ModelApi(EMBEDDINGS, url, RETRY), model

    def cut(self, text: str) -> list[str]:
        return cut_by_bytes(text, PASSAGE_BYTES)

    def encode(self, texts: list[str]) -> Floats:
        return np.concatenate([self._encode(batch) for batch in batches(texts, TEXTS_PER_REQUEST)])

    def _encode(self, texts: Sequence[str]) -> Floats:
        """The protocol does not tell a server's limits, so what is refused is sent in halves."""
        reply = self._api.post({"model": self._model, "input": texts})
        if reply.status_code in ABOUT_THE_REQUEST:
            if middle := len(texts) // 2:
                return np.concatenate([self._encode(texts[:middle]), self._encode(texts[middle:])])
            if len(texts[0].encode()) > SHORT_TEXT_BYTES:
                return self._encode(halves(texts[0])).mean(axis=0, keepdims=True)
        if reply.status_code != 200:
            raise self._api.refusal(reply)
        try:
            items = enumerate(reply.json()["data"])
            by_index = {item.get("index", place): item["embedding"] for place, item in items}
            vectors = np.array([by_index[index] for index in range(len(texts))], np.float32)
            if vectors.ndim == 2 and vectors.size:
                return vectors
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            pass
        reason = self._api.reason(reply)
        raise HlqError(f"The embeddings endpoint did not send a vector for each text: {reason}")
