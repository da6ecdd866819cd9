"""Commands that need no server."""

import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from hlq_ls_plugin.cli import app
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.labeling import Promise
from hlq_ls_plugin.simulation.diagnostics import label_bound
from hlq_ls_plugin.simulation.files import read_labelled
from hlq_ls_plugin.simulation.run import score
from tests.support.data import blobs


def hlq(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hlq_ls_plugin", "--help"],
        capture_output=True,
        text=True,
    )
    assert "simulate" in done.stdout
    assert not any(name in done.stderr for name in ("label_studio_sdk", "numpy", "scipy"))


def test_serve_refuses_an_open_address_without_a_password():
    with pytest.raises(HlqError, match="needs a password"):
        hlq("serve", "--host", "0.0.0.0")


def test_simulate_compares_trees_and_diagnoses_them(tmp_path):
    X, y = blobs(800, classes=2, dimensions=2, spread=0.05)
    np.savez(tmp_path / "set.npz", X=X, y=y)
    command = ("simulate", tmp_path / "set.npz", "--seeds", 1, "--diagnose")
    kmeans, rp = json.loads(hlq(*command, "--tree", "kmeans,rp", "--json"))
    assert (kmeans["tree"], rp["tree"], kmeans["error"]) == ("kmeans", "rp", 0)
    assert kmeans["human_labels"] < 200
    assert kmeans["diagnosis"]["clusterability"][:2] == [1, 0]
    assert kmeans["diagnosis"]["cluster_error_bound"] < 0.001
    assert "It does not apply here" in hlq(*command)


def test_simulate_plays_a_team_that_slips(tmp_path):
    X, y = blobs(1200, classes=3)
    np.savez(tmp_path / "set.npz", X=X, y=y)
    command = ("simulate", tmp_path / "set.npz", "--slips", 0.08, "--seeds", 1, "--json")
    one, two = json.loads(hlq(*command)), json.loads(hlq(*command, "--second-opinions"))
    assert two["human_labels"] < two["answers"] < one["answers"] / 2


def test_simulate_proves_a_recall_and_prints_each_class(tmp_path):
    X, y = blobs(600, classes=3)
    np.savez(tmp_path / "set.npz", X=X, y=y)
    output = hlq("simulate", tmp_path / "set.npz", "--recall", "2=0.9", "--seeds", 1)
    assert "of those that belong to 2 have that label" in output
    assert len(next(line for line in output.splitlines() if "Recall:" in line).split(",")) == 3


def test_simulate_gives_a_range_over_seeds_unless_one_is_named(tmp_path):
    X, y = blobs(150, classes=2)
    np.savez(tmp_path / "set.npz", X=X, y=y)
    command = ("simulate", tmp_path / "set.npz", "--epsilon", 0.2)
    several = json.loads(hlq(*command, "--json"))
    counts = {run["seed"]: run["human_labels"] for run in several["runs"]}
    low, _, middle, _, high = sorted(counts.values())
    assert several["human_labels_range"] == {"low": low, "middle": middle, "high": high}
    assert low < high and (several["seed"], several["human_labels"]) == (0, counts[0])
    one = json.loads(hlq(*command, "--seed", 3, "--json"))
    assert (len(one["runs"]), one["seed"], one["human_labels"]) == (1, 3, counts[3])
    low, high = sorted([counts[3], counts[4]])
    assert f"Human labels: {low} to {high}," in hlq(*command, "--seed", 3, "--seeds", 2)


def test_simulate_certifies_advice_that_has_no_content(tmp_path):
    rows = [f"{n % 3},{n % 3 if n % 50 else 1},{0.9 if n % 50 else 0.4}" for n in range(600)]
    (tmp_path / "set.csv").write_text("\n".join(["label,model,sure", *rows]))
    flags = ("--advice-column", "model", "--score-column", "sure", "--seeds", 1, "--tasks", 6000)
    found = json.loads(hlq("simulate", tmp_path / "set.csv", *flags, "--json"))
    adviser = found["advisers"]["model"]
    assert (adviser["tasks"], adviser["accuracy"]) == (600, 592 / 600)
    assert adviser["estimate"]["low"] < 592 / 600 <= adviser["estimate"]["high"]
    assert found["human_labels"] < 200 and found["project"]["middle"] < 600


def test_simulate_learns_from_a_table(tmp_path):
    X, y = blobs(400, classes=2, dimensions=2, spread=0.05)
    rows = [f"{a},{b},{label}" for (a, b), label in zip(X, y, strict=True)]
    (tmp_path / "set.csv").write_text("\n".join(["a,b,label", *rows]))
    found = json.loads(hlq("simulate", tmp_path / "set.csv", "--seeds", 1, "--json"))
    assert found["human_labels"] < 150 and found["text_model"] is None


@pytest.mark.slow
def test_simulate_reads_texts(tmp_path):
    rows = [
        f"{start} {n} times,{label}"
        for start, label in {"it rained": "weather", "play jazz": "music"}.items()
        for n in range(100)
    ]
    (tmp_path / "set.csv").write_text("\n".join(["text,label", *rows]))
    flags = ("--epsilon", 0.2, "--seeds", 1, "--state-dir", tmp_path)
    output = hlq("simulate", tmp_path / "set.csv", *flags)
    assert "200 tasks in 2 classes" in output and "True error: 0.00%" in output


def test_several_label_columns_and_lists_of_tags_have_parts(tmp_path):
    rows = [{"text": "a", "mood": "good", "tags": ["y", "x"]}, {"text": "b", "tags": ["x"]}]
    (path := tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert read_labelled(path, label_column="mood").parts is None
    for columns, single in (("tags", set()), ("mood,tags", {"mood"})):
        data = read_labelled(path, label_column=columns)
        assert data.parts.exclusive == single and data.parts.split(data.labels[1]) == [
            ("tags", "x")
        ]
        assert [data.parts.join(frozenset(data.parts.split(x))) for x in data.labels] == [
            *data.labels
        ]


def test_theorem_7s_bound_takes_the_best_level():
    # Level 1: 2 * 2 * 0.01 of the tasks, and alpha = (ln 2e6 + ln 160) / 1e6.
    assert label_bound(10**6, 1, [1, 0, 0], Promise(0.01, 0.05)) == 40_020


def test_scores():
    found = score(
        np.array(list("aaab")), np.array(list("aabb")), human_labels=2, rounds=1, seconds=0
    )
    assert (found.error, found.machine_error) == (0.25, 0.5)
    assert (found.macro_f1, found.worst_recall) == pytest.approx(((0.8 + 2 / 3) / 2, 2 / 3))


@pytest.mark.parametrize(
    "content",
    [
        b'text,label\n"Hi, you",ham\nWin;now,spam\nBye,ham\n',
        b'\xef\xbb\xbfMine\r\n\r\n Label ;TEXT\r\nham;Hi, you\r\n;\r\nspam;"Win;now"\r\nHam ;Bye',
        "id\ttext\tlabel\n1\tHi, you\tham\n2\tWin;now\tspam\n3\tBye\tham\n".encode("utf-16"),
    ],
    ids=["clean", "spreadsheet", "utf-16"],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "set.csv").write_bytes(content)
    data = read_labelled(tmp_path / "set.csv")
    assert (data.texts, data.labels.tolist()) == (
        ["Hi, you", "Win;now", "Bye"],
        ["ham", "spam", "ham"],
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "words,kind\na,b", "--text-column"),
        ("a.csv", "text,label\nHi, you,ham", "line 2: more cells"),
        ("a.csv", 'text,label\n"a,b\nc,d', "quotes"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.npz", "text,label\n", "Cannot read"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / name)
