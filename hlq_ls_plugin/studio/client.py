"""The one configured Label Studio server."""

import json
import re
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from hlq_ls_plugin.errors import InputError, Unavailable
from hlq_ls_plugin.studio.session import TOKEN_HELP, Session

PROJECT_PAGE = re.compile(r"/projects(?:/(\d+)(?:/.*)?)?/?$")


def server_address(url: str) -> str:
    """The server's base address. The address of a project's page will do for `url`."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise InputError(
            "Set LABEL_STUDIO_URL to your server's address, such as http://localhost:8080."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{PROJECT_PAGE.sub('', parts.path).rstrip('/')}"


def project_in(url: str) -> int | None:
    page = PROJECT_PAGE.search(urlsplit(url.strip()).path)
    return int(page[1]) if page and page[1] else None


def checked_key(api_key: str) -> str:
    key = api_key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError(f"There is no usable API key. {TOKEN_HELP}")
    return key


class Studio:
    """`sdk` is label-studio-sdk's client. `get` and `send` are for what it lacks or does slowly."""

    def __init__(self, url: str, api_key: str) -> None:
        self.url, key = server_address(url), checked_key(api_key)
        self._session = Session(self.url, key, lambda: self.sdk.tokens.refresh(refresh=key).access)

    @cached_property
    def sdk(self) -> Any:
        from label_studio_sdk import LabelStudio  # takes seconds, which a mere read can skip

        # The session signs, since the SDK judges a token's life by our clock and never renews a
        # rejected one. The SDK's own retries are off, since they would repeat writes.
        return LabelStudio(
            base_url=self.url, api_key="unused", httpx_client=self._session, max_retries=0
        )

    @property
    def clock(self) -> datetime:
        """The server's time at its latest reply."""
        return self._session.clock

    def auth_headers(self) -> dict[str, str]:
        return {"Authorization": self._session.authorization()}

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, **query)

    def send(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        reply = self._session.request(method, self.url + path, params=query, json=body)
        try:
            return reply.json() if reply.content else None
        except json.JSONDecodeError:
            raise Unavailable(f"{self.url} did not answer as Label Studio does.") from None
