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
    assert (form.questions.classes, form.also_needed) == (["B", "a"], {})


def test_regions_and_required_controls_keep_a_task_unfinished():
    required = '<TextArea name="why" toName="t" required="true"/>'
    form = parse_form(view(TEXT, CHOICES, SPANS, required))
    assert (form.questions.name, list(form.also_needed)) == ("c", ["spans", "why"])
    assert form.also_needed["spans"].startswith("spans (Labels) labels regions")


def test_a_control_that_is_left_out_keeps_a_task_unfinished_and_its_children_empty():
    child = '<Rating name="r" toName="t" visibleWhen="choice-selected" whenTagName="c"/>'
    assert list(parse_form(view(TEXT, CHOICES, child), ["c"]).also_needed) == ["r"]
    with pytest.raises(InputError, match=r"r \(Rating\) is not always shown"):
        parse_form(view(TEXT, CHOICES, child), ["r"])


@pytest.mark.parametrize(
    ("fields", "control", "apart"),
    [
        (["q", "good", "bad"], '<Pairwise name="p" toName="good,bad"/>', ["good", "bad"]),
        (["q", "text1", "text2"], CHOICES, ["text1", "text2"]),
        (["title", "body"], CHOICES, []),
        (["q"], CHOICES.replace('"B"', '"$first"'), ["first"]),
    ],
)
def test_content_that_the_options_point_at_is_seen_apart(fields, control, apart):
    texts = [f'<Text name="{field}" value="${field}"/>' for field in fields]
    assert [item.field for item in parse_form(view(*texts, control)).items] == apart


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
        (view(TEXT.replace("Text", "Audio"), SPANS), r"spans \(Labels\) labels something other"),
        (view(TEXT, CHOICES.replace("toName", 'perRegion="true" toName')), "not regions"),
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
    ids=range(9),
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
            assert parse_form(config, [name]).questions.name == name
