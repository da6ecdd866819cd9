import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hlq_ls_plugin.forms.config import parse_form

LABELS = '<Label value="cat"/><Label value="dog" maxUsages="1"/>'
SPANS = f'<Text name="t" value="$text"/><Labels name="r" toName="t">{LABELS}</Labels>'
BOXES = (
    f'<Image name="t" value="$i"/><RectangleLabels name="r" toName="t">{LABELS}</RectangleLabels>'
)
MOOD = '<Choices name="mood" toName="t"><Choice value="a"/><Choice value="b"/></Choices>'
spans, boxes = (parse_form(f"<View>{body}</View>").questions for body in (SPANS, BOXES))
DATA = {"text": "a 🐈 cat and a dog"}


def span_label(*regions):
    values = [{"start": start, "end": end, "labels": [name]} for start, end, name in regions]
    return spans.label_in([{"from_name": "r", "value": value} for value in values], DATA)


def box_label(*regions, name="cat", **size):
    keys = ("x", "y", "width", "height", "rotation")
    values = [dict(zip(keys, box, strict=False), rectanglelabels=[name]) for box in regions]
    return boxes.label_in([{"from_name": "r", "value": value, **size} for value in values])


def test_spans_agree_in_any_order_and_only_at_the_same_offsets():
    cat, dog = (4, 7, "cat"), (14, 17, "dog")
    assert span_label(cat, dog) == span_label(dog, cat)
    assert spans.in_words(span_label(cat, dog)) == "cat 'cat', dog 'dog'"
    for other in ([cat], [cat, (13, 17, "dog")], [cat, (14, 17, "cat")], [cat, cat], []):
        assert not spans.agree(span_label(cat, dog), span_label(*other), 0.5)


@pytest.mark.parametrize(("iou", "agrees"), [(0.5, True), (0.6, True), (0.61, False)])
def test_boxes_agree_from_the_chosen_overlap_on(iou, agrees):
    assert boxes.agree(box_label((0, 0, 40, 10)), box_label((10, 0, 40, 10)), iou) == agrees


def test_boxes_are_paired_one_to_one_with_the_same_label():
    near, far = (0, 0, 20, 20), (60, 60, 20, 20)
    assert not boxes.agree(box_label(near, (1, 0, 20, 20)), box_label(near, far), 0.5)
    assert not boxes.agree(box_label(near), box_label(near, name="dog"), 0.5)
    # The first box suits both, so taking its best match would leave the second without one.
    ours, theirs = [(10, 0, 20, 9), (10, 1, 26, 9)], [(10, 0, 21, 9), (5, 0, 20, 9)]
    assert boxes.agree(box_label(*ours), box_label(*theirs), 0.55)


def test_a_turned_box_is_compared_where_it_lies():
    size = {"original_width": 200, "original_height": 100}
    turned = box_label((50, 20, 20, 10, 90), **size)
    assert not boxes.agree(turned, box_label((50, 20, 20, 10), **size), 0.1)
    assert boxes.agree(turned, box_label((45, 20, 5, 40), **size), 0.99)


def test_only_what_a_person_could_submit_is_offered():
    assert spans.offers(span_label((4, 7, "cat"))) and spans.offers(span_label())
    two_dogs = [(0, 1, "dog"), (4, 7, "dog")]
    for regions in (
        [(4, 99, "cat")],
        [(7, 4, "cat")],
        [(4, 7, "owl")],
        [("4", 7, "cat")],
        two_dogs,
    ):
        assert not spans.offers(span_label(*regions))
    assert not boxes.offers(box_label((0, 0, 0, 10))) and not boxes.offers(box_label((0, 0, 5)))


def test_a_label_is_written_as_it_was_read():
    label = box_label((1.5, 2, 30, 40), (50, 50, 5, 5), original_width=640, original_height=480)
    assert boxes.label_in(boxes.result(label)) == label
    assert boxes.result(label)[0]["original_width"] == 640


def test_regions_beside_choices_are_certified_only_when_named():
    config = f"<View>{SPANS}{MOOD}</View>"
    assert not parse_form(config).questions.has_regions
    whole = parse_form(config, ["r", "mood"])
    assert whole.questions.has_regions and not whole.also_needed
    assert not whole.questions.agree('{"mood": "a"}', '{"mood": "b"}', 0.5)
    words = '<TextArea name="words" toName="t" perRegion="true"/>'
    assert "words" in parse_form(f"<View>{BOXES}{words}</View>").also_needed
    assert "relations" in parse_form(f"<View>{SPANS}<Relations/></View>").also_needed


JUNK = st.none() | st.integers(-5, 30) | st.floats() | st.sampled_from(["cat", ["cat"], [1], {}])
KEYS = ["start", "end", "labels", "x", "y", "width", "height", "rotation", "rectanglelabels"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(JUNK | st.fixed_dictionaries(dict.fromkeys(KEYS, JUNK)), max_size=2))
def test_any_result_is_read_and_agrees_with_itself(values):
    for questions, good in ((spans, span_label((4, 7, "cat"))), (boxes, box_label((0, 0, 9, 9)))):
        label = questions.label_in([{"from_name": "r", "value": v} for v in values], DATA)
        assert questions.agree(label, label, 0.5) and questions.in_words(label)
        assert questions.offers(label) or not questions.agree(label, good, 0.99)
