import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hlq_ls_plugin.forms.config import parse_form


def choices(name, options, attributes=""):
    listed = "".join(f'<Choice value="{option}"/>' for option in options)
    return f'<Choices name="{name}" toName="t" {attributes}>{listed}</Choices>'


def questions(*controls, samples=()):
    config = f'<View><Text name="t" value="$text"/>{"".join(controls)}</View>'
    return parse_form(config, samples=samples).questions


REQUIRED = 'required="true"'
WHEN_BAD = 'visibleWhen="choice-selected" whenTagName="mood" whenChoiceValue="Bad"'
FORM = questions(
    '<Choices name="mood" toName="t" required="true">'
    '<Choice value="Good"/><Choice value="Bad" alias="b"/></Choices>',
    f"<View {WHEN_BAD}>{choices('why', 'xy', REQUIRED)}</View>",
    choices("tags", "pqr", 'choice="multiple" maxUsages="2"'),
    '<Rating name="stars" toName="t" maxRating="2"/>',
)
PARTS = list(FORM.paths)


def test_a_label_does_not_depend_on_the_order_of_the_options():
    first, second = (questions(choices("c", o, 'choice="multiple"')) for o in ("xy", "yx"))
    label = first.label_in(first.result('["x", "y"]'))
    assert second.label_in(second.result(label)) == label
    assert second.values(label) == {"c": ["y", "x"]}


@pytest.mark.parametrize(
    ("controls", "label"),
    [
        ([choices("c", "xy", 'choice="multiple"')], "[]"),
        ([choices("c", "xy", 'choice="multiple" required="true"')], None),
        ([choices("c", "xy")], None),
        ([choices("c", "xy"), choices("d", "xy")], "{}"),
    ],
)
def test_where_empty_is_an_answer(controls, label):
    assert questions(*controls).label_in([]) == label


@pytest.mark.parametrize(
    ("answers", "joined"),
    [
        ({"mood": ["b"], "why": ["x"]}, {"mood": "b", "why": "x"}),
        ({"mood": ["Good"], "why": ["x"], "stars": [2]}, {"mood": "Good", "stars": 2}),
        ({"mood": ["b"]}, None),
        ({"tags": ["p"]}, None),
        ({"mood": ["Good", "b"]}, None),
        ({"mood": ["Good"], "tags": ["p", "q", "r"]}, None),
    ],
)
def test_parts_join_only_into_what_a_person_could_submit(answers, joined):
    label = FORM.join((name, str(pick)) for name, picks in answers.items() for pick in picks)
    assert (label and json.loads(label)) == joined


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sets(st.sampled_from(PARTS)))
def test_a_joined_label_survives_being_written_read_and_split(parts):
    if label := FORM.join(parts):
        assert FORM.offers(label) and set(FORM.split(label)) <= parts
        assert FORM.label_in(FORM.result(label)) == FORM.join(FORM.split(label)) == label


def test_options_that_differ_from_task_to_task_are_named_by_their_place():
    tasks = [{"post": {"o": [{"value": f"{i}a"}, {"value": f"{i}b"}]}} for i in range(6)]
    control = choices("c", ["Other"], 'value="$post.o"')
    by_place, by_value = (
        questions(control, samples=tasks),
        questions(control, samples=tasks[:1] * 6),
    )
    result = by_place.result("option 2", tasks[3])
    assert result[0]["value"] == {"choices": ["3b"]}
    assert [form.label_in(result, tasks[3]) for form in (by_place, by_value)] == ["option 2", "3b"]
    assert by_place.offers("Other", tasks[0]) and not by_place.offers("option 3", tasks[0])


def test_an_option_whose_text_comes_from_the_task():
    form, data = questions(choices("c", ["$a", "Or $b"])), {"a": "tea", "b": "coffee"}
    assert form.result("Or $b", data)[0]["value"] == {"choices": ["Or coffee"]}
    assert form.label_in(form.result("$a", data), data) == "$a"
