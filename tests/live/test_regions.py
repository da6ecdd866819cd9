"""Certifying a model's spans and boxes."""

import csv
import json

import numpy as np
from playwright.sync_api import expect

from hlq_ls_plugin.demo.projects import png_uri
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.web.report import project_page
from tests.support.screen import data_manager
from tests.support.site import blob_tasks

SPANS = """<View><Labels name="names" toName="t"><Label value="City"/><Label value="Day"/></Labels>
<Text name="t" value="$text"/></View>"""
BOXES = """<View><Image name="i" value="$image" width="300px"/>
<RectangleLabels name="boxes" toName="i"><Label value="Crate"/></RectangleLabels></View>"""


def label_of(config, values, data, **about):
    questions = parse_form(config).questions
    result = [{"from_name": questions.name, "value": value, **about} for value in values]
    return questions.label_in(result, data)


def spans(task, *named):
    values = [
        {"start": (start := task["text"].index(word)), "end": start + len(word), "labels": [name]}
        for word, name in named
    ]
    return label_of(SPANS, values, task)


def test_a_tagger_s_spans_are_certified_written_and_undone(new_site, team, browser, tmp_path):
    tasks = [{**t, "text": f"✈ to Oslo on Monday, {t['text']}"} for t in blob_tasks(70)[0]]
    right = [spans(task, ("Oslo", "City"), ("Monday", "Day")) for task in tasks]
    right[20:25] = [spans(tasks[0])] * 5
    site = new_site(SPANS, tasks, right, epsilon=0.3)
    assert "Retrieve Predictions" in site.hlq("run", exit_code=1)
    wrong = dict.fromkeys(site.ids[:6], spans(tasks[0], ("Osl", "City"), ("Monday", "Day")))
    advice = {task: wrong.get(task, site.truth[task]) for task in site.ids[:-3]}
    site.predict("tagger", advice, {task: 0.3 if task in wrong else 0.9 for task in advice})
    site.step()
    first = site.annotator(team[0])
    while site.queue()[0] not in advice:
        first.answer_next()

    page = data_manager(browser, team[0], site)
    page.get_by_role("button", name="Label All Tasks").click()
    expect(page.locator(".lsf-richtext__container")).to_have_text(
        site.tasks()[site.queue()[0]]["data"]["text"], timeout=60_000
    )
    expect(page.locator(".htx-highlight")).to_have_count(0)
    page.screenshot(path=tmp_path / "blank.png")
    assert site.finish(first).human_labels < 45
    site.check()
    machine = site.machine_annotations()
    assert not machine.keys() & set(site.ids[-3:])
    page.goto(f"{site.url}/projects/{site.project.id}/data?task={max(machine)}")
    expect(page.locator(".htx-highlight")).to_have_text(["Oslo", "Monday"], timeout=60_000)
    page.screenshot(path=tmp_path / "spans.png")

    mistakes = {(each.advised, each.answered) for each in site.status.advisers[0].mistakes}
    assert mistakes - {("City, Day", "nothing")} == {("City", "City, placed differently")}
    report = project_page(site.store, site.project.id, site.url)
    (tmp_path / "report.html").write_text(report)
    assert "tagger" in report and "Oslo" in report and '"start"' not in report
    site.hlq("export", "--offline", "--output", tmp_path / "labels.csv")
    row = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))[30]
    assert json.loads(row["label"])[0] == {"start": 5, "end": 9, "text": "Oslo", "labels": ["City"]}
    assert "began with --iou 0.5" in site.hlq("run", "--iou=0.7", exit_code=1)

    # Clearing the model's predictions away leaves the certified regions where they are.
    site.studio.send("DELETE", f"{site.project.path}/model-versions/", {"model_version": "tagger"})
    site.start()
    assert site.step().phase == "finished" and site.machine_annotations() == machine
    site.hlq("undo", "--yes")
    site.check_undone()


def test_boxes_that_overlap_people_s_are_right(new_site, team, browser, tmp_path):
    rng, tasks, drawn, predicted = np.random.default_rng(0), [], [], []

    def box(x, y):
        value = {"x": x, "y": y, "width": 30, "height": 30, "rectanglelabels": ["Crate"]}
        return label_of(BOXES, [value], {}, original_width=100, original_height=100)

    for index, (x, y) in enumerate(rng.integers(5, 45, (50, 2)).tolist()):
        pixels = np.full((100, 100), 235)
        pixels[y : y + 30, x : x + 30] = 60
        tasks.append({"image": png_uri(pixels), "vector": [x, y]})
        drawn.append(box(x, y))
        predicted.append(box(x + (20 if index < 4 else 1.5), y - 1))
    site = new_site(BOXES, tasks, drawn, epsilon=0.35, second_opinions=True)
    scores = {task: 0.2 if index < 4 else 0.8 for index, task in enumerate(site.ids)}
    site.predict("detector", dict(zip(site.ids, predicted, strict=True)), scores)
    status = site.finish(*map(site.annotator, team[:2]))
    site.check()
    assert status.machine_labels > 10 and not status.notices
    task, annotation = site.machine_annotations().popitem()
    assert annotation["result"][0]["original_width"] == 100

    page = data_manager(browser, team[0], site)
    page.get_by_role("button", name="Label All Tasks").wait_for()
    page.goto(f"{site.url}/projects/{site.project.id}/data?task={task}")
    expect(page.locator(".lsf-outliner-item")).to_contain_text(["Crate"], timeout=60_000)
    page.screenshot(path=tmp_path / "boxes.png")
