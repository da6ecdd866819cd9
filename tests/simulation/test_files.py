import json

import numpy as np
import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation.files import read_labelled

ROWS = [
    {"Text": "Win £100", "Label": "spam"},
    {"Text": "Not labelled yet", "Label": None},
    {"Text": "Hi, you", "Label": "ham"},
]
CSV = 'Text,Label\nWin £100,spam\nNot labelled yet,\n"Hi, you",ham\n'


def write_workbook(path, rows=ROWS):
    book = openpyxl.Workbook()
    book.active.append(["A sheet of notes"])
    sheet = book.create_sheet()
    for row in (["A title"], [], list(rows[0]), *(list(row.values()) for row in rows)):
        sheet.append(row)
    book.save(path)


def annotation(*choices, skipped=False):
    result = [{"from_name": "label", "type": "choices", "value": {"choices": list(choices)}}]
    return {"was_cancelled": skipped, "result": result}


def exported(text, *annotations):
    return {"id": 1, "data": {"text": text, "label": "a guess"}, "annotations": list(annotations)}


EXPORT = [
    exported("Win £100", annotation("ham"), annotation("spam"), annotation("spam")),
    exported("Not labelled yet", annotation("ham", skipped=True)),
    exported("Hi, you", annotation("ham")),
]
WRITERS = {
    "a.csv": lambda path: path.write_text(CSV, "utf-8"),
    "windows.csv": lambda path: path.write_text(CSV, "cp1252"),
    "a.tsv": lambda path: path.write_text(CSV.replace(",", "\t").replace("\t ", ", "), "utf-16"),
    "a.XLSX": write_workbook,
    "a.parquet": lambda path: parquet.write_table(pyarrow.Table.from_pylist(ROWS), path),
    "a.jsonl": lambda path: path.write_text("\r\n\r\n".join(map(json.dumps, ROWS)), "utf-8-sig"),
    "a.json": lambda path: path.write_text(json.dumps(ROWS, indent=2).replace("null", "NaN")),
    "export.json": lambda path: path.write_text(json.dumps(EXPORT)),
    "export.csv": lambda path: path.write_text(
        "annotation_id,id,label,text\n1,7,ham,Win £100\n2,7,spam,Win £100\n3,7,spam,Win £100\n"
        '4,8,ham,Tied\n5,8,spam,Tied\n6,9,ham,"Hi, you"\n',
        "utf-8",
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_the_same(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = read_labelled(tmp_path / name)
    assert (data.texts, data.labels.tolist()) == (["Win £100", "Hi, you"], ["spam", "ham"])
    assert data.unlabelled == 1


@pytest.mark.parametrize("name", WRITERS)
def test_a_missing_column_is_named_beside_those_found(tmp_path, name):
    WRITERS[name](tmp_path / name)
    with pytest.raises(InputError, match=r"no column 'topic'\. Its columns are: .*[Ll]abel"):
        read_labelled(tmp_path / name, label_column="topic")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Какая завтра будет погода", "cp1251"), ("A stray \x93 in \x1b[0m logs", "utf-8")],
)
def test_encodings(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_text(f"text,label\n{text},a", encoding)
    assert read_labelled(tmp_path / "a.csv").texts == [text]


def test_a_label_is_the_same_however_a_tool_wrote_it(tmp_path):
    spellings = [
        [1, 1.0, "1", {"rating": 1}, '[{"rating": 1}]'],
        [["a", "b"], {"choices": ["b", "a"]}, '{"choices": ["a", "b"]}'],
        [{"taxonomy": [["a", "b"]]}, [{"taxonomy": [["a", "b"]]}]],
    ]
    rows = [{"text": "x", "label": label} for same in spellings for label in same]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    labels = read_labelled(tmp_path / "a.json").labels.tolist()
    assert labels == ["1"] * 5 + ['["a", "b"]'] * 3 + ["a > b"] * 2


def test_vectors_with_no_label_are_left_out(tmp_path):
    np.savez(tmp_path / "a.npz", X=[[1], [2], [3]], y=[0, np.nan, 1])
    data = read_labelled(tmp_path / "a.npz")
    assert (data.vectors.tolist(), data.labels.tolist(), data.unlabelled) == ([[1], [3]], [0, 1], 1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"text,label\na,\nb,", "None of the 2 rows"),
        ("a.csv", b"text,label\n" + b"\xa3100,a\n" * 50, "Save it as UTF-8"),
        ("a.jsonl", b'{"text": "a", "label": "b"}\n{"text": ', "line 2"),
        ("a.json", b"[1, 2]", "a JSON object for each row"),
        ("a.json", b'[{"data": {}, "annotations": [1]}]', "not as Label Studio exports"),
        ("a.json", b"[]", "no rows"),
        ("a.xlsx", b"text,label\n", "Cannot read"),
        ("a.parquet", b"text,label\n", "Cannot read"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / name)
