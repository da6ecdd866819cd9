"""Private certificate authorities, through one variable for every HTTP library."""

import os
import ssl
from typing import Any

from requests.adapters import HTTPAdapter

from hlq_ls_plugin.errors import InputError

VARIABLE = "SSL_CERT_FILE"
ADVICE = f"If a private authority signed it, set {VARIABLE} to that authority's PEM file"


def private_authorities() -> ssl.SSLContext | None:
    path = os.environ.get(VARIABLE)
    try:
        return ssl.create_default_context(cafile=path) if path else None
    except OSError as error:
        raise InputError(f"Cannot use {path}, which {VARIABLE} names: {error}") from None


class TlsAdapter(HTTPAdapter):
    """Trusts the authorities in SSL_CERT_FILE, beside the public ones that `requests` adds."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._context = private_authorities()

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, "ssl_context": self._context}


def certificate_failure(error: BaseException | None) -> str | None:
    """Why a certificate was rejected, if that is what led to `error`."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return error.verify_message.rstrip(".")
        error = error.__cause__ or error.__context__
    return None
