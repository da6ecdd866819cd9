"""A `requests` adapter that refuses private addresses."""

import ipaddress
import socket
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from hlq_ls_plugin.certificates import TlsAdapter
from hlq_ls_plugin.errors import Unusable


def _require_public(host: str, address: str) -> None:
    if not ipaddress.ip_address(address).is_global:
        raise Unusable(f"{host} is a private address; allow it with --allow-hosts")


class _CheckedConnection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        # A name can resolve differently the second time, so check again before sending.
        connection = super()._new_conn()
        try:
            _require_public(self.host, connection.getpeername()[0])
        except Unusable:
            connection.close()
            raise
        return connection


class _CheckedTlsConnection(_CheckedConnection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _CheckedConnection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _CheckedTlsConnection


class PublicOnly(TlsAdapter):
    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        host = urlsplit(request.url or "").hostname or ""
        for *_, address in socket.getaddrinfo(host, None):
            _require_public(host, str(address[0]))
        return super().send(request, *args, **kwargs)
