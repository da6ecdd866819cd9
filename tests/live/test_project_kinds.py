"""Every kind of control and content, each to a correct native export."""

import io
import json

import boto3
import httpx
import numpy as np
import pyarrow
import pytest
import soundfile
from moto.server import ThreadedMotoServer
from PIL import Image
from pyarrow import parquet

from hlq_ls_plugin.demo.projects import choices_config, png_uri
from hlq_ls_plugin.demo.servers import free_port
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.reporting.findings import Findings
from tests.support.servers import serving
from tests.support.site import CLASSES, blob_tasks

TEXT = '<Text name="t" value="$text"/>'
NESTED = '<Choice value="P"><Choice value="K"/><Choice value="L"/></Choice><Choice value="Q"/>'
FLAT = '<Choice value="A" alias="a"/><Choice value="B"/><Choice value="C"/>'
CONTROLS = {
    "aliases": (f'<Choices name="c" toName="t">{FLAT}</Choices>', ["a", "B", "C"]),
    "multiple": (
        f'<Choices name="c" toName="t" choice="multiple">{FLAT}</Choices>',
        [["a"], ["a", "B"], ["B", "C"]],
    ),
    "nested": (
        f'<Choices name="c" toName="t" allowNested="true" choice="multiple">{NESTED}</Choices>',
        [[["P"], ["P", "K"]], [["P"], ["P", "L"]], [["Q"]]],
    ),
    "dynamic": ('<Choices name="c" toName="t" value="$options"/>', ["x", "y", "z"]),
    "dynamic and listed": (
        '<Choices name="c" toName="t" value="$options"><Choice value="Other"/></Choices>',
        ["x", "y", "Other"],
    ),
    "taxonomy": (
        f'<Taxonomy name="c" toName="t">{NESTED}</Taxonomy>',
        [[["P", "K"]], [["P", "L"]], [["Q"]]],
    ),
    "rating": ('<Rating name="c" toName="t" maxRating="3"/>', [1, 2, 3]),
}
TOPICS = {
    "rain": "Heavy rain and wind are forecast for day",
    "jazz": "The band plays jazz on stage number",
}


def topic_texts(n=60):
    labels = [list(TOPICS)[i % 2] for i in range(n)]
    return [f"{TOPICS[label]} {i}" for i, label in enumerate(labels)], labels


def finish_and_check(site, not_embedded=()):
    site.options["epsilon"] = 0.3
    status = site.finish()
    site.check()
    listed = {task for ids in status.not_embedded.values() for task in ids}
    assert listed == set(not_embedded) and not listed & site.machine_annotations().keys()


@pytest.mark.parametrize("kind", ["aliases", "nested", "dynamic and listed", "taxonomy"])
def test_controls(new_site, kind):
    control, values = CONTROLS[kind]
    tasks, labels = blob_tasks(
        75, names=[v if isinstance(v, str) else json.dumps(v) for v in values]
    )
    for task in tasks:
        task["options"] = [{"value": name} for name in "xyz"]
    site = new_site(f"<View>{TEXT}{control}</View>", tasks, labels)
    finish_and_check(site)
    key = kind if kind in ("taxonomy", "rating") else "choices"
    written = {
        json.dumps(a["result"][0]["value"][key]) for a in site.machine_annotations().values()
    }
    assert written == {json.dumps([v] if isinstance(v, str) else v) for v in values}


def test_a_task_never_gets_a_label_that_it_does_not_offer(new_site):
    tasks, labels = blob_tasks(120, names=["x", "y"])
    for index, task in enumerate(tasks):
        task["options"] = [{"value": name} for name in ("xy" if index >= 4 else "w")]
    site = new_site(f"<View>{TEXT}{CONTROLS['dynamic'][0]}</View>", tasks, ["w"] * 4 + labels[4:])
    finish_and_check(site)
    assert not set(site.ids[:4]) & site.machine_annotations().keys()


def test_another_required_control_keeps_tasks_unfinished(new_site):
    stars = '<Rating name="stars" toName="t" required="true"/>'
    config = f"<View>{TEXT}{CONTROLS['aliases'][0]}{stars}</View>"
    site = new_site(config, *blob_tasks(90, names=["a", "B", "C"]), control="c")
    status = site.finish()
    assert status.phase == "review" and site.machine_annotations() == {}
    assert site.project.prediction_counts() == {"hlq-labels": status.machine_labels}
    assert "also need stars" in site.hlq("apply", exit_code=1)


def test_boxes_with_no_model_are_refused_with_nothing_changed(new_site):
    boxes = '<RectangleLabels name="box" toName="i"><Label value="car"/></RectangleLabels>'
    site = new_site(f'<View><Image name="i" value="$text"/>{boxes}</View>', n=5)
    before = site.project.settings()
    with pytest.raises(InputError, match="no predictions to certify"):
        site.step()
    assert site.project.settings() == before and site.tabs() == []


def test_html_paragraphs_and_several_fields(new_site):
    texts, labels = topic_texts()
    tasks = [
        {
            "page": f"<p>{text}</p>" * (i % 4 < 2),
            "talk": [{"author": "A", "text": text}] * (i % 4 >= 2),
        }
        for i, text in enumerate(texts)
    ]
    tasks[5] = {"page": "<br>", "talk": []}
    config = choices_config("HyperText", "page", TOPICS).replace(
        "<View>", '<View><Paragraphs name="p" value="$talk"/>'
    )
    site = new_site(config, tasks, labels)
    finish_and_check(site, not_embedded=[site.ids[5]])


