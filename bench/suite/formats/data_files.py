"""Reads Matrix Market, DLMC and NumPy data files. Only the controller does, as the worker has no NumPy."""

import hashlib
import io
import re
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

from bench import wording
from bench.catalog.parsers import MAX_INTEGER, Invalid
from bench.catalog.tensor_specs import DataFileInfo
from bench.errors import UnreadableInput
from bench.paths import decoded, read_content

MAX_BYTES = 2**31  # as text, some 70 million entries: more than a float64 reference can check in minutes

# SciPy stops reading a number at the first unexpected character and skips extra ones: `1,5` would become 1.
_NUMBER = rb"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_INTEGER = rb"[-+]?\d++"
_BLANK_LINE = re.compile(rb"\n[^\S\n]*+(?=\n)")
_HEADER = re.compile(rb"(?:\s*+%[^\n]*+\n)++\s*+[^\n]*+\n")

_NOT_AN_INDEX = re.compile(r"[^\d\s,]|\d{19}", re.ASCII)  # 18 digits fit an int64


@dataclass(frozen=True)
class FileTensor:
    """A file's tensor. If it is sparse, `indices` has a row for each dimension, and is coalesced."""

    shape: list[int]
    digest: str
    values: NDArray[np.float64]
    indices: NDArray[np.int64] | None = None

    def describe(self) -> DataFileInfo:
        return DataFileInfo(self.shape, self.digest, None if self.indices is None else len(self.values))

    def write_raw(self, folder: Path) -> None:
        """Writes the arrays as raw bytes, which the worker can read without NumPy."""
        (folder / f"{self.digest}.values").write_bytes(self.values.tobytes())
        if self.indices is not None:
            (folder / f"{self.digest}.indices").write_bytes(self.indices.tobytes())


def read_data(path: Path) -> FileTensor:
    kind = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if kind not in _READERS:
        raise Invalid(f"{path.name}: a data file must be Matrix Market (.mtx), DLMC (.smtx) or NumPy (.npy)")
    try:
        data = _READERS[kind](read_content(path, MAX_BYTES))
    except (OSError, EOFError, ValueError, OverflowError, UnreadableInput) as error:
        raise Invalid(f"cannot read {path.name}: {error}") from error
    if not np.isfinite(data.values).all():
        raise Invalid(f"{path.name} holds NaN or Inf, so a product with it cannot be checked")
    return data


def _digest(content: bytes) -> str:
    """A hash of the file, not of its numbers, so that two files of one matrix give different ids."""
    return hashlib.sha256(content).hexdigest()[:16]


def _array(raw: bytes) -> FileTensor:
    try:
        array = np.lib.format.read_array(io.BytesIO(raw), allow_pickle=False)
    except (TokenError, SyntaxError, TypeError, MemoryError) as error:
        raise ValueError("its header is damaged, or describes more than memory holds") from error
    if array.dtype.kind not in "fiub":
        raise ValueError("it must hold one array of real numbers")
    return FileTensor(list(array.shape), _digest(raw), array.astype(np.float64).ravel())


def _normalised(raw: bytes) -> bytes:
    """With plain line endings, since a checkout on Windows must give the same ids."""
    return decoded(raw).rstrip().encode() + b"\n"


def _matrix_market(raw: bytes) -> FileTensor:
    text = _normalised(raw)
    rows, columns, listed, form, field, symmetry = scipy.io.mminfo(io.BytesIO(text))
    shape = f"{rows:,}x{columns:,}"
    if field == "complex":
        raise ValueError("it is a complex matrix, and bench measures real dtypes only")
    if symmetry != "general" and rows != columns:
        raise ValueError(f"it says that it is {symmetry}, but {shape} is not square")
    if form == "array" and symmetry != "general":
        listed = rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    if listed > len(text) or rows * columns > MAX_INTEGER:
        raise ValueError(f"its size line, for {listed:,} entries of {shape}, does not fit the file")
    if not rows * columns:
        raise ValueError(f"its matrix, of {shape}, is empty")
    if (found := _count_entries(text, form, field)) != listed:
        raise ValueError(f"its size line calls for {listed:,} entries, and it lists {found:,}")
    matrix = scipy.io.mmread(io.BytesIO(text))
    if isinstance(matrix, np.ndarray):
        return FileTensor([rows, columns], _digest(text), matrix.astype(np.float64).ravel())
    entries = scipy.sparse.coo_array(matrix, dtype=np.float64)
    mirrored = entries.nnz
    entries.sum_duplicates()
    if symmetry != "general" and entries.nnz < mirrored:
        raise ValueError(f"it says that it is {symmetry}, but lists an entry twice, or in both triangles")
    indices = np.stack([entries.row, entries.col]).astype(np.int64)
    return FileTensor([rows, columns], _digest(text), entries.data, indices)


