"""Local servers on loopback, for the demo, the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx

from hlq_ls_plugin.errors import HlqError

START_SECONDS = 400
NO_OUTSIDE_CALLS = {
    "LABEL_STUDIO_COLLECT_ANALYTICS": "false",
    "LABEL_STUDIO_LATEST_VERSION_CHECK": "false",
    "LABEL_STUDIO_SENTRY_DSN": "",
    "LABEL_STUDIO_FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_FEATURE_FLAGS_OFFLINE": "true",
}
ALLOW_LOCAL_BACKEND = {"ML_BLOCK_LOCAL_IP": "false", "SSRF_PROTECTION_ENABLED": "false"}


@dataclass(frozen=True)
class Login:
    url: str
    email: str = "demo@example.com"
    password: str = field(default_factory=lambda: secrets.token_urlsafe(9) + "x", repr=False)
    token: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)

    @property
    def environment(self) -> dict[str, str]:
        return {"LABEL_STUDIO_URL": self.url, "LABEL_STUDIO_API_KEY": self.token}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def local_studio(
    folder: Path, environment: Mapping[str, str] = ALLOW_LOCAL_BACKEND, owner: Login | None = None
) -> Iterator[Login]:
    """A Label Studio with its data in `folder`. Name the `owner` if that has a database already."""
    program = shutil.which("label-studio", path=sysconfig.get_path("scripts"))
    if not program:
        raise HlqError('Label Studio is not installed. In your copy of hlq: pip install ".[demo]"')
    port = free_port()
    login = replace(owner or Login(""), url=f"http://127.0.0.1:{port}")
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", f"--port={port}"]
    account = {
        "LABEL_STUDIO_USERNAME": login.email,
        "LABEL_STUDIO_PASSWORD": login.password,
        "LABEL_STUDIO_USER_TOKEN": login.token,
        "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
    }
    places = {"LABEL_STUDIO_BASE_DATA_DIR": str(folder), "XDG_CONFIG_HOME": str(folder / "config")}
    variables = {**NO_OUTSIDE_CALLS, **account, **places, **environment}
    with serving(command, variables, login.url, folder / "label-studio.log"):
        yield login


def sign_up(url: str) -> Login:
    """A new account on a local Label Studio, for a simulated annotator."""
    login = Login(url, email=f"simulated-{secrets.token_hex(4)}@example.com")
    with httpx.Client(base_url=url, timeout=60) as session:
        session.get("/user/signup/")
        form = {"email": login.email, "password": login.password}
        session.post(
            "/user/signup/", data={**form, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
        )
        return replace(login, token=session.get("/api/current-user/token").json()["token"])


@contextmanager
def local_backend(login: Login, folder: Path, *arguments: str, port: int = 0) -> Iterator[str]:
    """`hlq serve` with its state in `folder`. Yields its address."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "hlq_ls_plugin", "serve", f"--port={port}", *arguments]
    variables = {**login.environment, "HLQ_STATE_DIR": str(folder)}
    with serving(command, variables, url, folder / "backend.log"):
        yield url


@contextmanager
def serving(
    command: Sequence[str], variables: Mapping[str, str], url: str, log: Path
) -> Iterator[None]:
    log.parent.mkdir(parents=True, exist_ok=True)
    # The user's own settings could point a throwaway server at real data.
    foreign = ("LABEL_STUDIO_", "HLQ_", "DJANGO_", "POSTGRE_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            env={**inherited, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_up(url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise HlqError(
                    f"A server did not start:\n{log.read_text(errors='replace')[-2000:]}"
                )
            time.sleep(0.3)
        yield
    finally:
        process.terminate()
        process.wait()


def _is_up(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", timeout=5, trust_env=False).is_success
    except httpx.HTTPError:
        return False
