"""Downloads the files that tasks point at."""

import base64
import re
import time
from collections.abc import Collection
from http.cookiejar import DefaultCookiePolicy
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import urlopen

import requests
from requests.adapters import HTTPAdapter, Retry

from hlq_ls_plugin.errors import Unavailable, Unusable
from hlq_ls_plugin.studio.addresses import PublicOnly
from hlq_ls_plugin.studio.client import NEW_CONNECTION, Studio

MAX_BYTES = 50 * 2**20
MAX_SECONDS = 120
MAX_REDIRECTS = 5
RETRY = Retry(
    total=3,
    backoff_factor=0.3,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # a task's host must not hold the run up
)
STORAGE_SCHEMES = ("s3", "gs", "azure-blob", "azure-spi")
# The key must not open the server's API to whoever writes a task.
FILE_PATHS = re.compile(r"/(data|static|samples|storage-data)/|/tasks/\d+/(presign|resolve)/")


class Media:
    """Sends the key to Label Studio alone, and keeps away from other private addresses."""

    def __init__(self, studio: Studio, allowed_hosts: Collection[str]) -> None:
        self._studio = studio
        self._allowed_hosts = {host.lower() for host in allowed_hosts}
        self._trusting, self._guarded = requests.Session(), requests.Session()
        self._trusting.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        for scheme in ("http://", "https://"):
            self._trusting.mount(scheme, HTTPAdapter(max_retries=RETRY))
            self._guarded.mount(scheme, PublicOnly(max_retries=RETRY))

    def address(self, value: str) -> str:
        return self._studio.url + value if value.startswith("/") else value

    def download(self, task_id: int, value: str) -> bytes:
        try:
            scheme = urlsplit(value).scheme
            if scheme == "data":
                with urlopen(value) as decoded:
                    return decoded.read()
            if scheme in STORAGE_SCHEMES:
                uri = base64.urlsafe_b64encode(value.encode()).decode()
                value = f"/tasks/{task_id}/resolve/?fileuri={uri}"
            return self._follow(self.address(value))
        except (OSError, ValueError) as error:
            raise Unusable(f"its file could not be fetched ({type(error).__name__})") from None

    def _follow(self, url: str) -> bytes:
        sent_by_studio = False  # to a storage that its operator has set up
        for _ in range(MAX_REDIRECTS):
            is_studio = url.startswith(f"{self._studio.url}/")
            with self._from_studio(url) if is_studio else self._get(url, sent_by_studio) as reply:
                if not reply.is_redirect:
                    return _body(reply)
                url, sent_by_studio = urljoin(url, reply.headers["location"]), is_studio
        raise Unusable("its address redirects too often")

    def _from_studio(self, url: str) -> requests.Response:
        path = unquote(url.removeprefix(self._studio.url).partition("?")[0])
        if not FILE_PATHS.match(path) or ".." in path.split("/"):
            raise Unusable("its address on Label Studio is not a file's")
        try:
            reply = _request(self._trusting, url, self._studio.auth_headers() | NEW_CONNECTION)
        except (requests.ConnectionError, requests.Timeout):
            raise Unavailable("Label Studio stopped answering during a download.") from None
        if reply.status_code in (429, 502, 503, 504):
            raise Unavailable(f"Label Studio answered {reply.status_code} to a download.")
        return reply

    def _get(self, url: str, trusted: bool) -> requests.Response:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise Unusable("it has no http, https or storage address")
        trusted = trusted or bool({parts.hostname, parts.netloc.lower()} & self._allowed_hosts)
        return _request(self._trusting if trusted else self._guarded, url, {})


def _request(session: requests.Session, url: str, headers: dict[str, str]) -> requests.Response:
    return session.get(url, headers=headers, stream=True, allow_redirects=False, timeout=30)


def _body(reply: requests.Response) -> bytes:
    if reply.status_code != 200:
        raise Unusable(f"its address answered {reply.status_code}")
    content, deadline = bytearray(), time.monotonic() + MAX_SECONDS
    for chunk in reply.iter_content(2**16):
        content += chunk
        if len(content) > MAX_BYTES:
            raise Unusable(f"its file is larger than {MAX_BYTES // 2**20} MB")
        if time.monotonic() > deadline:
            raise Unusable(f"its file took more than {MAX_SECONDS} seconds to download")
    return bytes(content)
