import gzip

import numpy as np
import pytest

from bench.catalog.parsers import Invalid
from bench.suite.formats.data_files import read_data

TINY = "2, 3, 3\n0 2 3\n0 2 1\n"


@pytest.fixture
def read(tmp_path):
    def run(text, name="a.smtx"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return read_data(tmp_path / name)

    return run


def dense(data):
    matrix = np.zeros(data.shape)
    matrix[tuple(data.indices)] = data.values
    return matrix.tolist()


def test_a_matrix_has_ones_at_its_entries_however_it_was_saved(read):
    windows = read("\ufeff" + TINY.replace("\n", "\r\n"), "a.smtx.gz")
    typed = read("\n2,3,3\n\n0\t2  3 \n2 0 1")
    assert dense(read(TINY)) == dense(windows) == dense(typed) == [[1, 0, 1], [0, 1, 0]]
    assert windows.digest == read(TINY).digest


def test_every_entry_is_read_in_any_order_within_its_row(read):
    draw = np.random.default_rng(0)
    for _ in range(50):
        matrix = draw.random(draw.integers(1, 7, 2)) < draw.choice([0, 0.3, 1])
        columns = [column for row in matrix for column in draw.permutation(np.flatnonzero(row))]
        lines = [*matrix.shape, len(columns)], [0, *np.cumsum(matrix.sum(1))], columns
        data = read("\n".join(" ".join(map(str, line)) for line in lines))
        assert data.indices.tolist() == np.argwhere(matrix).T.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1 must give the rows"),
        ("0, 3, 0\n0", "line 1: .* shape 0x3"),
        ("2, 3, 3\n0 3\n0 2 1", "line 2 has 2 row offsets"),
        ("2, 3, 3\n0 4 3\n0 2 1", "line 2: the row offsets must rise"),
        ("2, 3, 3\n0 2 3\n0 2", "line 3 has 2 columns"),
        ("2, 3, 3\n0 2 3\n0 3 1", "line 3 has the column 3;"),
        ("2, 3, 3\n0 2 3\n2 2 1", "column 2 twice in row 0"),
        ("2, 3, 3\n0 2 3\n0 -2 1.5", "line 3 has '0 -2 1.5'"),
        (TINY + "5 6 7", "line 4 is a fourth"),
    ],
)
def test_a_bad_matrix_gives_its_line(read, text, message):
    with pytest.raises(Invalid, match=message):
        read(text)
