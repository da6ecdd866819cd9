import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from filelock import FileLock

from hlq_ls_plugin.demo.servers import ALLOW_LOCAL_BACKEND, Login, local_studio, sign_up
from hlq_ls_plugin.studio.client import Studio
from tests.support.site import CONFIG, QUICK, Site, blob_tasks


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def local_files(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="session")
def studio_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("label-studio")


@pytest.fixture
def studio_database(login, studio_folder):
    if not (database := studio_folder / "label_studio.sqlite3").exists():
        pytest.skip("The server's database is not at hand")
    return database


@pytest.fixture(scope="session")
def login(request, studio_folder, local_files, tmp_path_factory, testrun_uid):
    if given := request.config.getoption("--studio"):
        yield Login(*given.split(","))
        return
    environment = {
        **ALLOW_LOCAL_BACKEND,
        "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED": "true",
        "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT": str(local_files),
    }
    # Making the tables takes most of a start, so the first worker leaves a copy for the others.
    template = tmp_path_factory.getbasetemp().parent / f"{testrun_uid}.sqlite3"
    database = studio_folder / "label_studio.sqlite3"
    owner = Login("", password=f"{testrun_uid}x", token=testrun_uid.ljust(40, "0"))
    with ExitStack() as stack:
        with FileLock(template.with_suffix(".lock")):
            if template.exists():
                shutil.copy(template, database)
            started = stack.enter_context(local_studio(studio_folder, environment, owner))
            if not template.exists():
                with closing(sqlite3.connect(database)) as sql:
                    sql.execute("VACUUM INTO ?", [str(template)])
        yield started


@pytest.fixture(scope="session")
def team(login):
    return [sign_up(login.url) for _ in range(5)]


@pytest.fixture(scope="session")
def personal_token(login):
    owner = sign_up(login.url)
    return Studio(owner.url, owner.token).send("POST", "/api/token/")["token"]


@pytest.fixture
def new_site(login, tmp_path):
    def build(config=CONFIG, tasks=None, labels=None, n=150, settings=None, **options):
        if tasks is None:
            tasks, labels = blob_tasks(n)
        if tasks == [] or "vector" in tasks[0]:
            options = {"embeddings_field": "vector", **options}
        return Site(
            login, tmp_path / "state", config, tasks, labels, settings or {}, QUICK | options
        )

    return build


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def small_site(new_site):
    """For tests that only need some finished run."""
    return new_site(n=60, epsilon=0.4)


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)
