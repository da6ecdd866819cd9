import io
import json
import subprocess
import sys
import textwrap

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import parquet

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.embeddings import images
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.given import vectors_in_field, vectors_in_file
from hlq_ls_plugin.embeddings.onnx_model import onnx_file
from hlq_ls_plugin.embeddings.tables import embed_table
from hlq_ls_plugin.embeddings.text import TextEncoder, text_encoder
from hlq_ls_plugin.errors import HlqError, InputError, Unusable
from tests.support.servers import serving

MODEL = Options().text_model
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


@pytest.mark.parametrize(
    ("model", "similar"),
    [(MODEL, "Is it going to be wet outside?"), (MULTILINGUAL, "明日は雨が降りますか")],
)
def test_similar_texts_are_close_and_empty_ones_are_set_aside(model, similar, cache):
    texts = ["Will it rain tomorrow?", similar, "Play some jazz", " \n"]
    embedded = embed(texts, text_encoder(model), cache)
    likeness = embedded.vectors @ embedded.vectors[0]
    assert likeness[1] > likeness[2] + 0.2
    assert embedded.problems == {3: "its text is empty"}


def test_the_end_of_a_long_document_counts(cache):
    opening = "The committee met and approved the minutes. " * 60
    texts = [
        opening + ending * 60 for ending in ("Rain and snow are due. ", "The band plays jazz. ")
    ]
    rainy, jazzy, rain = embed([*texts, "rain"], text_encoder(MODEL), cache).vectors
    assert rainy @ rain > jazzy @ rain + 0.1


def test_a_text_past_the_limit_goes_to_people(cache):
    embedded = embed(["rain", "rain " * 2_000_001], text_encoder(MODEL), cache)
    assert embedded.problems == {1: "its text is longer than 10,000,000 characters"}


def test_a_local_folder_is_a_model_and_an_unknown_one_is_named(cache, tmp_path):
    folder = str(onnx_file(MODEL).parent.parent)
    by_name, by_folder = (embed(["hello"], text_encoder(m), cache).vectors for m in (MODEL, folder))
    assert by_name == pytest.approx(by_folder, abs=1e-5)
    with pytest.raises(HlqError, match="Could not load the model"):
        embed(["hello"], text_encoder(str(tmp_path)), cache)


def test_default_text_needs_no_pytorch(tmp_path):
    script = f"""
        import sys, pathlib
        from hlq_ls_plugin.embeddings import cache, encoder, text
        encoder.embed(["hi"], text.text_encoder({MODEL!r}), cache.Cache(pathlib.Path()))
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True, cwd=tmp_path)


def test_an_endpoint_is_batched_retried_and_cached(cache, monkeypatch):
    monkeypatch.setenv("HLQ_EMBEDDINGS_API_KEY", "secret")

    def endpoint(request):
        if len(seen) == 1:
            return 429, {}, b""
        data = [
            {"index": i, "embedding": [int(t), 1]}
            for i, t in enumerate(json.loads(request.body)["input"])
        ]
        return 200, {}, json.dumps({"data": data[::-1]}).encode()

    texts = [str(number) for number in range(200)] * 2
    with serving(endpoint) as (url, seen):
        vectors = embed(texts, TextEncoder("m", f"{url}/v1"), cache).vectors
        assert vectors[:, 0] / vectors[:, 1] == pytest.approx(list(map(int, texts)), rel=1e-4)
        assert [r.path for r in seen] == ["/v1/embeddings"] * 3
        assert seen[0].headers["authorization"] == "Bearer secret"
        embed(texts, TextEncoder("m", f"{url}/v1"), cache)
        assert len(seen) == 3, "the same model and content are not embedded twice"
        embed(texts[:1], TextEncoder("another", f"{url}/v1"), cache)
        assert len(seen) == 4


def test_vectors_in_a_field_may_be_lists_or_their_text():
    values = [[1, 2], "[1, 2]", "[1. 2.]", "1,2", None, [1], ["x", 2], [1, float("nan")], {}]
    embedded = vectors_in_field(values, "v")
    assert embedded.vectors[:4].tolist() == [[1, 2]] * 4
    assert sorted(embedded.problems) == [4, 5, 6, 7, 8]


def test_vectors_in_a_file_are_matched_by_id(tmp_path):
    np.save(tmp_path / "v.npy", [[0, 0], [1, 1], [2, 2]])
    parquet.write_table(
        pyarrow.table({"ID": [2.0, 1.0], "e": [[2, 2], [1, 1]]}), tmp_path / "v.parquet"
    )
    for name in ("v.npy", "v.parquet"):
        embedded = vectors_in_file(tmp_path / name, ["2", 1, 7])
        assert embedded.vectors[:2].tolist() == [[2, 2], [1, 1]] and list(embedded.problems) == [2]
    parquet.write_table(pyarrow.table({"id": [1, 1], "e": [[2], [1]]}), tmp_path / "twice.parquet")
    (tmp_path / "broken.npy").write_text("1,2")
    for name, cause in {"twice.parquet": "more than once", "broken.npy": "Cannot read"}.items():
        with pytest.raises(InputError, match=cause):
            vectors_in_file(tmp_path / name, [1])


def test_table_fields_weigh_alike_whatever_their_units():
    rows = [{"cm": 100 * i, "m": f" {i} ", "kind": ["a", "B", "b"][i % 3]} for i in range(30)]
    embedded = embed_table([*rows, {"cm": "n/a", "kind": "a"}, {"cm": None}])
    assert embedded.vectors[:, 0] == pytest.approx(embedded.vectors[:, -1], abs=1e-5)
    assert (embedded.vectors[1, 1:-1] == embedded.vectors[2, 1:-1]).all()
    assert list(embedded.problems) == [31]


def test_broken_and_oversized_images_are_unusable(monkeypatch):
    png = io.BytesIO()
    Image.new("LA", (40, 40)).save(png, "PNG")
    assert images.decode_image(png.getvalue(), 8).getpixel((0, 0)) == (255, 255, 255)
    with pytest.raises(Unusable, match="broken"):
        images.decode_image(png.getvalue()[:45], 8)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(Unusable, match="pixels"):
        images.decode_image(png.getvalue(), 8)
