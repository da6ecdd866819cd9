"""Forms with several questions, and options that point at content, from real content."""

import csv
import io
import json
from itertools import product

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from hlq_ls_plugin.web.report import project_page
from tests.support.gallery import TEMPLATES
from tests.support.servers import serving
from tests.support.site import blob_tasks

TWO_LEVELS = """<View><Text name="t" value="$text"/>
<Choices name="mood" toName="t" required="true">
  <Choice value="Good"/><Choice value="Bad"/>
</Choices>
<View visibleWhen="choice-selected" whenTagName="mood" whenChoiceValue="Bad">
  <Choices name="why" toName="t" choice="multiple">
    <Choice value="Late"/><Choice value="Rude"/>
  </Choices>
</View>
<Rating name="source" toName="t" maxRating="3"/><TextArea name="note" toName="t"/></View>"""
ANSWERS = [
    {"mood": "Good", "source": 3},
    {"mood": "Bad", "why": ["Late", "Rude"]},
    {"mood": "Bad", "source": 1},
]
KIND = ["Thank you, I am glad to help with {}", "Of course, here is a friendly guide to {}"]
RUDE = ["Go away, I hate your stupid {}", "Shut up about {}, you idiot"]
THINGS = ["cooking", "taxes", "travel", "music", "sport", "maths", "cars", "pets", "art", "law"]


def pairs():
    """Two answers, and the side of the kind one."""
    for index, (kind, rude, thing) in enumerate(product(KIND, RUDE, THINGS * 4)):
        texts = [kind.format(f"{thing} {index}"), rude.format(f"{thing} {index}")]
        yield (texts[::-1], 1) if index % 3 == 0 else (texts, 0)


def test_one_run_fills_in_every_question(new_site, tmp_path):
    labels = [json.dumps(answers, sort_keys=True) for answers in ANSWERS]
    site = new_site(TWO_LEVELS, *blob_tasks(150, names=labels))
    assert site.finish().phase == "finished"
    site.check()
    site.hlq("export", "--offline", "--output", tmp_path / "labels.csv")
    rows = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))
    assert {(row["mood"], row["why"], row["label.source"]) for row in rows} == {
        ("Good", "[]", "3"),
        ("Bad", '["Late", "Rude"]', ""),
        ("Bad", "[]", "1"),
    }
    page = project_page(site.store, site.project.id, site.url)
    assert all(f"Question: {name}" in page for name in ("mood", "why", "source"))
    site.hlq("undo", "--yes")
    site.check_undone()


def test_the_recall_of_one_tag_is_proved(new_site):
    labels = [json.dumps(answers, sort_keys=True) for answers in ANSWERS]
    site = new_site(TWO_LEVELS, *blob_tasks(150, names=labels), recall="Rude=0.6")
    (proved,) = site.finish().certificate["recall"]
    site.check()
    assert proved["bound"] >= 0.6 and "Rude" in site.status.promise


def test_a_question_that_is_added_makes_the_older_answers_incomplete(new_site):
    one = TWO_LEVELS[: TWO_LEVELS.index("<View visibleWhen")] + "</View>"
    site = new_site(one, *blob_tasks(120, names=["Good", "Bad"]))
    older = site.finish().human_labels
    site.project.change_settings({"label_config": TWO_LEVELS})
    status = site.step()
    assert (status.certificate, site.machine_annotations()) == (None, {})
    assert [len(ids) for ids in status.outside_promise.values()] == [older]


def test_the_better_of_two_answers_is_learnt_from_each_apart(new_site):
    tasks = [{"pairText1": texts[0], "pairText2": texts[1]} for texts, _ in pairs()]
    labels = [("left", "right")[side] for _, side in pairs()]
    site = new_site(TEMPLATES["pairwise-classification"], tasks, labels)
    assert "compares items" in site.hlq("run", "--dry-run")
    assert site.finish().human_labels < len(tasks) / 2
    site.check()


def test_options_that_each_task_brings_are_learnt_by_their_place(new_site, tmp_path):
    config = '<View><Text name="t" value="$q"/><Choices name="c" toName="t" value="$o"/></View>'
    tasks = [{"q": "Help me", "o": [{"value": text} for text in texts]} for texts, _ in pairs()]
    site = new_site(config, tasks, [f"option {side + 1}" for _, side in pairs()])
    assert site.finish().human_labels < len(tasks) / 2
    site.check()
    site.hlq("export", "--offline", "--output", tmp_path / "labels.jsonl")
    rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    assert [row["label"] for row in rows] == [texts[side] for texts, side in pairs()]


def picture(index):
    image = Image.new("RGB", (96, 96), "white")
    draw = ImageDraw.Draw(image).ellipse if index % 2 else ImageDraw.Draw(image).rectangle
    draw((10 + index % 7, 10 + index // 7, 80, 80), fill="red" if index % 2 else "blue")
    return image


def pdf(index):
    picture(index).save(file := io.BytesIO(), "PDF")
    return file.getvalue()


def video(index):
    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate=5, width=96, height=96)
        frame = av.VideoFrame.from_ndarray(np.asarray(picture(index)), "rgb24")
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


@pytest.mark.variant
def test_the_gallerys_pdf_and_video_projects_run_on_real_files(new_site):
    both = ['{"choices": "Important article", "rating": 1}', '{"choices": "Yellow press"}']
    for kind, make, names in (("pdf", pdf, both), ("video", video, ["Blurry", "Sharp"])):
        with serving(lambda request, make=make: (200, {}, make(int(request.path[1:])))) as (url, _):
            tasks = [{kind: f"{url}/{index}"} for index in range(30)]
            config = TEMPLATES[f"{kind}-classification"]
            site = new_site(config, tasks, names * 15, allow_hosts="127.0.0.1", epsilon=0.45)
            assert site.finish().not_embedded == {}
            site.check()
