"""The multilingual model and the second model, with stand-ins except in the last test."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from hlq_ls_plugin.campaign import vectors
from hlq_ls_plugin.campaign.observe.second_vectors import SecondVectors
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.embeddings import language, models, second_model
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.language import MULTILINGUAL, are_foreign
from hlq_ls_plugin.embeddings.second_model import SecondModel
from hlq_ls_plugin.embeddings.text import TextEncoder
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.simulation.run import simulate

ENGLISH = ["Where is the card that I ordered?", "My parcel has not come, and I want a refund."] * 20
RUSSIAN = ["Где моя карта, которую я заказал?", "Посылка не пришла, верните деньги."] * 20
SPANISH = ["Quiero saber el saldo de mi cuenta", "El paquete no ha llegado a mi casa"] * 20
CHINESE = ["我订的银行卡在哪里", "包裹还没有到我想要退款"] * 20
TEXTS = [f"the text with the number {n} is of kind {n % 2}" for n in range(1000)]


class Kinds:
    """Reads the kind off a text, once `may_go` is set."""

    name, batch_size = "kinds", 2048

    def __init__(self):
        self.seen, self.may_go, self.failure = [], threading.Event(), None
        self.may_go.set()

    def prepare(self, text):
        return text

    def encode(self, texts):
        self.may_go.wait()
        if self.failure:
            raise self.failure
        self.seen += texts
        return np.array([[text.endswith("0"), len(text) / 1000] for text in texts])


@pytest.fixture
def encoder(monkeypatch):
    encoder = Kinds()
    monkeypatch.setattr(models, "find_spec", lambda _: True)
    monkeypatch.setattr(second_model, "second_encoder", lambda: encoder)
    monkeypatch.setattr(language, "text_encoder", lambda _: encoder)
    yield encoder
    encoder.may_go.set()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (RUSSIAN, True),
        (SPANISH, True),
        (CHINESE, True),
        (ENGLISH + RUSSIAN, True),
        (ENGLISH, False),
        (ENGLISH * 5 + RUSSIAN, False),
        (["Bosch Akkuschrauber Professional", "Samsung Galaxy Ultra"] * 20, False),
        ([f"ab{n:x}de-{n}fe https://example.com/de/la/{n}" for n in range(99)], False),
        (["", " "], False),
    ],
)
def test_other_languages_are_told_from_english_names_and_codes(texts, expected):
    assert are_foreign(texts) == expected


def models_used(monkeypatch, folder, *calls, **options):
    """The text model of each call of `embed`, and the vectoriser."""
    used = []
    monkeypatch.setattr(vectors, "text_encoder", lambda name, _: used.append(name) or Kinds())
    form = parse_form('<View><Text name="t" value="$text"/><Rating name="r" toName="t"/></View>')
    vectoriser = vectors.Vectoriser(form, Options(**options), None, folder)
    for texts in calls:
        vectoriser.embed(range(len(texts)), lambda ids, t=texts: ({"text": t[i]} for i in ids))
    return used, vectoriser


def test_the_model_follows_the_language_of_most_tasks(encoder, monkeypatch, tmp_path):
    used, _ = models_used(monkeypatch, tmp_path, ENGLISH, ENGLISH + RUSSIAN * 2, ENGLISH)
    assert used == [Options().text_model, MULTILINGUAL, MULTILINGUAL]


def test_a_named_model_is_the_only_one(encoder, monkeypatch, tmp_path):
    default = Options().text_model
    for texts in (RUSSIAN, ENGLISH):
        used, vectoriser = models_used(monkeypatch, tmp_path, texts, text_model=default)
        assert used == [default] and not vectoriser.text_model.is_default


def test_a_multilingual_model_that_fails_is_reported(encoder, monkeypatch, tmp_path, caplog):
    encoder.failure = HlqError("It needs PyTorch.")
    monkeypatch.setattr(vectors.log, "handlers", [caplog.handler])
    used, _ = models_used(monkeypatch, tmp_path, RUSSIAN)
    assert used == [Options().text_model]
    assert "not in English" in caplog.text and "It needs PyTorch." in caplog.text


@pytest.mark.parametrize(
    ("tasks", "answers", "forecast", "pays"),
    [
        (5_000, 50, 1_000, True),
        (5_000, 50, 120, False),
        (5_000, 10, 1_000, False),
        (500, 50, 450, False),
        (100_000, 50, 300, False),
        (100_000, 50, 20_000, True),
    ],
)
def test_computing_is_weighed_against_answers(tmp_path, tasks, answers, forecast, pays):
    model = SecondModel([f"{TEXTS[0]} {n} more words" for n in range(tasks)], tmp_path)
    assert (model.saving(answers, lambda: forecast) > 0) == pays
    assert model.saving(2 * answers, lambda: forecast, annotators=1000) == 0  # it would come late


def test_stopped_work_is_not_repeated_and_empty_texts_are_average(encoder, tmp_path):
    model = SecondModel([*TEXTS, " "], tmp_path)
    with pytest.raises(second_model.Stopped):
        model.vectors(is_wanted=lambda: not encoder.seen)
    assert 0 < len(encoder.seen) < len(TEXTS)
    assert model.vectors()[-3:, 0].tolist() == [1, 0, 0.5]
    assert sorted(encoder.seen) == sorted(TEXTS)


@pytest.fixture
def background(tmp_path):
    """Makes what a start of the run does, around a labeler that only collects the vectors."""

    def start():
        added = []
        labeler = SimpleNamespace(is_proved=False, forecast=lambda: 900, add_vectors=added.append)
        return SecondVectors(labeler, TEXTS, store, tmp_path), added

    with Store(tmp_path / "state.sqlite3") as store:
        yield start


def wait_for_threads():
    for thread in threading.enumerate():
        if thread.name == "second model":
            thread.join()


def test_a_run_never_waits_for_new_vectors_and_has_them_at_a_restart(encoder, background):
    encoder.may_go.clear()
    second, added = background()
    second.update(50, 1, may_start=False)
    assert not second.notices
    second.update(50, 1, may_start=True)
    second.update(60, 1, may_start=True)
    assert not added and list(second.notices) == ["second model"]
    encoder.may_go.set()
    wait_for_threads()
    for answers in (70, 80):
        second.update(answers, 1, may_start=True)
    restarted, again = background()
    restarted.update(80, 1, may_start=False)
    assert len(added) == len(again) == 1 and len(encoder.seen) == len(TEXTS)


def test_a_run_goes_on_if_the_second_model_fails(encoder, background):
    encoder.failure = HlqError("The hub is down.")
    second, added = background()
    second.update(50, 1, may_start=True)
    wait_for_threads()
    second.update(60, 1, may_start=True)
    assert not added and "The hub is down." in second.notices["second model failed"]


def test_without_the_extra_a_run_says_what_it_would_save(encoder, background, monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda _: None)
    second, _ = background()
    second.update(50, 1, may_start=True)
    assert "about 212 answers" in second.notices["install"]
    assert 'pip install ".[models]"' in second.notices["install"] and not encoder.seen


def test_a_simulation_gets_the_second_model(encoder, tmp_path):
    noise, truth = np.random.default_rng(0).normal(size=(1000, 4)), np.arange(1000) % 2
    score, _ = simulate(noise, truth, texts=TEXTS, cache_dir=tmp_path)
    assert "joined after" in score.second_model and len(encoder.seen) == len(TEXTS)


@pytest.mark.slow
def test_the_real_second_model_stops_short_of_its_last_layers(cache):
    texts = ["What a wonderful film", "I loved this movie", "The invoice is overdue"]
    inner = embed(texts, second_model.second_encoder(), cache).vectors
    last = embed(texts, TextEncoder(second_model.MODEL, ""), cache).vectors
    assert inner[0] @ inner[1] > inner[0] @ inner[2]
    assert not np.allclose(inner, last, atol=0.01)
