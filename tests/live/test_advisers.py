"""Other models' labels: the predictions in a project, and an LLM."""

import json
import time

import numpy as np

from hlq_ls_plugin.web.report import project_page
from tests.support.llm import completion, task_in
from tests.support.servers import serving
from tests.support.site import CLASSES, blob_tasks


def unlearnable(n):
    """Tasks whose vectors tell nothing, so that only advice can save labels."""
    tasks, labels = blob_tasks(n)
    return tasks, np.random.default_rng(0).permutation(labels).tolist()


def test_predictions_save_labels_are_reported_and_outlast_an_undo(new_site):
    site = new_site(tasks=(made := unlearnable(120))[0], labels=made[1], epsilon=0.25)
    site.predict("coin", dict(zip(site.ids[:60], CLASSES * 20, strict=True)))
    assert "'coin' (60) as advice" in site.hlq("doctor", "--embeddings-field=vector")
    assert "as advice" not in site.hlq("run", "--dry-run", "--advice=none")
    assert "These have: 'coin'" in site.hlq("run", "--advice=v9", exit_code=1)
    site.step()
    # It comes in mid-run, and takes some owls for cats.
    fooled = [task for task in site.ids if site.truth[task] == "owl"][:6]
    good = site.truth | dict.fromkeys(fooled, "cat")
    site.predict("good", good, {task: 0.4 if task in fooled else 0.9 for task in good})

    assert site.finish().human_labels < 70
    site.check()
    found = {adviser.name: adviser for adviser in site.status.advisers}
    assert found["good"].accuracy.low <= 114 / 120 <= found["good"].accuracy.high
    assert found["coin"].accuracy.high < 0.7 and found["good"].advised == 120
    assert {(m.advised, m.answered) for m in found["good"].mistakes} <= {("cat", "owl")}
    assert "Advisers" in project_page(site.store, site.project.id, site.url)
    assert "good" in site.hlq("simulate", "--embeddings-field=vector", "--seeds=1")
    site.hlq("undo", "--yes")
    site.check_undone(predictions={"coin": 60, "good": 120})


def test_an_llm_is_asked_within_its_budget_once_a_task_and_through_an_outage(new_site):
    tasks, labels = unlearnable(100)
    truth = {task["text"]: label for task, label in zip(tasks, labels, strict=True)}
    is_down, paid_for = True, []

    def respond(request):
        if is_down:
            return 503, {"Retry-After": "1"}, b"overloaded"
        paid_for.append(text := task_in(request)["text"])
        earlier = json.loads(request.body)["messages"][:-1]
        assert json.dumps({"text": text}) not in [message["content"] for message in earlier]
        return completion(json.dumps({"label": truth[text]}), [-0.05])

    def until(condition):
        for _ in range(100):
            if condition(site.step()):
                return
            time.sleep(0.2)
        raise AssertionError(site.status)

    def answer_once_the_llm_has(annotator):
        while site.campaign._llm.llm.is_busy:
            time.sleep(0.02)
        annotator.answer_next()

    with serving(respond) as (url, seen):
        llm = {"llm_url": url, "llm_model": "oracle", "llm_budget": 90}
        site = new_site(tasks=tasks, labels=labels, epsilon=0.3, **llm)
        site.send_options()
        assert "at most 90 calls, of about" in site.hlq("run", "--dry-run") and not seen
        annotator = site.annotator()
        site.step()
        for _ in range(15):
            annotator.answer_next()
        until(lambda status: "503: overloaded" in status.notices.get("llm", ""))
        assert site.status.queued and site.status.llm.calls <= 4
        is_down = False
        until(lambda status: status.llm.answers >= 15)
        site.campaign.stop_background_work(patience=60)
        site.connect(site.url)
        status = site.finish(annotator, turn=answer_once_the_llm_has)
        site.campaign.stop_background_work(patience=60)
    site.check()
    assert status.human_labels < 60 and "llm" not in status.notices
    assert len(set(paid_for)) == len(paid_for) == status.llm.calls <= 90
    assert f"{len(paid_for)} calls and {100 * len(paid_for):,} tokens" in site.hlq("status")
