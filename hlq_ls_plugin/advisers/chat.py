"""One call to an OpenAI-compatible chat endpoint."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.model_api import ABOUT_THE_REQUEST, MAY_PASS, ModelApi, Service

LLM = Service("LLM", "/chat/completions", "--llm-url", "--llm-model", "HLQ_LLM_API_KEY")
# The protocol does not tell what a server offers, so these are tried in turn.
FIELD_SETS = (
    ("response_format", "logprobs", "temperature", "max_tokens"),
    ("response_format",),  # all that reasoning models take
    ("temperature", "max_tokens"),
    (),
)
TOKENS_PER_ANSWER = 40
MOST_PICKS = 5
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class Busy(Unavailable):
    def __init__(self, message: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Reply:
    text: str = ""
    probability: float | None = None  # of the whole text, if the server tells it
    tokens: int = 0  # in and out, by the server's count


class Chat:
    def __init__(self, url: str, model: str) -> None:
        self._api, self._model = ModelApi(LLM, url), model
        self.host = self._api.host
        self._accepted: Sequence[str] | None = None

    def reply(self, messages: list[dict[str, Any]], schema: dict[str, Any]) -> Reply:
        """Empty if the server turns down this task alone, or sends something unreadable."""
        kinds = [key.get("type") for key in schema["properties"].values()]
        optional = {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "label", "strict": True, "schema": schema},
            },
            "logprobs": True,
            "temperature": 0,
            "max_tokens": TOKENS_PER_ANSWER * sum(MOST_PICKS if k == "array" else 1 for k in kinds),
        }
        accepted = self._accepted
        for fields in FIELD_SETS if accepted is None else [accepted]:
            body = {"model": self._model, "messages": messages}
            response = self._api.post(body | {name: optional[name] for name in fields})
            if response.status_code == 200:
                self._accepted = fields
                return _read(response)
            if response.status_code not in ABOUT_THE_REQUEST:
                break
        if accepted is not None and response.status_code in ABOUT_THE_REQUEST:
            return Reply()
        if response.status_code in MAY_PASS:
            raise Busy(str(self._api.refusal(response)), _retry_after(response))
        raise self._api.refusal(response)


def _read(response: requests.Response) -> Reply:
    text, probability, tokens = "", None, 0
    with suppress(*MALFORMED):
        tokens = min(max(int(response.json()["usage"]["total_tokens"]), 0), 10**9)
    with suppress(*MALFORMED):
        choice = response.json()["choices"][0]
        text = choice["message"]["content"].strip()
        logs = [float(token["logprob"]) for token in choice["logprobs"]["content"]]
        probability = math.exp(sum(logs)) if logs and sum(logs) <= 0 else None
    return Reply(text, probability, tokens)


def _retry_after(response: requests.Response) -> float | None:
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(response.headers["Retry-After"])
    return None
