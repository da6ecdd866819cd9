"""From a label config and tasks to vectors, with stand-ins for the models."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from hlq_ls_plugin.campaign import vectors
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.embeddings import images, models
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio.media import Media
from tests.support.files import data_uri, image_file, pdf_file, picture, video_file
from tests.support.servers import serving

HEADING = "<h1>What is this?</h1>"
TOPICS = ("rain", "jazz", "rain")
PICTURES = (0, 1, 0)


class TopicCounts:
    name, batch_size = "topics", 10

    def prepare(self, text):
        return text

    def encode(self, texts):
        return np.array([[text.count("rain"), text.count("jazz")] for text in texts])


class MeanColours:
    model = SimpleNamespace(name="colours", revision="1")

    def encode(self, pictures):
        return np.array([np.mean(each, axis=(0, 1)) for each in pictures])


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda _: True)  # the stand-ins need no PyTorch
    monkeypatch.setattr(vectors, "text_encoder", lambda *_: TopicCounts())
    monkeypatch.setattr(images, "_vision_model", lambda _: MeanColours())


@pytest.fixture
def server():
    """`server.put(content)` gives the address of an upload."""
    files = []

    def put(content):
        files.append(content.encode() if isinstance(content, str) else content)
        return f"/data/upload/1/{len(files) - 1}"

    with serving(lambda r: (200, {}, files[int(r.path.split("/")[-1])])) as (url, seen):
        yield SimpleNamespace(url=url, auth_headers=dict, put=put, seen=seen)


@pytest.fixture
def embed(server, tmp_path):
    def run(elements, tasks, **options):
        form = parse_form(f'<View>{elements}<Rating name="r" toName="any"/></View>')
        vectoriser = vectors.Vectoriser(form, Options(**options), Media(server, []), tmp_path)
        return vectoriser.embed(range(len(tasks)), lambda ids: (tasks[i] for i in ids))

    return run


def png(seed):
    return image_file(picture(seed))


def sentence(topic):
    return f"A long enough sentence that is all about {topic} today"


def assert_only_the_second_differs(embedded):
    first, second, third = embedded.vectors[:3]
    assert not embedded.problems
    assert (first == third).all() and not np.allclose(first, second)


TEXTS = {
    "by address": ('<Text value="$a" valueType="url"/>', lambda put, text: put(text)),
    "page by address": ('<HyperText value="$a" valueType="url"/>', lambda put, text: put(text)),
    "messages by address": (
        '<Paragraphs value="$a" valueType="url" textKey="said"/>',
        lambda put, text: put(json.dumps([{"said": text, "author": put("") + "rain" * 9}])),
    ),
    "pdf": ('<Pdf value="$a"/>', lambda put, text: put(pdf_file(text))),
    "pdf in a page": (
        '<HyperText value="$a"/>',
        lambda put, text: f"<embed src='{put(pdf_file(text))}'/>",
    ),
    "page in a page": ('<HyperText value="$a"/>', lambda put, text: f"<iframe src='{put(text)}'>"),
    "table by address": (
        '<Table value="$a" valueType="csv|url"/>',
        lambda put, text: put(f"note,size\n{text},1"),
    ),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_linked_text_is_embedded_and_fetched_once(embed, server, kind):
    elements, value = TEXTS[kind]
    tasks = [{"a": value(server.put, sentence(topic))} for topic in TOPICS]
    for _ in range(2):
        assert_only_the_second_differs(embed(elements, tasks))
    assert len(server.seen) == 3


FILES = {
    "list": ('<Image valueList="$a"/>', lambda put, seed: [put(png(9)), put(png(seed))]),
    "long list": (
        '<Image valueList="$a"/>',
        lambda put, seed: [put(png(9))] * 40 + [put(png(seed))],
    ),
    "in a page": (
        '<HyperText value="$a"/>',
        lambda put, seed: f"{HEADING}<img src={put(png(seed))}>",
    ),
    "below long instructions": (
        '<HyperText value="$a"/>',
        lambda put, seed: f"{HEADING * 200}<img src={put(png(seed))}>",
    ),
    "in the config's page": (
        f'<HyperText>{HEADING}<img src="$a"/></HyperText>',
        lambda put, seed: put(png(seed)),
    ),
    "in a page by address": (
        '<HyperText value="$a" valueType="url"/>',
        lambda put, seed: put(f"{HEADING}<img src={put(png(seed))}>"),
    ),
    "in a list": (
        '<List value="$a"/>',
        lambda put, seed: [{"html": f"<img src={put(png(seed))}>"}],
    ),
    "scan": ('<Pdf value="$a"/>', lambda put, seed: put(image_file(picture(seed), "PDF"))),
    "video": ('<Video value="$a"/>', lambda put, seed: put(video_file([picture(seed)] * 3))),
    "video in a page": (
        '<HyperText value="$a"/>',
        lambda put, seed: f"<video src={put(video_file([picture(seed)]))}>",
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_pictures_are_embedded_beside_a_header(embed, server, kind):
    elements, value = FILES[kind]
    tasks = [{"a": value(server.put, seed), "title": "rain"} for seed in PICTURES]
    assert_only_the_second_differs(embed(f'<Header value="$title"/>{elements}', tasks))


def test_sentences_in_a_table_are_read(embed):
    tasks = [{"a": {"note": f"{sentence(topic)} {i}", "size": 1}} for i, topic in enumerate(TOPICS)]
    assert_only_the_second_differs(embed('<Table value="$a"/>', tasks))


def test_a_field_may_be_empty_but_not_broken(embed):
    tasks = [
        {"text": "rain", "image": data_uri(png(0))},
        {"text": "jazz"},
        {"image": data_uri(png(1))},
        {"text": "rain", "image": [data_uri(png(0)), data_uri(b"broken")]},
        {},
    ]
    assert embed('<Text value="$text"/><Image value="$image"/>', tasks).problems == {
        3: "its image is broken or of an unknown format",
        4: "its fields are empty",
    }


def test_a_dead_link_matters_only_where_the_words_do_not_tell_tasks_apart(embed, server, caplog):
    dead, logo = (f"<img src={server.put(content)}>" for content in ("broken", png(0)))
    article = f"{'rain ' * 300}<img src={server.put(png(1))}>"
    pages = [f"jazz{dead}", article, HEADING + dead, f"{HEADING}{dead}<img src={data_uri(png(2))}>"]
    embedded = embed('<HyperText value="$a"/>', [{"a": logo + page} for page in pages])
    assert list(embedded.problems) == [2]
    assert "Task 0: its image is broken" in caplog.text
    assert [request.path for request in server.seen] == ["/data/upload/1/0"]


def test_a_wild_number_in_a_table_sets_its_task_aside(embed):
    tasks = [{"a": {"size": size}} for size in (1, 10**400, 2)]
    assert list(embed('<Table value="$a"/>', tasks).problems) == [1]


@pytest.mark.parametrize(
    ("elements", "options", "named"),
    [
        ('<Text value="$text"/>', {}, "the field 'text'"),
        ('<Header value="$title"/><Image value="$image"/>', {}, "the fields 'image', 'title'"),
        ('<Text value="$text"/>', {"embeddings_field": "vector"}, "'vector'"),
    ],
)
def test_one_vector_for_different_tasks_stops_the_run(embed, server, elements, options, named):
    tasks = [
        {"text": f"rain {i}", "title": "Hi", "image": server.put(png(0)), "vector": [1, 2]}
        for i in range(3)
    ]
    with pytest.raises(InputError, match=f"same vector (from|in) {named}"):
        embed(elements, [*tasks, {}], **options)


def test_a_few_duplicates_are_no_fault_but_a_project_of_them_is(embed):
    tasks = [{"text": "rain", "unseen": index} for index in range(20)]
    assert not embed('<Text value="$text"/>', tasks[:5]).problems
    with pytest.raises(InputError, match="same vector from the field 'text'"):
        embed('<Text value="$text"/>', tasks)


def test_one_useless_field_among_others_is_named(embed, server, caplog):
    tasks = [{"text": topic, "image": server.put(png(0))} for topic in TOPICS]
    assert_only_the_second_differs(embed('<Text value="$text"/><Image value="$image"/>', tasks))
    assert caplog.messages == ["Different tasks all get the same vector from the field 'image'."]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ('<TimeSeries value="$a"/>', r"TimeSeries data \(the field 'a'\)"),
        ('<TimeSeries><Channel column="b"/></TimeSeries>', r"TimeSeries data \(the field 'b'\)"),
        ('<ReactCode data="$a"/>', "ReactCode data"),
        ('<Text value="$a" resolver="csv"/>', "through a resolver"),
        ('<Video value="$a"/>', r'pip install ".\[video\]"'),
        ('<Image valueList="$a"/>', r'pip install ".\[images\]"'),
    ],
)
def test_what_cannot_be_read_is_refused_before_any_task(embed, monkeypatch, elements, cause):
    monkeypatch.setattr(models, "find_spec", lambda _: None)
    elements += '<Header value="$title"/>'
    with pytest.raises(InputError, match=cause):
        embed(elements, None)
    assert not embed(elements, [{"v": [1]}], embeddings_field="v").problems


def test_without_pytorch_only_the_tasks_that_need_it_go_to_people(embed, server, monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda _: None)
    files = [pdf_file(sentence("rain")), image_file(picture(0), "PDF")]
    embedded = embed('<Pdf value="$a"/>', [{"a": server.put(file)} for file in files])
    assert embedded.problems == {1: 'its scan needs more packages: pip install ".[images]"'}
    pages = [{"a": f"{text}<img src={i}>"} for i, text in enumerate(["rain", "jazz", ""])]
    assert list(embed('<HyperText value="$a"/>', pages).problems) == [2]
