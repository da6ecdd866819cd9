"""Requests to the one configured Label Studio server."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from hlq_ls_plugin.errors import HlqError, InputError, Unavailable

TIMEOUT = httpx.Timeout(600, connect=10)  # bulk writes are slow on large projects
# On a connection that is kept open, the built-in server delays each reply by 40 ms.
NEW_CONNECTION = {"Connection": "close"}
TOKEN_HELP = (
    "Copy a token from Account & Settings in Label Studio into LABEL_STUDIO_API_KEY. "
    "A personal access token always works; a legacy token only where the organization allows it."
)


class Refused(HlqError):
    """The server understood the request and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def server_address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise InputError(
            "Set LABEL_STUDIO_URL to your server's address, such as http://localhost:8080."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def checked_key(api_key: str) -> str:
    key = api_key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError(f"There is no usable API key. {TOKEN_HELP}")
    return key


class Studio:
    """The SDK signs each request. Replies stay plain JSON, which parses ten times faster.

    Nothing is retried here: after a lost reply only a fresh read can tell whether a write
    happened. Redirects are not followed, so the key goes nowhere else.
    """

    def __init__(self, url: str, api_key: str) -> None:
        # The SDK's full client takes seconds to import, and 2.1.2 does not expose its headers.
        from label_studio_sdk.core.client_wrapper import SyncClientWrapper

        self.url = server_address(url)
        self._key = checked_key(api_key)
        self._http = httpx.Client(timeout=TIMEOUT, follow_redirects=False, headers=NEW_CONNECTION)
        with self._explained():
            self._sdk = SyncClientWrapper(
                base_url=f"{self.url}/", api_key=self._key, httpx_client=self._http
            )
        self.clock = datetime.now(UTC)  # the server's time at its latest reply

    def auth_headers(self) -> dict[str, str]:
        with self._explained():
            return {"Authorization": self._sdk.get_headers()["Authorization"]}

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, **query)

    def send(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        with self._explained():
            reply = self._http.request(
                method, self.url + path, params=query, json=body, headers=self.auth_headers()
            )
            if not reply.is_success:
                raise self._error(reply.status_code, f"{method} {path}", _detail(reply))
            if "date" in reply.headers:
                self.clock = parsedate_to_datetime(reply.headers["date"])
            return reply.json() if reply.content else None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from label_studio_sdk.core.api_error import ApiError

        try:
            yield
        except httpx.HTTPError as error:
            raise Unavailable(
                f"Cannot reach Label Studio at {self.url} ({type(error).__name__})."
            ) from None
        except json.JSONDecodeError:
            raise Unavailable(f"{self.url} did not answer as Label Studio does.") from None
        except ApiError as error:
            raise self._error(error.status_code or 401, "the token refresh", "") from None

    def _error(self, status: int, request: str, detail: str) -> HlqError:
        if status == 401:
            return Refused(
                f"Label Studio rejects the API key, or it has expired. {TOKEN_HELP}", 401
            )
        message = f"Label Studio answered {status} to {request}. {detail}".strip()
        message = message.replace(self._key, "[key]")[:500]
        return (
            Unavailable(message)
            if status in (408, 429) or status >= 500
            else Refused(message, status)
        )


def _detail(reply: httpx.Response) -> str:
    if reply.is_redirect:
        target = reply.headers.get("location", "").partition("?")[0]
        return f"It redirects to {target}; put the final address in LABEL_STUDIO_URL."
    if reply.is_client_error and reply.headers.get("content-type") == "application/json":
        body = reply.json()
        return str(
            body.get("validation_errors") or body.get("detail") if "detail" in body else body
        )
    return ""
