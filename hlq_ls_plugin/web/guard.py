"""Who may talk to the backend, and how much they may send."""

import base64
import ipaddress
import secrets

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 32 * 2**20
SAFETY_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page adds its own policy
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class SafetyHeaders:
    """Adds them to every reply that has not set its own."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in SAFETY_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_with_headers)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_access(request: Request, password: str | None) -> None:
    if password is None:
        # Another site can point its own name at loopback, and is then the page's own origin.
        if not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "Without a password, only localhost is served.")
    elif not secrets.compare_digest(_password_in(request), password.encode()):
        raise HTTPException(401, "Wrong or missing password.", {"WWW-Authenticate": "Basic"})
    # A browser adds the password that it knows to another site's requests too.
    if _is_cross_site(request) and not _is_followed_link(request):
        raise HTTPException(403, "This request came from another site's page, and was refused.")


async def limited_body(request: Request) -> bytes:
    too_large = HTTPException(413, f"Requests are limited to {MAX_BODY_BYTES // 2**20} MB.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def _is_cross_site(request: Request) -> bool:
    """Only browsers send these headers, and no page can forge them.

    Over plain HTTP to another machine, browsers send only the second.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _is_followed_link(request: Request) -> bool:
    return request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"


def _password_in(request: Request) -> bytes:
    """The password of HTTP basic authentication, as bytes. Any user name will do."""
    try:
        encoded = request.headers.get("authorization", "").removeprefix("Basic ")
        return base64.b64decode(encoded).partition(b":")[2]
    except ValueError:
        return b""
