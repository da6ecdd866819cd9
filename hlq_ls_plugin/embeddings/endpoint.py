"""An OpenAI-compatible embeddings endpoint."""

import os

import numpy as np
import requests
from requests.adapters import HTTPAdapter, Retry

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.errors import HlqError, Unavailable

KEY_VARIABLE = "HLQ_EMBEDDINGS_API_KEY"
TEXTS_PER_REQUEST = 128
RETRY = Retry(
    total=6, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None
)


class Endpoint:
    def __init__(self, url: str, model: str) -> None:
        self._url = url.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._model = model
        self._session = requests.Session()
        self._session.mount(self._url, HTTPAdapter(max_retries=RETRY))
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            self._session.headers["Authorization"] = f"Bearer {key}"

    def encode(self, texts: list[str]) -> Floats:
        return np.concatenate([self._request(list(b)) for b in batches(texts, TEXTS_PER_REQUEST)])

    def _request(self, texts: list[str]) -> Floats:
        body = {"model": self._model, "input": texts}
        try:
            reply = self._session.post(self._url, json=body, timeout=120, allow_redirects=False)
        except requests.RequestException as error:
            raise Unavailable(f"The embeddings endpoint failed ({type(error).__name__}).") from None
        if reply.status_code != 200:
            raise HlqError(
                f"The embeddings endpoint answered {reply.status_code}. "
                f"Check --embeddings-url, --text-model and {KEY_VARIABLE}."
            )
        try:
            by_index = {item["index"]: item["embedding"] for item in reply.json()["data"]}
            return np.array([by_index[index] for index in range(len(texts))], np.float32)
        except (ValueError, KeyError, TypeError):
            raise HlqError("The embeddings endpoint did not send a vector for each text.") from None
