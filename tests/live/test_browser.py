"""Label Studio's labelling screen and our pages, in Chromium."""

import pytest
from playwright.sync_api import expect

from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.demo.projects import choices_config
from hlq_ls_plugin.web.report import project_page
from tests.support.gallery import TEMPLATES
from tests.support.screen import data_manager
from tests.support.site import blob_tasks

expect.set_options(timeout=60_000)


def test_two_annotators_get_our_tasks_in_order_with_blank_forms(site, team, browser, tmp_path):
    site.step()
    queue, tasks = site.queue(), site.tasks()

    def expect_blank(page, task):
        expect(page.locator(".lsf-richtext__container")).to_have_text(tasks[task]["data"]["text"])
        expect(page.locator(".lsf-choice input")).to_have_count(3)
        expect(page.locator(".lsf-choice input:checked")).to_have_count(0)

    pages = []
    for login, task in zip(team[:2], queue, strict=False):
        pages.append(page := data_manager(browser, login, site))
        page.get_by_role("button", name="Label All Tasks").click()
        expect_blank(page, task)
    for page, task, following in zip(pages, queue, queue[2:], strict=False):
        page.locator(f".lsf-choice input[name={site.truth[task]}]").click()
        page.get_by_role("button", name="Submit").first.click()
        expect_blank(page, following)
    pages[0].screenshot(path=tmp_path / "labelling.png")
    assert site.step().human_labels == 2

    site.finish(*map(site.annotator, team[:2]))
    site.check()
    least_certain = min(
        site.studio.get("/api/predictions/", project=site.project.id), key=lambda p: p["score"]
    )
    pages[0].goto(f"{site.url}/projects/{site.project.id}/data")
    with pages[0].expect_response(
        lambda reply: "/api/tasks?" in reply.url and reply.json()["total"] < 150
    ) as rows:
        pages[0].get_by_text("hlq: review").click()
    assert rows.value.json()["tasks"][0]["predictions_score"] == pytest.approx(
        least_certain["score"]
    )
    expect(pages[0].locator(".lsf-table-row").first).to_be_visible()
    pages[0].screenshot(path=tmp_path / "review-tab.png")


def test_the_second_person_gets_a_blank_form(new_site, team, browser, tmp_path):
    site = new_site(n=200, second_opinions=True)
    first = site.annotator(team[0])
    while not (reopened := [task for task in site.read_tasks() if task["overlap"] == 2]):
        assert site.step().phase != "finished"
        for _ in range(5):
            first.answer_next()
        task = first.next_task()["id"]
        first.submit(task, "cat" if site.truth[task] != "cat" else "owl")
    page = data_manager(browser, team[1], site)
    page.get_by_role("button", name="Label All Tasks").click()
    texts = {task["data"]["text"]: task["id"] for task in reopened}
    expect(page.locator(".lsf-choice input")).to_have_count(3)
    task = texts[page.locator(".lsf-richtext__container").inner_text()]
    expect(page.locator(".lsf-choice input:checked")).to_have_count(0)
    assert team[0].email not in page.content()
    page.screenshot(path=tmp_path / "second-opinion.png")
    page.locator(f".lsf-choice input[name={site.truth[task]}]").click()
    with page.expect_response(lambda reply: f"/tasks/{task}/annotations" in reply.url):
        page.get_by_role("button", name="Submit").first.click()
    assert site.step().second_opinions == 1


def test_machine_annotations_of_whole_forms_show_as_chosen(new_site, team, browser, tmp_path):
    def opened(name, data, labels):
        tasks, truth = blob_tasks(40, names=labels)
        tasks = [{**data, "vector": task["vector"]} for task in tasks]
        site = new_site(TEMPLATES[name], tasks, truth, epsilon=0.45)
        site.finish()
        task = next(t for t in site.machine_annotations() if site.truth[t] == labels[0])
        page = data_manager(browser, team[0], site)
        page.get_by_role("button", name="Label All Tasks").wait_for()
        page.goto(f"{site.url}/projects/{site.project.id}/data?task={task}")
        return page

    answers = ['{"other-props": ["Descriptive", "Mixed"], "sentiment": "Negative"}', "{}"]
    page = opened("two-level-sentiment-analysis-of-x-twitter-posts", {"tweet": "Hm."}, answers)
    for name in ("Negative", "Descriptive", "Mixed"):
        expect(page.locator(f".lsf-choice input[name={name}]")).to_be_checked()
    expect(page.locator(".lsf-choice input:checked")).to_have_count(3)
    page.screenshot(path=tmp_path / "two-levels.png")

    data = {"pairText1": "The first", "pairText2": "The second"}
    page = opened("pairwise-classification", data, ["right", "left"])
    expect(page.locator(".bg-primary-background:has(> .lsf-richtext__container)")).to_have_text(
        "The second"
    )
    page.screenshot(path=tmp_path / "pairwise.png")

    data = {"messages": [{"role": "user", "content": "Hello"}]}
    page = opened("chatbot-assessment", data, ['{"hallucination": "Yes", "likert_scale": 5}', "{}"])
    expect(page.locator(".ant-rate-star-full")).to_have_count(5)
    expect(page.locator(".lsf-choice input:checked")).to_have_count(1)
    page.screenshot(path=tmp_path / "assessment.png")


def test_the_report_reads_well_in_every_state(new_site, browser, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    site = new_site(choices_config("Text", "text", ["cat", markup, "owl"]), [], [])
    page, requests = browser.new_page(viewport={"width": 1100, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))

    def shown(state):
        page.set_content(project_page(site.store, site.project.id, site.url))
        page.screenshot(path=tmp_path / f"{state}.png", full_page=True)
        expect(page.locator("h1 .phase")).to_have_text(state)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page.inner_text("main")

    site.step()
    assert "no tasks yet" in shown("empty")
    tasks, labels = blob_tasks(90, names=["cat", markup])
    site.add([{**task, "text": f"<b>{task['text']}"} for task in tasks], labels)
    site.step()
    assert "Not proved yet" in shown("labelling")
    annotator = site.annotator()
    while site.step().phase != "waiting":
        for _ in range(4):
            annotator.answer_next()
    assert "Waiting for an answer" in shown("waiting")
    site.finish()
    text = shown("finished")
    assert all(
        part in text
        for part in (site.status.promise, markup, "<b>item", "Never seen", "hours saved")
    )
    site.store.amend(Run, phase=Phase.FAILED, error="The disk is full.")
    assert "The disk is full." in shown("failed")

    site.hlq("report", "--offline", "--output", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#map canvas")).to_have_attribute("data-shown", "90")
    assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
