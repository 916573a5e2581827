"""Finds the function at an offset in a 64-bit ELF library, and names it alike in every build."""

import contextlib
import re
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pycxxfilt
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section
from elftools.elf.segments import NoteSegment

DEBUG_FILES = Path("/usr/lib/debug/.build-id")  # where a distribution puts the symbols that it has stripped

# libtorch has half a million symbols, which pyelftools would take a minute to parse one by one.
_SYMBOL = np.dtype(
    [("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"), ("start", "u8"), ("size", "u8")]
)
_FUNCTION = 2  # in the low four bits of `info`
_USUAL_FRAME_INDEX = b"\x01\x1b\x03\x3b"  # version 1, with a table of 32-bit offsets from the section
_LONGEST_NAME = 2**16

_LAMBDA = re.compile(r"::(?:'lambda\d*'|\$_\d+)")  # as GCC and Clang name one
_INSTRUCTION_SET = re.compile(r"\b(?:at::native|at::vec)::(DEFAULT|AVX2|AVX512|VSX|ZVECTOR|SVE\d*)::")
_TOKEN = re.compile(r"\boperator(?:\(\)|->|<=>|<<=?|>>=?|[<>]=?)|[<>()]|\w+|.")
_ARGUMENTS = "\0"  # stands for a function's arguments, once they are dropped
_CALLED = re.compile(rf"((?:operator )?[^\s{_ARGUMENTS}]+){_ARGUMENTS}")
_HASHED_LIBRARY = re.compile(r"-[0-9a-f]{8,}$")
_INDUCTOR_LIBRARY = re.compile(r"c[a-z2-7]{51}")


class Function(NamedTuple):
    start: int | None  # which tells apart the functions that have no symbol
    symbol: str | None


class _Library(ELFFile):
    def _make_gnu_hash_section(self, section_header: Any, name: str) -> Any:
        """Left unparsed: no lookup needs it, and parsing libtorch's takes most of the time."""
        return Section(section_header, name, self)


class SymbolTable:
    def __init__(self, path: Path) -> None:
        with _Library.load_from_path(str(path)) as elf:
            loaded = elf.iter_segments("PT_LOAD")
            self._segments = [(each["p_offset"], each["p_filesz"], each["p_vaddr"]) for each in loaded]
            self._starts, self._path = _function_starts(elf), _debug_file(elf) or path
        with _Library.load_from_path(str(self._path)) as elf:
            table = elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")
            symbols = np.frombuffer(table.data() if table else b"", _SYMBOL)
            self._names_at = elf.get_section(table["sh_link"])["sh_offset"] if table else 0
        symbols = symbols[(symbols["info"] & 15 == _FUNCTION) & (symbols["size"] > 0)]
        self._symbols = symbols[np.argsort(symbols["start"], kind="stable")]
        self._symbol_starts = self._symbols["start"].astype(np.int64)

    def function_at(self, offset: int) -> Function:
        holding = (start + offset - at for at, size, start in self._segments if at <= offset < at + size)
        if (address := next(holding, None)) is None:
            return Function(None, None)
        if after := np.searchsorted(self._symbol_starts, address, "right"):
            name, _, _, _, start, size = self._symbols[after - 1].item()
            if address < start + size:
                return Function(start, self._name(name))
        after = np.searchsorted(self._starts, address, "right")
        return Function(int(self._starts[after - 1]) if after else None, None)

    def _name(self, offset: int) -> str:
        with self._path.open("rb") as file:
            file.seek(self._names_at + offset)
            return file.read(_LONGEST_NAME).partition(b"\0")[0].decode(errors="replace")


def table_of(path: Path) -> SymbolTable | None:
    """None if the file is gone, or is no library."""
    try:
        return _table_of(path, path.stat().st_ctime_ns)
    except (OSError, ELFError):
        return None


@lru_cache(maxsize=64)
def _table_of(path: Path, changed_ns: int) -> SymbolTable:
    return SymbolTable(path)


def _function_starts(elf: ELFFile) -> "np.ndarray":
    """From the index for unwinding the stack, which a stripped library still has."""
    index = elf.get_section_by_name(".eh_frame_hdr")
    if not index or not (data := index.data()).startswith(_USUAL_FRAME_INDEX):
        return np.array([], np.int64)
    return np.frombuffer(data, np.int32, offset=12)[::2].astype(np.int64) + int(index["sh_addr"])


def _debug_file(elf: ELFFile) -> Path | None:
    notes = (
        note for each in elf.iter_segments() if isinstance(each, NoteSegment) for note in each.iter_notes()
    )
    ids = (note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID")
    return next(filter(Path.is_file, (DEBUG_FILES / each[:2] / f"{each[2:]}.debug" for each in ids)), None)


@lru_cache(maxsize=4096)
def function_name(symbol: str) -> str:
    """Without types and arguments. A lambda, or a loop made for one, takes its function's name."""
    text = None
    with contextlib.suppress(ValueError):
        text = pycxxfilt.demangle(symbol)
    if not text:
        return re.split(r"[.@]", symbol)[0] or symbol  # a compiler's clone, or a version
    levels = [""]
    for token in _TOKEN.findall(_LAMBDA.split(text.replace("(anonymous namespace)::", ""))[0]):
        if token in ("<", "("):
            levels.append("")
        elif token in (">", ")") and len(levels) > 1:
            levels.pop()
            levels[-1] += _ARGUMENTS * (token == ")")
        else:
            levels[-1] += token
    name: str = (_CALLED.findall(levels[-1]) or [levels[-1].strip() or symbol])[-1].lstrip("*&")
    # torch compiles a kernel once for each instruction set.
    if found := _INSTRUCTION_SET.search(text):
        return f"{name.replace(f'::{found[1]}::', '::')} [{found[1]}]"
    return name


def library_name(path: str) -> str:
    """`libgomp` for `/usr/lib/libgomp-a34b3233.so.1`."""
    name = _HASHED_LIBRARY.sub("", PurePosixPath(path.removesuffix(" (deleted)")).name.partition(".")[0])
    if re.fullmatch(r"(lib)?python\d*", name):
        return "python"
    return "torch.compile" if _INDUCTOR_LIBRARY.fullmatch(name) else name
