"""Who may talk to the backend, and how much they may send."""

import base64
import ipaddress
import secrets

from fastapi import HTTPException, Request

MAX_BODY_BYTES = 32 * 2**20


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_access(request: Request, password: str | None) -> None:
    if password is None:
        # A web page can make a browser call loopback, under the page's own name or origin.
        is_foreign = request.method == "POST" and "origin" in request.headers
        if is_foreign or not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "Without a password, only localhost is served.")
    elif not secrets.compare_digest(_password_in(request), password.encode()):
        raise HTTPException(401, "Wrong or missing password.", {"WWW-Authenticate": "Basic"})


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


def _password_in(request: Request) -> bytes:
    """The password of HTTP basic authentication, as bytes. Any user name will do."""
    try:
        encoded = request.headers.get("authorization", "").removeprefix("Basic ")
        return base64.b64decode(encoded).partition(b":")[2]
    except ValueError:
        return b""
