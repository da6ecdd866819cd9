"""`hlq serve`, connected to a real Label Studio as its ML backend."""

import json
import time

import httpx
import pytest

from hlq_ls_plugin.demo.servers import free_port, local_backend
from hlq_ls_plugin.studio.backend import backends
from hlq_ls_plugin.studio.session import Refused
from tests.support.proxy import until
from tests.support.servers import serving

PASSWORD = "open-sesame"


def phase(site):
    return site.status.phase


def connect(site, url, **fields):
    auth = {"auth_method": "BASIC_AUTH", "basic_auth_user": "hlq", "basic_auth_pass": PASSWORD}
    model = {
        "project": site.project.id,
        "url": url,
        "title": "ours",
        "extra_params": json.dumps(site.options),
    }
    return site.studio.send("POST", "/api/ml/", model | auth | fields)


def test_connecting_starts_a_run_that_outlives_a_restart_and_a_failing_neighbour(new_site, login):
    site, failing, unconnected = (
        new_site(),
        new_site(n=30, embeddings_field="absent"),
        new_site(n=5),
    )
    annotator, port = site.annotator(), free_port()
    with (
        local_backend(login, site.folder, "--password", PASSWORD, port=port) as url,
        httpx.Client(base_url=url, auth=("hlq", PASSWORD)) as backend,
        serving(lambda _: (200, {}, b"{}")) as (impostor, lured),
    ):
        with pytest.raises(Refused):
            connect(site, url, basic_auth_pass="wrong")
        backend.post(
            "/setup", json={"project": f"{unconnected.project.id}.0", "hostname": impostor}
        )
        connect(failing, url), connect(site, url)
        until(lambda: phase(failing) == "failed" and phase(site) == "labelling")
        assert "is missing" in backend.get(f"/projects/{failing.project.id}").text
        assert "Connected at" in site.hlq("doctor", "--embeddings-field", "vector")
        webhook = site.studio.get("/api/webhooks/", project=site.project.id)[0]
        event = {"action": "ANNOTATION_CREATED", "project": {"id": site.project.id}}
        assert httpx.post(webhook["url"], json=event, headers=webhook["headers"]).status_code == 200

        site.hlq("pause")
        time.sleep(2)
        for _ in range(8):
            annotator.answer_next()
            backend.post("/webhook", json=event)  # repeated, and out of step with the work
        until(lambda: site.status.human_labels == 8)
        assert phase(site) == "paused"
        site.hlq("resume")
        until(
            lambda: (
                f'hlq_human_labels{{project="{site.project.id}"}} 8' in backend.get("/metrics").text
            )
        )
        assert lured == [] and unconnected.queue() == []
    failing.studio.send("DELETE", f"{failing.project.path}/")

    annotator.answer_next()  # its webhook is lost
    with local_backend(login, site.folder, "--password", PASSWORD, port=port):
        until(site.store.is_driven)
        annotator.work_until(lambda: phase(site) == "finished", pause=0.15)
        site.check()
        site.hlq("undo", "--yes")
        model = backends(site.project)[0]  # which calls /setup, and must not start a run
        time.sleep(6)
        assert phase(site) == "undone" and site.queue() == []
        site.studio.send("POST", f"/api/ml/{model.id}/train")
        until(lambda: phase(site) in ("labelling", "waiting"))
    log = (site.folder / "backend.log").read_text()
    assert login.token not in log and PASSWORD not in log and "Traceback" not in log


def test_annotations_start_no_run_and_a_removed_model_is_shown(new_site, login, team):
    site = new_site(settings={"min_annotations_to_start_training": 1})
    assert site.project.settings()["start_training_on_annotation_update"]
    annotator = site.annotator(team[0])
    with local_backend(login, site.folder, "--password", PASSWORD) as url:
        model = connect(site, url)
        until(lambda: phase(site) == "labelling")
        site.hlq("pause")
        annotator.answer_next()
        until(lambda: site.status.human_labels == 1)
        assert phase(site) == "paused"

        site.hlq("resume")
        site.studio.send("DELETE", f"/api/ml/{model['id']}")
        until(lambda: phase(site) == "disconnected" and not site.store.is_driven())
        connect(site, url)
        until(lambda: phase(site) in ("labelling", "waiting"))

        site.hlq("undo", "--yes")
        log = site.folder / "backend.log"
        annotator.answer_next()
        until(lambda: "stays undone" in log.read_text())
        assert phase(site) == "undone" and site.queue() == []


def test_a_pre_annotation_backend_keeps_its_place(site):
    def model(request):
        return (
            200,
            {"Content-Type": "application/json"},
            b'{"model_version": "theirs-1", "results": [[]]}',
        )

    with serving(model) as (url, _):
        connect(site, url, title="theirs")
        assert site.project.settings()["model_version"] == "theirs"
        site.finish()
        site.check()
        assert site.project.settings()["model_version"] == "theirs"
        assert [backend.title for backend in backends(site.project)] == ["theirs"]
