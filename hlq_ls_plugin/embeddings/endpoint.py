"""An OpenAI-compatible embeddings endpoint."""

import os
from collections.abc import Sequence
from urllib.parse import parse_qs, urlsplit

import numpy as np
import requests
from requests.adapters import Retry

from hlq_ls_plugin import certificates
from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.embeddings.passages import cut_by_bytes, halves
from hlq_ls_plugin.errors import HlqError, InputError, Unavailable

KEY_VARIABLE = "HLQ_EMBEDDINGS_API_KEY"
TEXTS_PER_REQUEST = 32  # the default limit of Hugging Face's server
PASSAGE_BYTES = 1_000  # about 256 tokens of English
SHORT_TEXT_BYTES = 120  # too few to be over any model's token limit
MAY_BE_TOO_LARGE = (400, 413, 422)
MAY_PASS = (408, 429, 500, 502, 503, 504)
MAX_REASON_CHARACTERS = 300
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
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("--embeddings-url must start with http:// or https:// and a host.")
        path = parts.path.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._url, self._model = parts._replace(path=path).geturl(), model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has.")
        self._session = requests.Session()
        self._session.mount(f"{parts.scheme}://", certificates.TlsAdapter(max_retries=RETRY))
        is_azure = "/openai/deployments/" in path or "api-version" in parse_qs(parts.query)
        if self._key and is_azure:
            self._session.headers["api-key"] = self._key
        elif self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"

    def cut(self, text: str) -> list[str]:
        return cut_by_bytes(text, PASSAGE_BYTES)

    def encode(self, texts: list[str]) -> Floats:
        return np.concatenate([self._encode(batch) for batch in batches(texts, TEXTS_PER_REQUEST)])

    def _encode(self, texts: Sequence[str]) -> Floats:
        """The protocol does not tell a server's limits, so what is refused is sent in halves."""
        reply = self._post(texts)
        if reply.status_code in MAY_BE_TOO_LARGE:
            if middle := len(texts) // 2:
                return np.concatenate([self._encode(texts[:middle]), self._encode(texts[middle:])])
            if len(texts[0].encode()) > SHORT_TEXT_BYTES:
                return self._encode(halves(texts[0])).mean(axis=0, keepdims=True)
        if reply.status_code != 200:
            raise self._refusal(reply)
        try:
            items = enumerate(reply.json()["data"])
            by_index = {item.get("index", place): item["embedding"] for place, item in items}
            vectors = np.array([by_index[index] for index in range(len(texts))], np.float32)
            if vectors.ndim == 2 and vectors.size:
                return vectors
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            pass
        raise HlqError(
            f"The embeddings endpoint did not send a vector for each text: {self._reason(reply)}"
        )

    def _post(self, texts: Sequence[str]) -> requests.Response:
        body = {"model": self._model, "input": texts}
        try:
            return self._session.post(self._url, json=body, timeout=120, allow_redirects=False)
        except requests.RequestException as error:
            if failure := certificates.certificate_failure(error):
                raise HlqError(
                    f"The embeddings endpoint's certificate was rejected ({failure}). "
                    f"{certificates.ADVICE}."
                ) from None
            raise Unavailable(f"The embeddings endpoint failed ({type(error).__name__}).") from None

    def _refusal(self, reply: requests.Response) -> HlqError:
        message = f"The embeddings endpoint answered {reply.status_code}: {self._reason(reply)}"
        if reply.status_code in MAY_PASS:
            return Unavailable(message)
        return HlqError(f"{message}\nCheck --embeddings-url, --text-model and {KEY_VARIABLE}.")

    def _reason(self, reply: requests.Response) -> str:
        """The server's own words, which often quote the key."""
        words = reply.text.replace(self._key, "[key]") if self._key else reply.text
        printable = "".join(filter(str.isprintable, " ".join(words.split())))
        return printable[:MAX_REASON_CHARACTERS] or reply.reason
