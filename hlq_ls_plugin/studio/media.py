"""Downloads the files that tasks point at."""

import base64
import re
import time
from collections.abc import Collection
from http.cookiejar import DefaultCookiePolicy
from urllib.parse import parse_qs, quote, unquote, urljoin, urlsplit
from urllib.request import urlopen

import requests
from requests.adapters import Retry

from hlq_ls_plugin import certificates
from hlq_ls_plugin.errors import HlqError, Unavailable, Unusable
from hlq_ls_plugin.studio.addresses import PublicOnly
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.session import NEW_CONNECTION

MAX_BYTES = 50 * 2**20
MAX_RECORDING_BYTES = 250 * 2**20
MAX_SECONDS = 120
MAX_REDIRECTS = 5
RETRY = Retry(
    total=3,
    other=0,  # such as a rejected certificate
    backoff_factor=0.3,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # a task's host must not hold the run up
)
STORAGE_SCHEMES = ("s3", "gs", "azure-blob", "azure-spi")
# Paths that are Label Studio's on whatever host, and under whatever prefix, a task puts them.
STORED_FILES = re.compile(
    r"/(data/upload/\d+/|data/local-files/?$|storage-data/uploaded/?$"
    r"|(tasks|projects)/\d+/(presign|resolve)/$)"
)
# The key must not open the server's API to whoever writes a task.
FILE_PATHS = re.compile(rf"{STORED_FILES.pattern}|/(data|static|samples|storage-data)/")
BUCKET_UPLOAD = re.compile(r"upload/\d+/")


class Media:
    """Sends the key to Label Studio alone, and keeps away from other private addresses."""

    def __init__(self, studio: Studio, allowed_hosts: Collection[str]) -> None:
        self._studio = studio
        self._prefix = urlsplit(studio.url).path
        self._allowed_hosts = {host.lower() for host in allowed_hosts}
        self._trusting, self._guarded = requests.Session(), requests.Session()
        self._trusting.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        for scheme in ("http://", "https://"):
            self._trusting.mount(scheme, certificates.TlsAdapter(max_retries=RETRY))
            self._guarded.mount(scheme, PublicOnly(max_retries=RETRY))

    def address(self, value: str) -> str:
        """A name for the file that no other server's file has."""
        return self._studio.url + value if value.startswith(("/", "upload/")) else value

    def download(self, task_id: int, value: str, is_long: bool = False) -> bytes:
        """`is_long` allows for the size of a recording."""
        failures = []
        try:
            if urlsplit(value).scheme == "data":
                with urlopen(value) as decoded:
                    return decoded.read()
            urls = self._places(task_id, value)
        except (OSError, ValueError):
            raise Unusable("its address is malformed") from None
        for url in urls:
            try:
                return self._follow(url, MAX_RECORDING_BYTES if is_long else MAX_BYTES)
            except Unusable as failure:
                failures.append(str(failure))
            except (OSError, ValueError) as error:
                failures.append(_cause(error))
        raise Unusable("; at the address as written, ".join(dict.fromkeys(failures)))

    def _places(self, task_id: int, value: str) -> list[str]:
        """Where to look, in order. A task names a file as a browser, not as hlq, reaches it."""
        studio = self._studio.url
        if BUCKET_UPLOAD.match(value):
            return [f"{studio}/data/{quote(value)}"]
        parts = urlsplit(value)
        if parts.scheme in STORAGE_SCHEMES:
            uri = base64.urlsafe_b64encode(value.encode()).decode()
            return [f"{studio}/tasks/{task_id}/resolve/?fileuri={uri}"]
        if parts.scheme not in ("", "http", "https"):
            return [value]
        if value.startswith("/") and not parts.netloc:
            return [studio + (_file_route(value.removeprefix(self._prefix), FILE_PATHS) or value)]
        as_written = urljoin(studio, value) if value.startswith("//") else value
        if not (route := _file_route(as_written, STORED_FILES)):
            return [as_written]
        # Another host may be Label Studio's public name, or another server with the same paths.
        return [studio + route] if value.startswith(f"{studio}/") else [studio + route, as_written]

    def _follow(self, url: str, max_bytes: int) -> bytes:
        sent_by_studio = False  # to a storage that its operator has set up
        for _ in range(MAX_REDIRECTS):
            is_studio = url.startswith(f"{self._studio.url}/")
            with self._from_studio(url) if is_studio else self._get(url, sent_by_studio) as reply:
                if not reply.is_redirect:
                    return _body(reply, max_bytes)
                url, sent_by_studio = urljoin(url, reply.headers["location"]), is_studio
        raise Unusable("its address redirects too often")

    def _from_studio(self, url: str) -> requests.Response:
        path = unquote(url.removeprefix(self._studio.url).partition("?")[0])
        if not FILE_PATHS.match(path) or ".." in path.split("/"):
            raise Unusable("its address on Label Studio is not a file's")
        try:
            reply = _request(self._trusting, url, self._studio.auth_headers() | NEW_CONNECTION)
        except (requests.ConnectionError, requests.Timeout) as error:
            if failure := certificates.certificate_failure(error):
                raise HlqError(
                    f"Label Studio's certificate was rejected ({failure}). {certificates.ADVICE}."
                ) from None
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


def _file_route(address: str, routes: re.Pattern[str]) -> str | None:
    """The address from where one of Label Studio's `routes` begins, without host or prefix."""
    parts = urlsplit(address)
    if not (found := routes.search(parts.path)):
        return None
    upload = parse_qs(parts.query).get("filepath", [""])[0]
    if found[0].startswith("/storage-data/") and BUCKET_UPLOAD.match(upload):
        # This route leaves the sending to nginx, which an internal address passes by.
        return f"/data/{quote(upload)}"
    return parts.path[found.start() :] + (f"?{parts.query}" if parts.query else "")


def _request(session: requests.Session, url: str, headers: dict[str, str]) -> requests.Response:
    return session.get(url, headers=headers, stream=True, allow_redirects=False, timeout=30)


def _cause(error: Exception) -> str:
    if failure := certificates.certificate_failure(error):
        return f"its host's certificate was rejected ({failure}). {certificates.ADVICE}"
    return f"its file could not be fetched ({type(error).__name__})"


def _body(reply: requests.Response, max_bytes: int) -> bytes:
    if reply.status_code != 200:
        raise Unusable(f"its address answered {reply.status_code}")
    content, deadline = bytearray(), time.monotonic() + MAX_SECONDS
    for chunk in reply.iter_content(2**16):
        content += chunk
        if len(content) > max_bytes:
            raise Unusable(f"its file is larger than {max_bytes // 2**20} MB")
        if time.monotonic() > deadline:
            raise Unusable(f"its file took more than {MAX_SECONDS} seconds to download")
    return bytes(content)
