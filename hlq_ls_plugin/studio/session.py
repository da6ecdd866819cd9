"""The HTTP session under every request: it signs, waits out rate limits and explains failures."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from hlq_ls_plugin import certificates
from hlq_ls_plugin.errors import HlqError, Unavailable

TIMEOUT = httpx.Timeout(600, connect=10)  # bulk writes are slow on large projects
# On a connection that is kept open, the built-in server delays each reply by 40 ms.
NEW_CONNECTION = {"Connection": "close"}
REFRESH_PATH = "/api/token/refresh/"
ACCESS_SECONDS = 120  # an access token lasts 300, by the server's clock
RATE_LIMIT_TRIES = 10
MAX_RATE_LIMIT_SECONDS = 300
TOKEN_HELP = (
    "Copy a token from Account & Settings in Label Studio into LABEL_STUDIO_API_KEY. "
    "A personal access token always works; a legacy token only where the organization allows it."
)

log = logging.getLogger(__name__)


class Refused(HlqError):
    """The server understood the request and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ServerFault(Unavailable):
    """The server failed on this request, and may do so again."""


class Session(httpx.Client):
    """Repeats only a request that the server turned away unread, with a 401 or a 429.

    After any other failure, only a fresh read can tell whether a write happened.
    Redirects are not followed, so the key goes nowhere else.
    """

    def __init__(self, url: str, key: str, trade_key: Callable[[], str]) -> None:
        """`trade_key` gets an access token for a personal key."""
        verify = certificates.private_authorities() or True
        super().__init__(timeout=TIMEOUT, headers=NEW_CONNECTION, verify=verify)
        self._url, self._key, self._trade_key = url, key, trade_key
        self._is_personal = key.count(".") == 2  # a JSON web token
        self._access, self._renew_at = "", 0.0
        self.clock = datetime.now(UTC)  # the server's time at its latest reply

    def authorization(self) -> str:
        if not self._is_personal:
            return f"Token {self._key}"
        if time.monotonic() >= self._renew_at:
            self._access = self._trade_key()
            self._renew_at = time.monotonic() + ACCESS_SECONDS
        return f"Bearer {self._access}"

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        is_refresh = request.url.path.endswith(REFRESH_PATH)
        may_renew = self._is_personal and not is_refresh
        for attempt in range(RATE_LIMIT_TRIES):
            request.headers.pop("Authorization", None)
            if not is_refresh:
                request.headers["Authorization"] = self.authorization()
            reply = self._exchange(request, options)
            if reply.status_code == 401 and may_renew:
                self._renew_at, may_renew = 0.0, False
            elif reply.status_code == 429:
                seconds = min(_retry_after(reply) or 2**attempt, MAX_RATE_LIMIT_SECONDS)
                log.info("Label Studio limits the rate of requests. Waiting %.0f s.", seconds)
                time.sleep(seconds)
            else:
                break
        if not reply.is_success:
            raise self._error(request, reply)
        if reply.content and "json" not in reply.headers.get("content-type", "json"):
            raise Unavailable(f"{self._url} did not answer as Label Studio does.")
        if "date" in reply.headers:
            self.clock = parsedate_to_datetime(reply.headers["date"])
        return reply

    def _exchange(self, request: httpx.Request, options: dict[str, Any]) -> httpx.Response:
        try:
            return super().send(request, **options)
        except httpx.HTTPError as error:
            raise connection_failure(self._url, error) from None

    def _error(self, request: httpx.Request, reply: httpx.Response) -> HlqError:
        status = reply.status_code
        if status == 401:
            return Refused(
                f"Label Studio rejects the API key, or it has expired. {TOKEN_HELP}", 401
            )
        message = f"Label Studio answered {status} to {request.method} {request.url.path}."
        message = f"{message} {_detail(reply)}".strip().replace(self._key, "[key]")[:500]
        if status == 500:
            return ServerFault(message)
        is_passing = status in (408, 429) or status > 500
        return Unavailable(message) if is_passing else Refused(message, status)


def connection_failure(url: str, error: httpx.HTTPError) -> HlqError:
    if reason := certificates.certificate_failure(error):
        return HlqError(f"The certificate of {url} is rejected: {reason}. {certificates.ADVICE}.")
    return Unavailable(f"Cannot reach Label Studio at {url} ({type(error).__name__}).")


def _retry_after(reply: httpx.Response) -> float:
    try:
        return Retry().parse_retry_after(reply.headers.get("retry-after", "0"))
    except InvalidHeader:
        return 0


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
