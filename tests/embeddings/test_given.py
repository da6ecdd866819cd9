import numpy as np
import pyarrow
import pytest
from pyarrow import parquet

from hlq_ls_plugin.embeddings.given import vectors_in_field, vectors_in_file
from hlq_ls_plugin.embeddings.tables import embed_table, flattened, prose_columns
from hlq_ls_plugin.errors import InputError

WILD_NUMBERS = [10**400, -(10**400), 1e308, np.nan, np.inf, "1e999", "-Infinity"]


def test_vectors_in_a_field_may_be_lists_or_their_text():
    values = [[1, 2], "[1, 2]", "[1. 2.]", "1,2", None, [1], ["x", 2], [1, None], {}, [[1], 2]]
    embedded = vectors_in_field(values, "v")
    assert embedded.vectors[:4].tolist() == [[1, 2]] * 4
    assert sorted(embedded.problems) == [4, 5, 6, 7, 8, 9]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wild", WILD_NUMBERS, ids=range(len(WILD_NUMBERS)))
def test_a_wild_number_sets_its_task_aside_and_harms_no_other(wild):
    vectors = vectors_in_field([[1, 2], [wild, 2], [3, 4]], "v")
    table = embed_table([{"size": 1}, {"size": wild}, {"size": 3}])
    assert vectors.vectors.tolist() == [[1, 2], [0, 0], [3, 4]]
    assert table.vectors.tolist() == [[-1], [0], [1]]
    assert list(vectors.problems) == list(table.problems) == [1]
    assert "vector holds NaN, an infinity or a number beyond" in vectors.problems[1]
    assert "'size' holds NaN, an infinity or a number beyond" in table.problems[1]


@pytest.mark.filterwarnings("error")
def test_a_table_holds_larger_numbers_than_a_vector():
    assert list(vectors_in_field([[1], [1e30], [1e39]], "v").problems) == [1, 2]
    table = embed_table([{"id": 2**63}, {"id": 2**64}])
    assert (table.vectors.tolist(), table.problems) == ([[-1], [1]], {})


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


def test_a_column_with_many_gaps_stays_numeric():
    embedded = embed_table([{"size": size} for size in (1, "NaN", 3, "n/a")])
    assert (embedded.vectors.ravel().tolist(), embedded.problems) == ([-1, 0, 1, 0], {})


def test_nested_tables_become_cells():
    assert flattened({"a": {"b": 1}, "c": [2, 3]}, "t") == {"t.a.b": 1, "t.c.0": 2, "t.c.1": 3}
    rows = [{"price": "1", "kind": "tea"}, {"price": 5, "kind": "jam"}]
    assert flattened(rows, "t") == {"t.price": 3, "t.price (range)": 4, "t.kind": "tea jam"}


def test_sentences_are_told_from_categories():
    rows = [
        {"note": f"It broke on day {i}", "zh": f"这个东西第{i}天就坏了", "plan": "a b c d", "n": i}
        for i in range(9)
    ]
    assert prose_columns(rows) == ["note", "zh"]
