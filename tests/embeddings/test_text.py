"""Text models: tiny ones whose vectors can be worked out by hand, and the real default."""

import json
import os
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.embeddings import onnx_model
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.models import Model
from hlq_ls_plugin.embeddings.passages import TokenCutter
from hlq_ls_plugin.embeddings.sentence_settings import FILES, sentence_settings
from hlq_ls_plugin.embeddings.text import TextEncoder, text_encoder
from hlq_ls_plugin.errors import HlqError

MODEL = Options().text_model
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORDS = ["[UNK]", "[CLS]", "rain", "jazz", "query"]
ONE_HOT = np.eye(len(WORDS), dtype=np.float32)


def tiny_model(folder, files=None, states=ONE_HOT, weights_file=None):
    """A model whose state for each token is that token's row of `states`."""
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", None, [("[CLS]", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["states", "input_ids"], ["output"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(states, "states")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
        folder / "onnx/model.onnx",
        save_as_external_data=bool(weights_file),
        location=weights_file,
        size_threshold=0,
    )
    for name, content in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return str(folder)


def words_in(vector):
    return {word for word, weight in zip(WORDS, vector, strict=True) if weight}


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({}, [0, 1, 2, 1, 0]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, [0, 1, 0, 0, 0]),
        ({"pooling_mode_max_tokens": True}, [0, 1, 1, 1, 0]),
        ({"pooling_mode": "lasttoken"}, [0, 0, 0, 1, 0]),
    ],
)
def test_a_models_pooling_is_honoured(tmp_path, cache, pooling, expected):
    model = tiny_model(tmp_path / "m", {"1_Pooling/config.json": pooling})
    vectors = embed(["rain rain jazz", "jazz " * 9], TextEncoder(model, ""), cache).vectors
    assert vectors[0] == pytest.approx(expected / np.linalg.norm(expected))


def test_a_model_with_more_layers_than_its_graph_is_not_run_from_the_graph(tmp_path):
    modules = [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]
    model = tiny_model(tmp_path, {"modules.json": modules})
    assert sentence_settings(Model(model, "models")).pooling is None


def test_a_models_prompt_is_honoured(tmp_path, cache):
    prompts = {"prompts": {"a": "query ", "b": "jazz "}, "default_prompt_name": "a"}
    declared = tiny_model(tmp_path / "m", {"config_sentence_transformers.json": prompts})
    for model in (declared, tiny_model(tmp_path / "e5-small-v2")):
        found = words_in(embed(["rain"], TextEncoder(model, ""), cache).vectors[0])
        assert found - {"[UNK]"} == {"[CLS]", "query", "rain"}


def test_every_token_counts_under_a_models_own_limit(tmp_path, cache):
    model = tiny_model(tmp_path / "m", {"sentence_bert_config.json": {"max_seq_length": 32}})
    texts = ["rain " * n + "jazz" + " rain" * (99 - n) for n in range(100)]
    vectors = embed(texts, TextEncoder(model, ""), cache).vectors
    assert (vectors[:, WORDS.index("jazz")] > 0).all()
    assert (vectors[:, WORDS.index("[CLS]")] > 1 / 32).all(), "no passage is longer"


