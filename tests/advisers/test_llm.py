import json
import math
import threading
import time

import pytest

from hlq_ls_plugin.advisers import llm as llm_module
from hlq_ls_plugin.advisers.calls import Calls
from hlq_ls_plugin.advisers.chat import Chat
from hlq_ls_plugin.advisers.llm import CALLS_AT_ONCE, Llm, Request
from hlq_ls_plugin.advisers.prompt import Item, Prompt
from hlq_ls_plugin.campaign.options import from_extra_params
from hlq_ls_plugin.demo.projects import choices_config
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import parse_form
from tests.support.llm import completion, task_in
from tests.support.servers import serving

CONFIG = choices_config("Text", "text", ["cat", "dog"])
CAT = completion('{"label": "cat"}', [-0.1, -0.2])


def new_llm(url, folder):
    prompt = Prompt(parse_form(CONFIG), CONFIG, "", [], None)
    return Llm(Chat(f"{url}/v1", "small"), prompt, Calls(folder, "project", "method"))


def ask(llm, count, budget=1000):
    llm.ask([Request((i, 0), Item(i, {"text": f"task {i}"}), []) for i in range(count)], budget)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def answered(llm, count, **settings):
    ask(llm, count, **settings)
    until(lambda: not llm.is_busy)
    return llm.answers()


def test_calls_run_together_and_a_restart_pays_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("HLQ_LLM_API_KEY", "sesame")
    together = threading.Barrier(CALLS_AT_ONCE, timeout=60)

    with serving(lambda _: (together.wait(), CAT)[1]) as (url, seen):
        answers = answered(new_llm(url, tmp_path), CALLS_AT_ONCE)
        restarted = new_llm(url, tmp_path)
        assert answered(restarted, CALLS_AT_ONCE) == answers and len(seen) == CALLS_AT_ONCE
    assert answers[0, 0] == ("cat", pytest.approx(math.exp(-0.3)))
    assert restarted.calls.totals() == (CALLS_AT_ONCE, 100 * CALLS_AT_ONCE)
    body = json.loads(seen[0].body)
    assert (seen[0].path, seen[0].headers["authorization"]) == (
        "/v1/chat/completions",
        "Bearer sesame",
    )
    schema = body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == ["cat", "dog"] and body["logprobs"]


def test_the_budget_holds_across_restarts(tmp_path):
    with serving(lambda _: CAT) as (url, seen):
        for budget in (7, 7, 9):
            assert len(answered(new_llm(url, tmp_path), 20, budget=budget)) == len(seen) == budget


@pytest.mark.parametrize("unknown", ["logprobs", "temperature", "response_format"])
def test_fields_that_a_server_refuses_are_left_out(tmp_path, unknown):
    def respond(request):
        return (400, {}, b"no") if unknown in json.loads(request.body) else completion("dog")

    with serving(respond) as (url, seen):
        llm = new_llm(url, tmp_path)
        assert answered(llm, 1) == {(0, 0): ("dog", None)}
        tried = len(seen)
        assert len(answered(llm, 6)) == 6 and len(seen) == tried + 5


def test_every_call_waits_for_retry_after(tmp_path, monkeypatch):
    monkeypatch.setattr(llm_module, "MAX_PAUSE_SECONDS", 0.05)
    times = []

    def respond(_):
        times.append(time.monotonic())
        return (429, {"Retry-After": "1"}, b"slow down") if len(times) == 1 else CAT

    with serving(respond) as (url, _):
        ask(llm := new_llm(url, tmp_path), 1)
        until(lambda: llm.failure)
        assert len(answered(llm, 5)) == 5
    assert min(times[1:]) - times[0] >= 1 and not llm.failure and llm.calls.totals()[0] == 5


def test_a_refusal_is_explained_without_the_key_and_uses_no_budget(tmp_path, monkeypatch):
    monkeypatch.setenv("HLQ_LLM_API_KEY", "sesame")
    with serving(lambda _: (401, {}, b"sesame is not a key")) as (url, _):
        ask(llm := new_llm(url, tmp_path), 1)
        until(lambda: llm.failure)
        llm.stop(60)
    assert "401: [key] is not a key" in llm.failure and llm.calls.totals() == (0, 0)


def test_a_call_that_times_out_is_counted_and_not_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr("hlq_ls_plugin.model_api.TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(llm_module, "MAX_PAUSE_SECONDS", 0.01)
    over = threading.Event()
    with serving(lambda _: over.wait() and None) as (url, seen):
        answers = answered(llm := new_llm(url, tmp_path), 1)
        over.set()
    assert answers == {(0, 0): (None, None)} and len(seen) == llm.calls.totals()[0] == 1


def test_one_task_that_is_turned_down_does_not_hold_up_the_rest(tmp_path):
    def respond(request):
        return (400, {}, b"too long") if task_in(request)["text"] == "task 3" else CAT

    with serving(respond) as (url, _):
        answered(llm := new_llm(url, tmp_path), 1)
        labels = {task: advice.label for (task, _), advice in answered(llm, 5).items()}
    assert labels == {0: "cat", 1: "cat", 2: "cat", 3: None, 4: "cat"}


@pytest.mark.parametrize(
    "reply", [completion("As a model, I"), completion(None), (200, {}, b"<html>"), (200, {}, b"[]")]
)
def test_an_endpoint_that_talks_nonsense_is_soon_left_alone(tmp_path, reply):
    with serving(lambda _: reply) as (url, seen):
        answers = answered(llm := new_llm(url, tmp_path), 200)
    assert llm.talks_nonsense and len(seen) < 30 and {a.label for a in answers.values()} == {None}


@pytest.mark.parametrize("params", [{"llm_url": "http://127.0.0.1:1"}, {"llm_budget": 0}])
def test_only_the_operator_names_an_endpoint_or_its_budget(params):
    with pytest.raises(InputError, match="--allow"):
        from_extra_params(params, [])
