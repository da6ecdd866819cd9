"""Every template of the gallery is run to a label that Label Studio accepts, or refused."""

import json

import jsonschema
import pytest
from label_studio_sdk.label_interface import LabelInterface

from hlq_ls_plugin.advisers.prompt import Prompt
from hlq_ls_plugin.forms.config import parse_form
from tests.support.gallery import TEMPLATES, fate, two_labels
from tests.support.site import blob_tasks
from tests.support.variants import cases

RUNNING = [name for name, config in TEMPLATES.items() if fate(config)[0] == "annotations"]
EXPECTED = {
    *("chatbot-assessment", "two-level-sentiment-analysis-of-x-twitter-posts"),
    *("content-moderation", "pairwise-classification", "pairwise-regression"),
    *("human-feedback-collection", "pdf-classification", "video-classification"),
}


def test_twenty_templates_run_and_the_rest_are_told_why_not():
    assert len(RUNNING) >= 20 and set(RUNNING) >= EXPECTED
    for name in TEMPLATES.keys() - RUNNING:
        causes = (") is ", ") labels ", "none", "a model's predictions")
        assert any(cause in fate(TEMPLATES[name])[1] for cause in causes)


@pytest.mark.parametrize("name", cases(RUNNING, usual=EXPECTED))
def test_a_template_ends_in_valid_annotations(new_site, name):
    config = TEMPLATES[name]
    site = new_site(config, [], [], epsilon=0.45)
    example = site.studio.send(
        "POST", f"{site.project.path}/sample-task/", {"label_config": config}
    )
    data = example["sample_task"]
    tasks, labels = blob_tasks(40, names=two_labels(parse_form(config).questions, data))
    site.add([{**data, "vector": task["vector"]} for task in tasks], labels)
    assert site.finish().phase == "finished"
    site.check()
    interface, questions = LabelInterface(config), site.annotator().questions
    for annotation in site.machine_annotations().values():
        for region in annotation["result"]:
            control = questions.by_name[region["from_name"]]
            # Its validator knows neither nested choices nor a control with no toName.
            if control.is_declared and not (control.is_nested and control.tag == "Choices"):
                assert interface.validate_prediction({"result": [region]}, return_errors=True) == []


@pytest.mark.parametrize("name", RUNNING)
def test_every_kind_of_label_comes_back_from_an_llm_s_reply(name):
    form = parse_form(TEMPLATES[name])
    fields = [control.options_field for control in form.questions.controls]
    data = {field: [{"value": "one"}, {"value": "two"}] for field in fields if field}
    data |= {shown.field: f"the {shown.field}" for shown in form.items}
    replies = Prompt(form, TEMPLATES[name], "", ["column"], None).replies
    for label in two_labels(form.questions, data):
        reply = replies.reply_for(label, data)
        jsonschema.validate(json.loads(reply), replies.schema(data))
        assert replies.label_in(reply, data) == label
