"""The text models that a run chooses by itself."""

import numpy as np

from hlq_ls_plugin.demo.projects import choices_config
from hlq_ls_plugin.embeddings import language, second_model
from hlq_ls_plugin.errors import HlqError

CONFIG = choices_config("Text", "text", ["even", "odd"])


class DigitSums:
    """Stands in for a second model that sees what the first cannot."""

    name, batch_size = "digit sums", 100

    def __init__(self):
        self.seen = []

    def prepare(self, text):
        return text

    def encode(self, texts):
        self.seen += texts
        return np.array([[parity(text), 0.5] for text in texts])


def parity(text):
    return sum(map(int, filter(str.isdigit, text))) % 2


def site_of(new_site, texts):
    labels = [["even", "odd"][parity(text)] for text in texts]
    return new_site(CONFIG, [{"text": text} for text in texts], labels)


def test_a_second_model_joins_in_mid_run_and_is_there_after_a_restart(new_site, monkeypatch):
    encoder = DigitSums()
    monkeypatch.setattr(second_model, "second_encoder", lambda: encoder)
    for name, value in {"MIN_TASKS": 100, "MIN_ANSWERS": 20, "MIN_TO_GO": 20}.items():
        monkeypatch.setattr(second_model, name, value)
    site = site_of(new_site, [f"Please look at the order number {n * 7919}" for n in range(200)])
    status = site.finish()
    site.check()
    assert status.human_labels < 110 and second_model.MODEL in str(status.notices)
    site.connect(site.url)
    assert "second model used" in site.step().notices and len(encoder.seen) == 200


def test_texts_that_no_model_can_read_are_reported_before_any_answer(new_site, monkeypatch):
    def unavailable(name):
        raise HlqError(f"Could not load the model {name}.")

    monkeypatch.setattr(language, "text_encoder", unavailable)
    site = site_of(new_site, [f"Посмотрите, пожалуйста, заказ {n}" for n in range(30)])
    assert "not in English" in str(site.step().notices)
