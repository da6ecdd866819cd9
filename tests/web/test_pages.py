"""What the pages say, on stored runs. tests/live/test_dashboard.py has them on a real server."""

import base64
import json

import numpy as np
import pytest
from lxml import html

from benchmarks.pages import SPANS, store_run
from hlq_ls_plugin.campaign.state.records import Choices, Run, Settings, Sync
from hlq_ls_plugin.demo.projects import choices_config, png_uri
from hlq_ls_plugin.reporting.findings import Findings, Missed, Suspect
from hlq_ls_plugin.reporting.history import MAX_POINTS, History
from hlq_ls_plugin.reporting.outcome import Outcome
from hlq_ls_plugin.reporting.status import Status
from hlq_ls_plugin.web import dots, pages
from hlq_ls_plugin.web.report import project_page
from tests.support.servers import serving

FORM = """<View><Text name="t" value="$text"/>
<Choices name="mood" toName="t"><Choice value="Good"/><Choice value="Bad"/></Choices>
<Taxonomy name="topic" toName="t"><Choice value="Pet"><Choice value="Owl"/></Choice></Taxonomy>
</View>"""


def texts(page, path="//main"):
    found = html.fromstring(page).xpath(path)
    for script in (script for element in found for script in element.xpath(".//script")):
        script.drop_tree()
    return [" ".join(element.text_content().split()) for element in found]


def change_status(store, **changes):
    store.put(store.get(Status).but(**changes))


def test_the_list_follows_label_studio(served):
    client = served.client()
    served.titles[1] = "Renamed"
    assert "Renamed finished" in texts(client.get("/").text, "//*[@id='runs']")[0]
    assert "Fresh 1,800 tasks" in texts(client.get("/").text, "//*[@id='idle']")[0]
    served.store.put(Run(phase="undone"))
    assert "Renamed 1,800 tasks undone" in texts(client.get("/").text, "//*[@id='idle']")[0]


def test_only_a_deleted_project_can_be_forgotten(served):
    client, yes = served.client(), {"confirmed": "yes"}
    assert client.post("/projects/1/forget", data=yes).status_code == 409
    del served.titles[1]
    served.store.put(Run(phase="failed", title="Pets", error="It has no project 1."))
    page = client.get("/").text
    assert "Pets" in texts(page, "//*[@id='deleted']")[0] and "failed" not in texts(page)[0]
    assert "last copy" in client.post("/projects/1/forget").text and served.state.projects()
    client.post("/projects/1/forget", data=yes)
    assert served.state.projects() == []


@pytest.mark.parametrize(
    "path", ["9", "owl", "9" * 30, "9/undo", "1/tasks?of=class&key=emu", "1/tasks?of=pair", "1/x"]
)
def test_an_unknown_address_gets_a_page_with_a_way_back(served, path):
    reply = served.client().get(f"/projects/{path}")
    (link,) = html.fromstring(reply.text).xpath("//main//a/@href")
    assert reply.status_code == 404 and reply.url.join(link).path == "/"


def test_classes_come_weakest_first(served):
    missed = {
        name: Missed(estimate=count, low=0, high=50, weak=name == "owl")
        for name, count in {"cat": 1, "dog": 30, "owl": 9}.items()
    }
    served.store.amend(Findings, missed=missed)
    served.store.put(Sync(config=choices_config("Text", "text", [*missed, "emu"])))
    names = texts(
        served.client().get("/projects/1").text, "//table[contains(@class,'classes')]//td[1]"
    )
    assert names == ["emu Never seen", "owl Weak Ask for a recall", "dog", "cat"]


def test_lists_put_the_doubtful_first_and_a_cluster_its_wrong_draws(served):
    client, outcome = served.client(), Outcome.load(served.store)

    def listed(query):
        page = client.get(f"/projects/1/tasks?{query}").text
        return np.array([int(text.split()[1]) for text in texts(page, "//tbody//a")]) - 1

    rows = np.concatenate([listed(f"of=class&key=dog&page={page}") for page in (1, 2)])
    assert sorted(rows) == np.flatnonzero(outcome.label == 1).tolist()
    assert (np.diff(np.nan_to_num(outcome.confidence[rows], nan=1)) >= 0).all()
    cluster = served.store.get(Findings).clusters[0]
    is_wrong = (listed("of=cluster&key=1") + 1) % 20 == 0
    assert is_wrong[: cluster.wrong].all() and is_wrong.sum() == cluster.wrong > 0
    first = listed("of=pair&key=cat&key=dog")[0]
    assert (first + 1) % 20 == 0 and outcome.label[first] == 1


