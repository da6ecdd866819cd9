"""Calls to an OpenAI-compatible server, with a key that stays out of every message."""

import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests
from requests.adapters import Retry

from hlq_ls_plugin import certificates
from hlq_ls_plugin.errors import HlqError, InputError, Unavailable

TIMEOUT_SECONDS = 120
ABOUT_THE_REQUEST = (400, 413, 422)
MAY_PASS = (408, 429, 500, 502, 503, 504)
MAX_REASON_CHARACTERS = 300


class NoReply(Unavailable):
    """The server took the request, so it may charge for it."""


@dataclass(frozen=True)
class Service:
    name: str
    path: str
    url_flag: str
    model_flag: str
    key_variable: str


class ModelApi:
    def __init__(self, service: Service, url: str, retry: Retry | int = 0) -> None:
        self._service, parts = service, urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(f"{service.url_flag} must start with http:// or https:// and a host.")
        path = parts.path.rstrip("/").removesuffix(service.path) + service.path
        self._url, self.host = parts._replace(path=path).geturl(), parts.hostname
        self._key = os.environ.get(service.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{service.key_variable} holds characters that no key has.")
        self._session = requests.Session()
        self._session.mount(f"{parts.scheme}://", certificates.TlsAdapter(max_retries=retry))
        is_azure = "/openai/deployments/" in path or "api-version" in parse_qs(parts.query)
        if self._key and is_azure:
            self._session.headers["api-key"] = self._key
        elif self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"

    def post(self, body: dict[str, Any]) -> requests.Response:
        name = self._service.name
        try:
            return self._session.post(
                self._url, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False
            )
        except requests.RequestException as error:
            if failure := certificates.certificate_failure(error):
                raise HlqError(
                    f"The {name} endpoint's certificate was rejected ({failure}). "
                    f"{certificates.ADVICE}."
                ) from None
            kind = NoReply if isinstance(error, requests.ReadTimeout) else Unavailable
            raise kind(f"The {name} endpoint failed ({type(error).__name__}).") from None

    def refusal(self, reply: requests.Response) -> HlqError:
        service = self._service
        message = f"The {service.name} endpoint answered {reply.status_code}: {self.reason(reply)}"
        if reply.status_code in MAY_PASS:
            return Unavailable(message)
        flags = f"{service.url_flag}, {service.model_flag} and {service.key_variable}"
        return HlqError(f"{message}\nCheck {flags}.")

    def reason(self, reply: requests.Response) -> str:
        """The server's own words, which often quote the key."""
        words = reply.text.replace(self._key, "[key]") if self._key else reply.text
        printable = "".join(filter(str.isprintable, " ".join(words.split())))
        return printable[:MAX_REASON_CHARACTERS] or reply.reason
