"""What the buttons store, with no process to carry it out."""

import pytest

from hlq_ls_plugin.campaign.state.commands import ChangeSettings, send
from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.records import Run, Settings
from hlq_ls_plugin.reporting.findings import Price
from hlq_ls_plugin.reporting.prices import cheapest_within, price_of
from hlq_ls_plugin.web import supervisor


def given(served, project=1):
    return served.state.open(project).get(Settings).current.given


@pytest.mark.parametrize(
    ("fields", "stored"),
    [
        ({"percent": "1.1"}, {"epsilon": 0.011}),
        ({"class": "owl", "found": "90"}, {"recall": "owl=0.9"}),
    ],
)
def test_a_change_that_withdraws_labels_waits_for_a_yes(served, fields, stored):
    client = served.client()
    for page in (
        client.get("/projects/1/change", params=fields),
        client.post("/projects/1/change", data=fields),
    ):
        assert "160 machine labels" in page.text and given(served) == {}
    client.post("/projects/1/change", data=fields | {"confirmed": "yes"})
    assert given(served) == stored and served.store.get(PageJob).job == "run"


def test_a_change_that_the_certificate_covers_is_free_and_keeps_the_rest(served):
    client, fields = served.client(), {"percent": "4", "people": "2", "budget": ""}
    page = client.get("/projects/1/change", params=fields).text
    assert "needs no more answers" in page and "withdraws" not in page
    client.post("/projects/1/change", data=fields)
    assert given(served) == {"epsilon": 0.04, "second_opinions": True}


def test_a_price_is_shown_with_the_budget_that_it_needs(served):
    page = served.client().get("/projects/1/change?percent=1&budget=63").text
    assert "About <b>49</b> more answers" in page and "may prove about 2%" in page


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("percent=100", "below 100"),
        ("percent=nan", "below 100"),
        ("percent=1e999999999", "below 100"),
        ("budget=-1", "budget"),
        ("class=emu&found=90", "not one option"),
        ("percent=5&text_model=other", "already has"),
    ],
)
def test_a_bad_change_is_explained_on_its_form(served, query, cause):
    client = served.client()
    reply = client.get(f"/projects/1/change?{query}")
    assert reply.status_code == 400 and cause in reply.text and "Show the price" in reply.text
    client.post("/projects/1/change", content=f"{query}&confirmed=yes")
    assert given(served) == {}


def test_an_undo_waits_for_a_yes_and_ends_other_actions(served):
    client = served.client()
    assert "160 machine labels" in client.post("/projects/1/undo").text
    assert served.store.get(Run).phase == "finished"
    client.post("/projects/1/undo", data={"confirmed": "yes"})
    assert (served.store.get(Run).phase, served.store.get(PageJob).job) == ("undoing", "undo")
    assert client.post("/projects/1/move", data={"to": "resume"}).status_code == 409


def test_a_run_that_a_terminal_drives_is_not_taken_over(served, monkeypatch):
    monkeypatch.setattr("hlq_ls_plugin.web.actions.COMMAND_SECONDS", 0)
    with served.store.driving():
        assert "on its way" in served.client().post("/projects/1/move", data={"to": "pause"}).text
    assert served.store.has_commands() and served.store.get(PageJob).job == ""


def test_a_start_cannot_name_what_is_the_operators(served):
    client = served.client(
        None, ["approved"], embeddings_url="http://user:secret@localhost", seed=4
    )
    assert "secret" not in client.get("/projects/2/start").text
    for name in ("text_model", "embeddings_file", "embeddings_url", "allow_hosts"):
        for step in ("check", "start"):
            reply = client.post(f"/projects/2/{step}", data={name: "other"})
            assert reply.status_code == 400 and "--allow" in reply.text
    assert served.state.projects() == [1]
    client.post("/projects/2/start", data={"text_model": "approved", "percent": "2", "seed": ""})
    options = served.state.open(2).get(Settings).accepted.given
    assert (options["text_model"], options["epsilon"], options["seed"]) == ("approved", 0.02, 4)


def test_a_start_needs_a_project_with_no_run_and_room_for_it(served, monkeypatch):
    client = served.client()
    assert client.post("/projects/9/start").status_code == 404
    client.post("/projects/1/start", data={"percent": "30"})
    monkeypatch.setattr(supervisor, "MAX_PROJECTS", 0)
    assert "at most 0 projects" in client.post("/projects/2/start").text
    assert served.state.projects() == [1] and given(served) == {}


def test_prices_are_read_between_the_forecasts_and_not_beyond():
    costs = {0.02: 1000, 0.05: 400, 0.1: 200}
    prices = [
        Price(epsilon=e, second_opinions=False, low=c // 2, middle=c, high=2 * c)
        for e, c in costs.items()
    ]
    assert price_of(prices, 0.04, False).middle == 500 and price_of(prices, 0.04, True) is None
    assert price_of(prices, 0.001, False) == prices[0]
    assert [cheapest_within(prices, budget, False) for budget in (500, 100)] == [0.04, None]


def test_a_change_on_the_page_outlasts_extra_params_that_leave_it_alone(served):
    send(served.store, ChangeSettings(values={"epsilon": 0.05, "seed": 1}, is_served=True))
    served.client().post("/projects/1/change", data={"percent": "10"})
    send(served.store, ChangeSettings(values={"epsilon": 0.05, "budget": 9}, is_served=True))
    assert given(served) == {"epsilon": 0.1, "budget": 9}
    send(served.store, ChangeSettings(values={"epsilon": 0.2}, is_served=True))
    assert given(served) == {"epsilon": 0.2}


def test_a_run_that_nothing_follows_says_so_until_it_is_taken_over(served):
    client = served.client()
    assert "later changes" in client.get("/projects/1").text
    assert "later changes" not in client.post("/projects/1/move", data={"to": "carry-on"}).text
    assert "later changes" in client.post("/projects/1/release").text