def _count_entries(text: bytes, form: str, field: str) -> int:
    """Counts the entries, and raises ValueError at the first line that is not one."""
    value = {"pattern": [], "integer": [_INTEGER]}.get(field, [_NUMBER])
    parts = [_INTEGER, _INTEGER, *value] if form == "coordinate" else value
    entries = re.compile(rb"(?:\s*+" + rb"[ \t]++".join(parts) + rb"[ \t]*+\n)*+")
    header = _HEADER.match(text)
    first = header.end() if header else 0
    good = entries.match(text, first)
    if good and (rest := text[good.end() :]).strip():
        start = good.end() + len(rest) - len(rest.lstrip())
        line = text.count(b"\n", 0, start) + 1
        found = rest.lstrip().partition(b"\n")[0].decode()[:60].rstrip()
        raise ValueError(
            f"line {line} is {found!r}; an entry of this {field} matrix is "
            f"{wording.count(len(parts), 'plain number')}, with spaces between and a point for decimals"
        )
    return text.count(b"\n", first) - len(_BLANK_LINE.findall(text, first - 1))


def _dlmc(raw: bytes) -> FileTensor:
    """A matrix of the Deep Learning Matrix Collection: the places of its entries, in CSR form."""
    text = _normalised(raw)
    lines = [(number, line) for number, line in enumerate(text.decode().split("\n"), 1) if line.strip()]
    if len(lines) > 3:
        raise ValueError(f"line {lines[3][0]} is a fourth; a .smtx file has sizes, row offsets and columns")
    while len(lines) < 3:  # an empty matrix has no columns to list
        lines.append((lines[-1][0] + 1 if lines else 1, ""))
    first, second, third = (number for number, _ in lines)
    sizes, offsets, listed = (_numbers(*each) for each in lines)
    if len(sizes) != 3:
        raise ValueError(f"line {first} must give the rows, columns and entries, as in 512, 512, 2621")
    rows, columns, entries = sizes.tolist()
    if not 0 < rows * columns <= MAX_INTEGER:
        raise ValueError(f"line {first}: a matrix cannot have the shape {rows:,}x{columns:,}")
    if len(offsets) != rows + 1:
        raise ValueError(
            f"line {second} has {len(offsets):,} row offsets, and {rows:,} rows need {rows + 1:,}"
        )
    if offsets[0] != 0 or offsets[-1] != entries or (np.diff(offsets) < 0).any():
        raise ValueError(
            f"line {second}: the row offsets must rise from 0 to {entries:,}, the number of entries"
        )
    if len(listed) != entries:
        raise ValueError(f"line {third} has {len(listed):,} columns, and line {first} calls for {entries:,}")
    if entries and listed.max() >= columns:
        raise ValueError(
            f"line {third} has the column {listed.max():,}; they count from 0 to {columns - 1:,}"
        )
    positions = np.sort(np.repeat(np.arange(rows), np.diff(offsets)) * columns + listed)
    if len(twice := positions[:-1][np.diff(positions) == 0]):
        raise ValueError(
            f"line {third} has the column {twice[0] % columns:,} twice in row {twice[0] // columns:,}"
        )
    return FileTensor(
        [rows, columns], _digest(text), np.ones(entries), np.stack(np.divmod(positions, columns))
    )


def _numbers(number: int, line: str) -> NDArray[np.int64]:
    if found := _NOT_AN_INDEX.search(line):
        near = line[max(found.start() - 10, 0) : found.end() + 10].strip()
        raise ValueError(f"line {number} has {near!r}, where it needs whole numbers from 0")
    plain = line.replace(",", " ").strip()
    return np.fromstring(plain, np.int64, sep=" ") if plain else np.zeros(0, np.int64)


_READERS = {"mtx": _matrix_market, "mm": _matrix_market, "smtx": _dlmc, "npy": _array}
