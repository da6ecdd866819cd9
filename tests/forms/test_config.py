from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.forms.content import text_in

TEXT = '<Text name="t" value="$text"/>'
CHOICES = '<Choices name="c" toName="t"><Choice value="B"/><Choice value="A" alias="a"/></Choices>'
SPANS = '<Labels name="spans" toName="t"><Label value="x"/></Labels>'


def view(*parts):
    return f"<View>{''.join(parts)}</View>"


def test_aliases_are_the_classes_and_a_comment_box_is_no_obstacle():
    form = parse_form(view(TEXT, CHOICES, '<TextArea name="note" toName="t"/>'))
    assert (form.control.classes, form.also_needed) == (["B", "a"], ())


def test_a_set_of_choices_is_one_label_in_any_order():
    control = parse_form(view(TEXT, CHOICES.replace("toName", 'choice="multiple" toName'))).control
    labels = {
        control.label_in([{"from_name": "c", "value": {"choices": c}}])
        for c in (["a", "B"], ["B", "a"])
    }
    assert labels == {'["B", "a"]'}


def test_a_label_does_not_depend_on_the_order_of_the_options():
    options = ['<Choice value="x"/>', '<Choice value="y"/>']
    first, second = (
        parse_form(
            view(TEXT, f'<Choices name="c" toName="t" choice="multiple">{o}</Choices>')
        ).control
        for o in ("".join(options), "".join(options[::-1]))
    )
    label = first.label_in(first.result('["x", "y"]'))
    assert second.label_in(second.result(label)) == label and second.value(label) == ["y", "x"]


@pytest.mark.parametrize(
    ("attributes", "label"),
    [('choice="multiple"', "[]"), ('choice="multiple" required="true"', None), ("", None)],
)
def test_empty_is_an_answer_only_to_an_optional_multiple_choice(attributes, label):
    control = parse_form(view(TEXT, CHOICES.replace("toName", f"{attributes} toName"))).control
    assert control.label_in([]) == label


def test_regions_and_required_controls_keep_a_task_unfinished():
    required = '<TextArea name="why" toName="t" required="true"/>'
    assert parse_form(view(TEXT, CHOICES, SPANS, required), "c").also_needed == ("spans", "why")


def test_text_comes_from_every_field_shown():
    shown = (
        '<Header value="About $post.title"/><HyperText name="t" value="$page"/>'
        '<Paragraphs name="p" value="$talk" textKey="said"/>'
    )
    data = {
        "post": {"title": "Cats"},
        "page": "<p>Hi<script>x()</script></p><p>é</p>",
        "talk": [{"said": "yes"}],
    }
    assert text_in(data, parse_form(view(shown, CHOICES)).shown) == "Cats\nHi é\nyes"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (view(TEXT, SPANS), r"spans \(Labels\)"),
        (view(TEXT, CHOICES.replace("toName", 'perRegion="true" toName')), "not regions"),
        (view(TEXT, CHOICES, '<Rating name="r" toName="t"/>'), "--control"),
        (view(TEXT, f'<View visibleWhen="choice-selected">{CHOICES}</View>'), "not always shown"),
        (view(TEXT, f'<Repeater on="$items">{CHOICES}</Repeater>'), "in a Repeater"),
        (view(TEXT, '<Taxonomy name="c" toName="t" labeling="true"/>'), "labeling"),
        (view(TEXT), "controls are: none"),
        (view(TEXT, '<Rating name="r" toName="t" maxRating="99999999999"/>'), "maxRating"),
        (
            '<!DOCTYPE View [<!ENTITY a "b">]>' + view(TEXT, CHOICES.replace("B", "&a;")),
            "plain, valid XML",
        ),
        (" " * 2_000_001, "longer than"),
    ],
    ids=range(10),
)
def test_unsupported_configs_are_refused_by_name(config, cause):
    with pytest.raises(InputError, match=cause):
        parse_form(config)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 8), st.text('<>/"=$&;# aC1', max_size=5)),
        max_size=3,
    )
)
def test_a_mangled_config_is_read_or_refused_and_never_crashes(edits):
    config = view(TEXT, CHOICES, '<Rating name="r" toName="t" maxRating="5"/>')
    for start, length, insertion in edits:
        config = config[:start] + insertion + config[start + length :]
    for name in ("c", "r"):
        with suppress(InputError):
            assert parse_form(config, name).control.name == name