def test_text_by_url(new_site):
    texts, labels = topic_texts()
    with serving(lambda request: (200, {}, texts[int(request.path[1:])].encode())) as (url, seen):
        tasks = [{"text": f"{url}/{i}"} for i in range(len(texts))]
        site = new_site(choices_config("Text", "text", TOPICS, valueType="url"), tasks, labels)
        with pytest.raises(InputError, match="--allow-hosts"):
            site.step()
        site.options["allow_hosts"] = "127.0.0.1"
        finish_and_check(site)
        site.connect(site.url)
        site.step()
    assert len(seen) == len(texts), "a restart downloads nothing"


def test_an_embeddings_endpoint(new_site):
    def endpoint(request):
        texts = json.loads(request.body)["input"]
        data = [
            {"index": i, "embedding": [t.count("rain"), t.count("jazz")]}
            for i, t in enumerate(texts)
        ]
        return 200, {}, json.dumps({"data": data}).encode()

    texts, labels = topic_texts()
    with serving(endpoint) as (url, seen):
        config = choices_config("Text", "text", TOPICS)
        finish_and_check(new_site(config, [{"text": t} for t in texts], labels, embeddings_url=url))
    assert sum(len(json.loads(request.body)["input"]) for request in seen) == len(texts)


def test_a_table(new_site):
    tasks, labels = blob_tasks(90)
    rows = [
        {"row": {"size": 1000 * t["vector"][0], "home": label[0]}}
        for t, label in zip(tasks, labels, strict=True)
    ]
    finish_and_check(new_site(choices_config("Table", "row", CLASSES), rows, labels))


def test_vectors_from_a_file(new_site, tmp_path):
    tasks, labels = blob_tasks(90)
    columns = {
        "id": [task["text"] for task in tasks[:0:-1]],
        "vector": [task["vector"] for task in tasks[:0:-1]],
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "own.parquet")
    bare = [{"text": task["text"]} for task in tasks]
    site = new_site(
        tasks=bare,
        labels=labels,
        embeddings_file=str(tmp_path / "own.parquet"),
        embeddings_id="text",
    )
    finish_and_check(site, not_embedded=site.ids[:1])


def test_audio(new_site):
    rng, time = np.random.default_rng(0), np.arange(4000) / 8000
    clips = []
    for index in range(40):
        wav = io.BytesIO()
        samples = rng.normal(0, 0.2, 4000) if index % 2 else np.sin((2000 + 20 * index) * time) / 2
        soundfile.write(wav, samples, 8000, format="WAV")
        clips.append(wav.getvalue())
    clips[3] = b"not audio"
    with serving(lambda request: (200, {}, clips[int(request.path[1:])])) as (url, _):
        tasks = [{"audio": f"{url}/{index}"} for index in range(40)]
        config = choices_config("Audio", "audio", ["tone", "hiss"])
        site = new_site(config, tasks, ["tone", "hiss"] * 20, allow_hosts="127.0.0.1")
        finish_and_check(site, not_embedded=[site.ids[3]])


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    keys = {
        "aws_access_key_id": "test",
        "aws_secret_access_key": "test",
        "region_name": "us-east-1",
    }
    client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", **keys)
    client.create_bucket(Bucket="pictures")
    yield client, {**keys, "s3_endpoint": f"http://127.0.0.1:{port}", "bucket": "pictures"}
    server.stop()


@pytest.mark.parametrize("token", ["legacy", "personal"])
def test_images_from_every_source(new_site, s3, local_files, personal_token, token):
    def stripes(index):
        grey = np.tile((np.arange(64) // (4 + index % 5) % 2) * (200 + index), (64, 1))
        return grey.T if index % 2 else grey

    def png(index):
        file = io.BytesIO()
        Image.fromarray(stripes(index).astype(np.uint8)).save(file, "PNG")
        return file.getvalue()

    names = ["upright", "lying"]
    site = new_site(
        choices_config("Image", "image", names),
        [],
        [],
        embeddings_field="",
        allow_hosts="localhost",
    )
    project, studio = site.project, site.studio
    (folder := local_files / token).mkdir()
    studio.send("POST", "/api/storages/localfiles/", {"project": project.id, "path": str(folder)})
    studio.send(
        "POST", "/api/storages/s3/", {"project": project.id, "presign": token == "legacy", **s3[1]}
    )
    with serving(lambda request: (200, {}, png(int(request.path[1:])))) as (url, seen):
        for index in range(8):
            upload = {"file": (f"{index}.png", png(index))}
            httpx.post(
                f"{site.url}{project.path}/import",
                files=upload,
                headers=studio.auth_headers(),
                timeout=60,
            )
            (folder / f"{index}.png").write_bytes(png(8 + index))
            s3[0].put_object(Bucket="pictures", Key=f"{index}.png", Body=png(16 + index))
        site.truth = dict(zip(sorted(site.tasks()), names * 4, strict=True))
        for address in (
            lambda index: f"/data/local-files/?d={token}/{index}.png",
            lambda index: f"s3://pictures/{index}.png",
            lambda index: f"{url.replace('127.0.0.1', 'localhost')}/{24 + index}",
            lambda index: png_uri(stripes(32 + index)),
        ):
            site.add([{"image": address(index)} for index in range(8)], names * 4)
        unusable = site.add([{"image": "data:image/png;base64,AAAA"}, {"image": f"{url}/0"}], names)
        site.connect(site.url, personal_token if token == "personal" else None)
        finish_and_check(site, not_embedded=unusable)
    assert seen and not any("authorization" in r.headers or r.path == "/0" for r in seen)
    assert site.store.get(Findings).clusters[0].examples[0].image
