import base64
from xml.etree.ElementTree import fromstring

import pytest

from hlq_ls_plugin.forms.content import addresses_in, page_in, shown_fields, table_of, text_in


def shown_by(elements):
    return shown_fields(list(fromstring(f"<View>{elements}</View>").iter()))


def test_fields_keep_the_order_that_stored_digests_rest_on():
    shown = shown_by(
        '<Header value="$a of $b"/><Image value="$c"/><Header value="Again: $a"/>'
        '<Markdown>Each pays $5</Markdown><Paragraphs value="$d" audioUrl="$e"/><Text value="$a"/>'
    )
    assert [each.field for each in shown] == ["a", "b", "c", "d", "a"]


@pytest.mark.parametrize(
    ("elements", "data"),
    [
        ('<Text value="Review: $a"/>', {"a": "very good"}),
        ('<text value="$a"/>', {"a": ["very", "good"]}),
        ("<Text>$a</Text>", {"a": "very good"}),
        ('<Text value="$a" encoding="base64"/>', {"a": base64.b64encode(b"very good").decode()}),
        (
            "<HyperText><table><tr><td>$a</td><td>$b</td></tr></table></HyperText>",
            {"a": "very", "b": "good"},
        ),
        ('<HyperText value="&lt;b&gt;$a&lt;/b&gt; $b"/>', {"a": "very", "b": "good"}),
        ('<HyperText value="$a"/>', {"a": f'<img src="data:,{"A" * 300_000}">very good'}),
        ("<Markdown>**$a** $b</Markdown>", {"a": "very", "b": "good"}),
        ('<Paragraphs value="$a"/>', {"a": '[{"text": "very"}, {"text": "good"}]'}),
        ('<Dialog value="$a"/>', {"a": [{"name": "A", "text": "very good"}]}),
        ('<Chat value="$a"/>', {"a": [{"content": "very"}, {"content": [{"text": "good"}]}]}),
        ('<List value="$a"/>', {"a": [{"id": 1, "title": "very", "html": "<i>good</i>"}]}),
        (
            '<Repeater on="$a"><Text value="$a[{{idx}}].said"/></Repeater>',
            {"a": [{"said": "very"}, {"said": "good"}]},
        ),
    ],
    ids=range(13),
)
def test_text_is_read_in_every_way_that_a_tag_takes_it(elements, data):
    assert text_in(data, shown_by(elements)).split() == ["very", "good"]


@pytest.mark.parametrize("tag", ["Text", "HyperText", "Markdown", "Paragraphs"])
def test_half_a_surrogate_pair_becomes_a_question_mark(tag):
    assert text_in({"a": "sad \ud83d"}, shown_by(f'<{tag} value="$a"/>')) == "sad ?"


@pytest.mark.parametrize(
    ("elements", "value"),
    [
        ('<Image valueList="$a"/>', ["/1.png", "/2.png"]),
        ('<Image value="$a"/>', [" /1.png", None, "/2.png"]),
        (
            '<Repeater on="$a" indexFlag="{{i}}"><Image value="/$a[{{i}}]"/></Repeater>',
            ["1.png", "2.png"],
        ),
        (
            '<Repeater on="$a"><PDF value="$a[{{idx}}].u"/></Repeater>',
            [{"u": "/1.png"}, {"u": "/2.png"}],
        ),
    ],
)
def test_addresses_are_read_in_every_way_that_a_tag_takes_them(elements, value):
    (shown,) = shown_by(elements)
    assert addresses_in({"a": value}, shown) == ["/1.png", "/2.png"]


def test_an_address_may_be_built_from_fields():
    shown = shown_by('<Image value="https://example.com/$set/$id?size=2"/>')[0]
    assert addresses_in({"set": "a", "id": 7}, shown) == ["https://example.com/a/7?size=2"]


def test_markup_names_the_files_that_it_shows():
    page = (
        '<img src="a"><img src="pixel" width="1"><video><source src="b"></video><audio src="c"/>'
        '<embed src="d.pdf"><object data="e.MP4?x=1"></object><iframe src="f"></iframe><a href="g">'
    )
    assert page_in({"a": page}, *shown_by('<HyperText value="$a"/>')).links == (
        ("image", "a"),
        ("video", "b"),
        ("audio", "c"),
        ("document", "d.pdf"),
        ("video", "e.MP4?x=1"),
        ("document", "f"),
    )
    for elements in ("<Markdown>![]($a)</Markdown>", '<HyperText><img src="$a"/></HyperText>'):
        assert page_in({"a": "x"}, *shown_by(elements)).links == (("image", "x"),)


@pytest.mark.parametrize(
    ("value_type", "value", "rows"),
    [
        ("", '{"a": 1}', {"a": 1}),
        ("csv", "a;b\r\n1;2\r\n", [{"a": "1", "b": "2"}]),
        ("csv|url|separator=:|headless", "1,5:2", [{0: "1,5", 1: "2"}]),
    ],
)
def test_a_table_may_be_json_or_csv(value_type, value, rows):
    (shown,) = shown_by(f'<Table value="$a" valueType="{value_type}"/>')
    assert (table_of(value, shown), shown.by_url) == (rows, "url" in value_type)
