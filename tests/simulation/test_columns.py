"""Columns of advice, scores and features."""

import json
import math

import numpy as np
import pytest

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation.files import read_labelled
from hlq_ls_plugin.simulation.numbers import numbers_in


def read(tmp_path, content, name="a.csv", **columns):
    (tmp_path / name).write_text(content, "utf-8")
    return read_labelled(tmp_path / name, **columns)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0.95", "95%", "1e-3", "", "high"], [0.95, 0.95, 0.001, None, None]),
        (["0,95", "1,000", "1.200,5", "\u22122"], [0.95, 1, 1200.5, -2]),
        (["$1,200.50", "1,000", "12 000", "a,1"], [1200.5, 1000, 12000, None]),
        (["(1.5)", "2-", "\uff13", "NaN"], [-1.5, -2, 3, None]),
    ],
)
def test_numbers_as_spreadsheets_write_them(cells, numbers):
    assert numbers_in(cells) == numbers


def test_advice_follows_the_labelled_rows_and_their_spelling(tmp_path, caplog):
    content = "text;label;A;B;Sure\nx;ham;HAM;;0,9\ny;;ham;ham;0,1\nz;spam;no idea;spam;n/a"
    a, b = read(tmp_path, content, advice_column="a,b", score_column="sure").advisers
    assert (a.labels, b.labels, b.scores) == (["ham", None], [None, "spam"], None)
    assert a.scores[0] == 0.9 and math.isnan(a.scores[1])
    assert "'no idea' are no row's label" in caplog.text


def test_advice_that_a_data_frame_wrote_as_floats(tmp_path):
    data = read(tmp_path, "label,model\n1,1.0\n2,\n3,2.0", advice_column="model")
    assert data.advisers[0].labels == ["1", None, "2"]


def test_an_adviser_has_a_column_for_each_label_column(tmp_path):
    content = "text,mood,topic,m,t\nx,good,food,good,food\ny,bad,cars,good,cars"
    data = read(tmp_path, content, label_column="mood,topic", advice_column="m,t")
    right, wrong = data.advisers[0].labels
    assert right == data.labels[0] and json.loads(wrong) == {"mood": "good", "topic": "cars"}


def test_an_npz_may_hold_advice_in_place_of_vectors(tmp_path):
    arrays = {"y": [0, np.nan, 1, 1], "advice": [0, 1, -1, 0], "advice_scores": [4, 3, 2, 1]}
    np.savez(tmp_path / "a.npz", **arrays)
    data = read_labelled(tmp_path / "a.npz")
    assert data.vectors is None
    assert (data.advisers[0].labels, data.advisers[0].scores) == ([0, None, 0], [4, 2, 1])
    np.savez(tmp_path / "a.npz", **arrays | {"advice": [0, 1]})
    with pytest.raises(InputError, match="advice needs one value for each row"):
        read_labelled(tmp_path / "a.npz")


def test_a_table_reads_the_same_with_row_numbers_and_decimal_commas(tmp_path):
    clean = read(tmp_path, "size,colour,label\n1.5,red,a\n2,red,a\n,blue,b\n4,blue,b")
    saved = read(
        tmp_path, ";ID;Size;Colour;Label\n0;1;1,5;red;a\n1;2;2;Red;a\n2;3;;blue;b\n3;4;4;blue;b"
    )
    assert clean.texts is None and clean.vectors.shape == (4, 3)
    assert np.array_equal(clean.vectors, saved.vectors)


def test_named_fields_are_the_whole_table(tmp_path):
    content = "text,size,other,label\nx,1,5,a\ny,3,9,b"
    data = read(tmp_path, content, text_column="text", table_fields="size")
    assert (data.texts, data.vectors.tolist()) == (["x", "y"], [[-1], [1]])


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("id,message,label\n1,Hi,a\n2,Bye,b", {}, "'message' holds neither numbers nor"),
        ("label\na\nb", {}, "no column 'text'"),
        ("id,annotation_id,mood,label\n1,1,5,a", {}, "no column 'text'"),
        ("size,label\n1,a", {"text_column": "text"}, "no column 'text'"),
        ("size,label\n1,a\n1e200,b", {}, "row 2: its field 'size'"),
        ("label,m\na,a", {"advice_column": "model"}, "no column 'model'"),
        ("label,m\na,0", {"advice_column": "m"}, "No value of 'm' is a label.*holds '0'"),
        ("label,m\na,a", {"advice_column": "m,m"}, "twice"),
        ("label,m\na,a", {"advice_column": "label"}, "must not see 'label'"),
        ("label,m\na,a", {"score_column": "m"}, "needs an --advice-column"),
        ("label,m,s\na,a,high", {"advice_column": "m", "score_column": "s"}, "'high' in 's'"),
        ("a,b,m\nx,y,x", {"label_column": "a,b", "advice_column": "m"}, "2 for each adviser"),
    ],
)
def test_bad_columns_name_their_cause(tmp_path, content, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, **columns)
