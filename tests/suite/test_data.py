import gzip

import numpy as np
import pytest

from bench.catalog.parsers import Invalid
from bench.suite.formats.data_files import read_data

BANNER = "%%MatrixMarket matrix "
GENERAL = f"{BANNER}coordinate real general\n2 3 2\n1 3 .5\n2 1 -2.8E2\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="m.mtx"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_data(tmp_path / name)

    return read


def dense(data):
    if data.indices is None:
        return data.values.reshape(data.shape).tolist()
    full = np.zeros(data.shape)
    full[tuple(data.indices)] = data.values
    return full.tolist()


@pytest.mark.parametrize(
    ("text", "matrix"),
    [
        (GENERAL.removeprefix(BANNER), [[0, 0, 0.5], [-280, 0, 0]]),
        ("coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4", [[3, 4], [4, 0]]),
        ("coordinate real skew-symmetric\n2 2 1\n2 1 4", [[0, -4], [4, 0]]),
        ("coordinate pattern general\n2 2 1\n1 2", [[0, 1], [0, 0]]),
        ("coordinate real general\n1 2 0", [[0, 0]]),
        ("array real general\n2 2\n1\n2\n3\n4", [[1, 3], [2, 4]]),
        ("array real symmetric\n2 2\n1\n2\n3", [[1, 2], [2, 3]]),
    ],
)
def test_each_form_of_matrix_market_gives_the_full_matrix(read, text, matrix):
    assert dense(read(BANNER + text)) == matrix


def test_a_triangle_may_take_fewer_bytes_than_its_matrix_has_elements(read):
    assert read(f"{BANNER}array integer skew-symmetric\n100 100\n" + "1\n" * 4950).shape == [100, 100]


def test_explicit_zeros_are_stored(read):
    assert read(GENERAL.replace(".5", "0")).describe().entries == 2


def test_the_digest_ignores_line_ends_and_compression_but_no_number(read):
    respelt = f"\ufeff{BANNER}Coordinate REAL general\n% café\n\n2 3 2\n\n 2  1\t-280 \n \n1 3 0.50\n\n"
    digest = read(GENERAL).digest
    assert read(respelt).values.tolist() == read(GENERAL).values.tolist()
    assert read("\ufeff" + GENERAL.replace("\n", "\r\n")).digest == digest
    assert read(gzip.compress(GENERAL.encode()), "m.MTX.gz").digest == digest
    assert read(GENERAL.replace("1 3", "1 2")).digest != digest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "coordinate real general\n2 2 1\n\n1 1 1,5",
            "line 4 is '1 1 1,5'; an entry of this real matrix is 3 plain numbers, "
            "with spaces between and a point for decimals",
        ),
        ("coordinate real general\n2 2 2\n1 1 1", "its size line calls for 2 entries, and it lists 1"),
        ("array real symmetric\n2 2\n1\n2", "its size line calls for 3 entries, and it lists 2"),
        ("array real symmetric\n2 3\n1\n2", "it says that it is symmetric, but 2x3 is not square"),
        ("array real general\n0 0", "its matrix, of 0x0, is empty"),
        (
            "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1",
            "it says that it is symmetric, but lists an entry twice, or in both triangles",
        ),
        (
            "coordinate complex general\n1 1 1\n1 1 1 1",
            "it is a complex matrix, and bench measures real dtypes only",
        ),
        (
            "coordinate real general\n2 2 9000000000\n1 1 1",
            "its size line, for 9,000,000,000 entries of 2x2, does not fit the file",
        ),
    ],
)
def test_a_wrong_matrix_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(Invalid) as caught:
        read(BANNER + text)
    assert str(caught.value) == f"cannot read m.mtx: {cause}"


def test_an_index_counted_from_zero_is_refused_with_its_line(read):
    with pytest.raises(Invalid, match="Line 3"):
        read(GENERAL.replace("1 3", "0 2"))


def test_a_numpy_array_is_read_in_row_order(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray([[1, 2], [3, 4]]))
    assert dense(read_data(tmp_path / "a.npy")) == [[1, 2], [3, 4]]


@pytest.mark.parametrize("array", [np.array([np.nan]), np.array([1j]), np.array([None])])
def test_an_array_of_anything_but_finite_real_numbers_is_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(Invalid, match=r"a\.npy"):
        read_data(tmp_path / "a.npy")


def test_a_damaged_array_is_refused(tmp_path, read):
    np.save(tmp_path / "a.npy", np.ones(2))
    whole = (tmp_path / "a.npy").read_bytes()
    for damaged in (whole.replace(b"}", b" "), *(whole[:end] for end in range(0, len(whole), 7))):
        with pytest.raises(Invalid, match=r"cannot read a\.npy"):
            read(damaged, "a.npy")
