import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hlq_ls_plugin import Classifier, InputError
from hlq_ls_plugin.labeling import classifier as module
from tests.support.data import blobs, run

X, y = blobs(700, 4, spread=0.7)
names = np.array(["owl", "cat", "dog", "ant"])[y]


def test_a_run_s_labels_teach_rows_that_it_never_saw(tmp_path):
    result = run(X[:500], names[:500])
    fitted = Classifier().fit(X[:500], result.labels, result.by_human)
    chances, right = fitted.predict_proba(X[500:]), fitted.score(X[500:], names[500:])
    assert fitted.classes_.tolist() == ["ant", "cat", "dog", "owl"] and right > 0.9
    assert np.allclose(chances.sum(axis=1), 1) and abs(chances.max(axis=1).mean() - right) < 0.06
    assert np.allclose(fitted.predict_proba(X[500:501]), chances[:1], atol=1e-4)

    fitted.save(tmp_path / "model")
    assert np.array_equal(Classifier.load(tmp_path / "model").predict_proba(X[500:]), chances)


def test_it_is_a_scikit_learn_estimator():
    pipeline = clone(make_pipeline(StandardScaler(), Classifier())).fit(X[:300], y[:300])
    assert pipeline.score(X[300:], y[300:]) > 0.9
    with pytest.raises(NotFittedError):
        Classifier().predict(X)


def test_tags_are_learnt_one_by_one_and_survive_a_file(tmp_path):
    points = np.random.default_rng(0).choice([-1.0, 1.0], (400, 3)) + 0.2 * X[:400, :3]
    tags = [frozenset(np.array(list("abc"))[row > 0].tolist()) for row in points]
    Classifier().fit(points[:300], tags[:300]).save(tmp_path / "tags.npz")
    predicted = Classifier.load(tmp_path / "tags.npz").predict(points[300:])
    assert frozenset() in tags[300:] and np.mean(predicted == np.array(tags[300:])) > 0.95


def test_a_large_set_keeps_its_rare_class(monkeypatch):
    monkeypatch.setattr(module, "MAX_EXAMPLES", 40)
    fitted = Classifier().fit(np.vstack([X, X[:1] + 9]), [*names, "rare"])
    assert len(fitted.examples_) == 40 and fitted.predict(X[:1] + 9).tolist() == ["rare"]


@pytest.mark.parametrize("columns", [1, 600])
def test_one_label_among_unlabelled_rows_is_enough(columns):
    vectors = np.random.default_rng(0).normal(size=(3, columns))
    assert Classifier().fit(vectors, [None, "a", None]).predict(vectors).tolist() == ["a"] * 3


def test_bad_input_is_named(tmp_path):
    with pytest.raises(InputError, match="No row has a label"):
        Classifier().fit(X[:2], [None, None])
    with pytest.raises(InputError, match="3 columns, not 8"):
        Classifier().fit(X[:50], y[:50]).predict(X[:, :3])
    np.savez(tmp_path / "other.npz", format=1, classes=np.array([object()]))
    with pytest.raises(InputError, match="is not a file that"):
        Classifier.load(tmp_path / "other.npz")