def test_no_guess_is_shown_before_the_certificate(served):
    store_run(served.store, 200, ["cat"])
    suspect = Suspect(task=5, image=None, label="cat", suggested="secret")
    doubts = [doubt._replace(other="secret") for doubt in served.store.get(Findings).doubts]
    served.store.amend(Findings, suspects=[suspect], doubts=doubts)
    client = served.client()

    def everything():
        paths = ("", "/tasks?of=cluster&key=1", "/tasks?of=second-look", "/tasks/5/tip", "/map")
        report = project_page(served.store, 1, "")
        return [report, *(client.get(f"/projects/1{path}").text for path in paths)]

    assert sum("secret" in page for page in everything()) == 4
    change_status(served.store, promise="", certificate=None)
    assert not any("secret" in page or served.key in page for page in everything())
    assert client.get("/projects/1/tasks?of=pair&key=cat&key=secret").status_code == 404


@pytest.mark.parametrize(
    ("config", "labels", "words"),
    [
        (FORM, [{"mood": "Bad", "topic": [["Pet", "Owl"]]}, {}], "mood: Bad; topic: Pet > Owl"),
        (SPANS, [[{"start": 0, "end": 1, "labels": ["word"], "text": "a"}], []], "word 'a'"),
    ],
    ids=["questions", "spans"],
)
def test_labels_are_never_raw_json(served, config, labels, words):
    store_run(served.store, 200, list(map(json.dumps, labels)), config)
    if config == SPANS:
        served.store.amend(Findings, precision={}, missed={})
    client = served.client()
    shown = [client.get(f"/projects/1{path}").text for path in ("", "/tasks", "/promise")]
    assert ("Whole answers" in shown[0]) == (config == FORM)
    text = " ".join(texts(page)[0] for page in [*shown, project_page(served.store, 1, "")])
    assert words in text and not set("{[") & set(text)


def test_a_legend_or_a_map_that_leaves_some_out_says_so(served, monkeypatch):
    client = served.client()
    assert "one of the 3 classes" in client.get("/projects/1").text
    monkeypatch.setattr(dots, "MAX_LEGEND", 2)
    monkeypatch.setattr(pages, "MAX_DOTS", 50)
    (text,) = texts(client.get("/projects/1").text, "//*[@id='map']")
    assert "leaves out 1" in text and "50 of the 200 tasks" in text
    assert len(client.get("/projects/1/map").json()["task"]) == 50


def test_commands_are_code_and_name_their_project(served):
    served.store.put(Run(phase="paused", error="`hlq undo --yes` clears it."))
    report = project_page(served.store, 1, "", flags={"--state-dir": "my state"})
    assert "`" not in texts(report)[0] and texts(report, "//main//code") == [
        "hlq resume --state-dir 'my state' --project 1",
        "hlq undo --project 1 --state-dir 'my state' --yes",
    ]
    page = served.client().get("/projects/1").text
    assert texts(page, "//main//code") == ["hlq undo --project 1 --yes"], "resume is a button"
    assert not html.fromstring(report).xpath("//form")


def test_images_come_only_from_tasks_label_studio_and_allowed_hosts(served):
    uri, client = png_uri(np.eye(8) * 255), served.client()
    png = base64.b64decode(uri.partition(",")[2])
    served.store.put(Sync(config=choices_config("Image", "image", ["cat", "dog", "owl"])))
    with serving(lambda _: (200, {}, png)) as (elsewhere, seen):
        host, own = (url.removeprefix("http://") for url in (elsewhere, served.studio))
        addresses = [uri, f"{elsewhere}/a.png", f"//{host}/data/upload/1/a.png"]
        addresses += [f"http://{own}@{host}/a.png", f"http://{host}\\@{own}/a.png"]
        tasks = [{"id": i + 1, "data": {"image": addresses[i % 5]}} for i in range(200)]
        served.store.replace_tasks(tasks, ())

        def has_image(task):
            return client.get(f"/projects/1/tasks/{task}/image").content.startswith(b"\xff\xd8")

        assert [has_image(task) for task in range(1, 6)] == [True] + [False] * 4
        page = client.get("/projects/1/tasks").text
        sources = html.fromstring(page).xpath("//img/@src")
        assert sources and all(int(source.split("/")[1]) % 5 == 1 for source in sources)
        assert seen == [] and host not in page
        served.store.put(Settings(accepted=Choices(given={"allow_hosts": host})))
        assert has_image(2) and "authorization" not in seen[0].headers


def test_the_history_stays_short_and_spans_the_run():
    history = History()
    for answers in range(0, 3000, 3):
        history = history.after(answers, 0.5)
    given = [answers for answers, _ in history.points]
    assert (given[0], given[-1]) == (0, 2997) and len(given) <= MAX_POINTS + 1
    assert max(np.diff(given)) < 30
    assert history.after(10, 0.9).points[-1] == (10, 0.9), "answers can be deleted"


def test_the_lowest_error_so_far_starts_afresh_after_a_withdrawal():
    history = History(points=list(enumerate([1, 0.2, 0.6, 0.04, 0.3, 0.5])))
    assert [share for _, share in history.lowest(0.05)] == [1, 0.2, 0.2, 0.04, 0.3, 0.3]