def test_a_changed_model_is_not_served_from_the_cache(tmp_path, cache):
    before = embed(["rain"], TextEncoder(tiny_model(tmp_path / "m"), ""), cache).vectors
    model = tiny_model(tmp_path / "m", states=-ONE_HOT)
    os.utime(tmp_path / "m/onnx/model.onnx", (1, 1))
    assert embed(["rain"], TextEncoder(model, ""), cache).vectors == pytest.approx(-before)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the hub, which links just the files asked for, as its cache does."""
    import huggingface_hub

    state = SimpleNamespace(folder=tmp_path / "hub", commit="first")

    def snapshot_download(_, revision=None, **patterns):
        snapshot = tmp_path / "snapshots" / (revision or state.commit)
        snapshot.mkdir(parents=True, exist_ok=True)
        names = [str(p.relative_to(state.folder)) for p in state.folder.rglob("*") if p.is_file()]
        for name in huggingface_hub.utils.filter_repo_objects(names, **patterns):
            if not (link := snapshot / name).exists():
                link.parent.mkdir(exist_ok=True)
                blob = tmp_path / "blobs" / str(hash((snapshot, name)))
                blob.parent.mkdir(exist_ok=True)
                blob.write_bytes((state.folder / name).read_bytes())
                link.symlink_to(blob)
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return state


@pytest.mark.parametrize("weights_file", ["model.onnx_data", "weights.bin"])
def test_weights_beside_the_graph_are_downloaded(hub, cache, weights_file):
    tiny_model(hub.folder, weights_file=weights_file)
    vector = embed(["rain"], TextEncoder("someone/model", ""), cache).vectors[0]
    assert words_in(vector) == {"[CLS]", "rain"}


def test_a_new_revision_on_the_hub_is_not_served_from_the_cache(hub, cache):
    tiny_model(hub.folder)
    before = embed(["rain"], TextEncoder("someone/model", ""), cache).vectors
    tiny_model(hub.folder, states=-ONE_HOT)
    hub.commit = "second"
    assert embed(["rain"], TextEncoder("someone/model", ""), cache).vectors == pytest.approx(
        -before
    )


def test_a_damaged_model_is_named(tmp_path, cache):
    model = tiny_model(tmp_path / "m")
    (tmp_path / "m/onnx/model.onnx").write_text("not a graph")
    with pytest.raises(HlqError, match="Could not load the model"):
        embed(["rain"], TextEncoder(model, ""), cache)


def test_a_text_past_the_limit_goes_to_people(tmp_path, cache):
    texts = ["rain \ud83d", "rain " * 2_000_001, " \n"]
    assert embed(texts, TextEncoder(tiny_model(tmp_path / "m"), ""), cache).problems == {
        1: "its text is longer than 10,000,000 characters",
        2: "its text is empty",
    }


@pytest.fixture
def fresh_gpu_check():
    onnx_model.has_gpu.cache_clear()
    yield
    onnx_model.has_gpu.cache_clear()


@pytest.mark.parametrize("works", [False, True])
def test_the_gpus_weights_need_a_working_device(tmp_path, monkeypatch, fresh_gpu_check, works):
    model = tiny_model(tmp_path, {"onnx/model_quantized.onnx": ""})
    session = SimpleNamespace(get_providers=lambda: [onnx_model.GPU] * works + [onnx_model.CPU])
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_model.GPU])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: session)
    chosen = onnx_model.onnx_file(Model(model, "models")).name
    assert chosen == ("model.onnx" if works else "model_quantized.onnx")


def test_an_overwritten_gpu_build_is_named(tmp_path, monkeypatch, fresh_gpu_check, caplog):
    (tmp_path / "onnxruntime_gpu-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_model.CPU])
    assert not onnx_model.has_gpu()
    assert "onnxruntime has overwritten onnxruntime-gpu" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "similar"),
    [(MODEL, "Is it going to be wet outside?"), (MULTILINGUAL, "明日は雨が降りますか")],
)
def test_similar_texts_are_close_and_the_end_of_a_long_one_counts(model, similar, cache):
    vectors = embed(
        ["Will it rain?", similar, "Play some jazz"], text_encoder(model), cache
    ).vectors
    likeness = vectors @ vectors[0]
    assert likeness[1] > likeness[2] + 0.2
    opening = "今天的会议通过了上次的记录。" * 30
    texts = [opening + ending * 40 for ending in (" Rain is due.", " We play jazz.")]
    rainy, jazzy = embed(texts, text_encoder(model), cache).vectors
    assert rainy @ vectors[0] > jazzy @ vectors[0] + 0.05


@pytest.mark.slow
@pytest.mark.parametrize("model", [MODEL, MULTILINGUAL])
def test_passages_fit_and_lose_nothing_in_any_script(model):
    tokenizer = Tokenizer.from_file(str(Model(model, "models").folder(FILES) / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    cut = TokenCutter(tokenizer, 128, "query: ")
    for line in (
        "今天下雨了。",
        "Сегодня идёт дождь. ",
        "0x7f3a9 E:/v/l.py:41\n",
        "비가 와요 ",
        "rain ",
    ):
        for count in (1, 17, 40, 300):
            passages = cut(line * count)
            assert "".join(passages) == line * count
            assert max(len(tokenizer.encode(f"query: {p}")) for p in passages) <= 128


@pytest.mark.slow
def test_default_text_needs_no_pytorch(tmp_path):
    script = f"""
        import sys, pathlib
        from hlq_ls_plugin.campaign import vectors
        from hlq_ls_plugin.embeddings import cache, encoder, text
        encoder.embed(["hi"], text.text_encoder({MODEL!r}), cache.Cache(pathlib.Path()))
        assert not {{"torch", "av"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True, cwd=tmp_path)
