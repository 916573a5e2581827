"""Reads a YAML file as plain values, and keeps the line of each for error messages.

It refuses or marks a value that YAML reads in one way, and that its writer may have meant in another.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import Reader, ReaderError

from bench.catalog.parsers import COMMA_HINT, AmbiguousNumber, AmbiguousText, key
from bench.errors import BenchError, UnreadableInput, explaining_os_errors
from bench.paths import read_content

MAX_BYTES = 2**20  # some 5,000 benchmarks written out in full; parsing them takes seconds
MAX_DEPTH = 32  # a tensor in a list in a matrix is 8 levels deep
MAX_VALUES = 500_000  # with aliases expanded: more than a file of MAX_BYTES can hold without aliases
CHARACTERS_PER_VALUE = 64  # long text counts as several values, since each alias of it is hashed again
MAX_INTEGER_DIGITS = 100  # characters: more than any torch integer has, and fewer than Python can print

_LIST_HINT = "; write one number as 1024 or 0.05, or several with a space after each comma and no leading 0"
_RETYPE = "delete it or type a plain space"
_TAG = "tag:yaml.org,2002:"
# The parser gives no line for these: an unknown YAML version, and an escape past the end of Unicode.
_ERROR_WITHOUT_LINE = re.compile(r"%YAML +(?!1\.[12]\s)\d|\\U(?!000|0010)")
# Characters that show as a space or as nothing, which YAML takes for letters. They come with pasted text.
_UNSEEN = (
    r"(?:[^\S \t\r\n]|[\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u2800\u3164\ufeff\uffa0])"
)
# In text without quotes, the places where one stands for a space that YAML would have acted on.
_UNSEEN_AS_SYNTAX = re.compile(rf"(?:^-?|[: ]){_UNSEEN}|{_UNSEEN}(?:$|[ #])")

_NUMBER = re.compile(r"[-+]?\d[\d.x×]*(?:[eE][-+]?\d+)? ?%?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)? ?%?")
# No list is written so: a number after a comma starts with 0, or a percentage follows a bare 0.
_SURELY_ONE_NUMBER = re.compile(r"\d, ?0\d\d(?!\d)|\d,0\d|^0, 0\d|^0,\d+ ?%")
_MEANT = {"yes": "true", "on": "true", "no": "false", "off": "false"}


class YamlMapping(dict[str, Any]):
    lines: dict[str, int]
    texts: dict[str, str]  # how each number or flag is written

    def as_text(self, name: str) -> Any:
        """The value of a key that takes text or a list of it, where 2.10 is not the number 2.1."""
        value = self.texts.get(name, self[name])
        if isinstance(value, YamlList):
            return [value.texts.get(index, item) for index, item in enumerate(value)]
        return value


class YamlList(list[Any]):
    lines: list[int]
    texts: dict[int, str]


class YamlDocument:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.max_depth = MAX_DEPTH
        self._built: dict[int, tuple[Any, int, int] | None] = {}
        self._lines: list[str] = []  # until the file has been read
        self._lines = re.split(r"\r\n?|\n", text := self._text())
        node = self._compose(text)
        if node is None:
            raise self._at(1, "the file is empty; a suite needs `benchmarks:`")
        self.root = self._build(node)[0]

    def error(self, path: Iterable[str | int], message: str) -> BenchError:
        """An error at the line of `path`. "expected ..." gets its key in front, as lines hold several."""
        path = tuple(path)
        if message.startswith("expected "):
            name = next((step for step in reversed(path) if isinstance(step, str)), "the suite")
            message = f"{name}: {message}"
        return self._at(self.line(path), message)

    def line(self, path: Iterable[str | int]) -> int:
        """Where the value at `path` is written, or else the nearest one above it."""
        value, line = self.root, 1
        for step in path:
            if isinstance(value, YamlMapping):
                name = step if step in value else next((k for k in value if key(k) == key(step)), None)
                if name is None:
                    break
                value, line = value[str(name)], value.lines[str(name)]
            elif isinstance(value, YamlList) and isinstance(step, int) and step < len(value):
                value, line = value[step], value.lines[step]
        return line

    def _at(self, line: int, message: str) -> BenchError:
        if found := self._unseen_in(line):
            message += f"; column {found.end()} has {_named(found[0])}: if it is not meant, {_RETYPE}"
        return BenchError(f"{self.path}:{line}: {message}")

    def _unseen_in(self, line: int) -> re.Match[str] | None:
        code = re.split(r"(?:^| )#", "".join(self._lines[line - 1 : line]))[0]
        return re.search(_UNSEEN, code)

    def _refuse_unseen(self, node: ScalarNode) -> None:
        """Between two words it is text like any other, and so it is in quotes and comments."""
        if not node.style and _UNSEEN_AS_SYNTAX.search(node.value):
            line = next(filter(self._unseen_in, range(_line(node), node.end_mark.line + 2)), _line(node))
            raise self._at(
                line, f"{node.value[:40]!r} would be read as one piece of text, which needs quotes"
            )

    def _text(self) -> str:
        try:
            with explaining_os_errors("read", self.path):
                content = read_content(self.path, MAX_BYTES)
            # YAML's own reader decodes, and refuses the characters that YAML does not allow.
            return str(Reader(content).buffer).removeprefix("\ufeff").removesuffix("\0")
        except UnreadableInput as error:
            raise self._at(1, f"{error}; split it, or use `matrix`") from None
        except ReaderError as error:
            decodes = error.encoding == "unicode"  # its position then counts characters, and not bytes
            at = content.find(chr(error.character).encode()) if decodes else error.position
            cause = f"{str(error).splitlines()[0]}; save the file as UTF-8 text"
            raise self._at(content.count(b"\n", 0, at) + 1, cause) from error

    def _compose(self, text: str) -> Node | None:
        try:
            with warnings.catch_warnings(action="ignore", category=ReusedAnchorWarning):
                node: Node | None = self._yaml.compose(text)
        except MaxDepthExceededError as error:
            raise self._too_deep(error.problem_mark.line + 1) from error
        except MarkedYAMLError as error:
            cause = ", ".join(str(part) for part in (error.context, error.problem) if part)
            if error.context_mark and error.context_mark.line != error.problem_mark.line:
                cause += f" (what was being read starts on line {error.context_mark.line + 1})"
            # It may be on an earlier line than the one at which the parser gives up.
            for line in range(1, error.problem_mark.line + 1):
                if (unseen := self._unseen_in(line)) and not self._unseen_in(error.problem_mark.line + 1):
                    cause += f"; line {line} has {_named(unseen[0])}: if it is not meant, {_RETYPE}"
                    break
            hint = "; indent with spaces, not tabs" if "'\\t'" in cause else ""
            raise self._at(error.problem_mark.line + 1, f"not valid YAML: {cause}{hint}") from error
        except (AssertionError, ValueError, OverflowError) as error:
            found = _ERROR_WITHOUT_LINE.search(text)
            line = text.count("\n", 0, found.start() if found else 0) + 1
            raise self._at(line, "not valid YAML: an unknown version or character code") from error
        return node

    def _too_deep(self, line: int) -> BenchError:
        return self._at(line, f"values are nested deeper than the limit of {MAX_DEPTH}")

    def _build(self, node: Node) -> tuple[Any, int, int]:
        """A node's value, how many values it expands to, and its depth. Aliases share one value."""
        if id(node) in self._built:
            if (built := self._built[id(node)]) is None:
                raise self._at(_line(node), "this value contains itself, through an alias")
            return built
        if isinstance(node, ScalarNode):
            return _marked(node, self._scalar(node)), 1 + len(node.value) // CHARACTERS_PER_VALUE, 0
        self._built[id(node)] = None
        is_mapping = isinstance(node, MappingNode)
        self._refuse_split_number(node)
        children = [self._build(item[1] if is_mapping else item) for item in node.value]
        size = 1 + sum(child[1] for child in children)
        if is_mapping:
            size += sum(len(name.value) // CHARACTERS_PER_VALUE for name, _ in node.value)
        depth = 1 + max((child[2] for child in children), default=0)
        if size > MAX_VALUES:
            raise self._at(_line(node), f"aliases expand to more than the limit of {MAX_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise self._too_deep(_line(node))
        value: YamlMapping | YamlList
        if is_mapping:
            value = self._mapping(node.value, [child[0] for child in children])
        else:
            value = YamlList(child[0] for child in children)
            value.lines = [_line(item) for item in node.value]
            value.texts = {
                at: item.value for at, item in enumerate(node.value) if isinstance(value[at], int | float)
            }
        self._built[id(node)] = value, size, depth
        return value, size, depth

    def _refuse_split_number(self, node: Any) -> None:
        if not node.flow_style:
            return
        if isinstance(node, MappingNode):
            found, hint = _split_in_mapping(node.value), COMMA_HINT
        else:
            found, hint = _split_in_list(node.value), _LIST_HINT
        if found:
            raise self._at(_line(found[0]), f"the comma in {found[1]} separates two values{hint}")

    def _mapping(self, pairs: list[tuple[Node, Node]], values: list[Any]) -> YamlMapping:
        mapping = YamlMapping()
        mapping.lines, mapping.texts = {}, {}
        merged = []
        for (name, written), value in zip(pairs, values, strict=True):
            if not isinstance(name, ScalarNode):
                raise self._at(_line(name), "a key must be a word, not a list or a mapping")
            if name.tag == f"{_TAG}merge":
                merged += [(name, each) for each in (value if isinstance(value, YamlList) else [value])]
            elif name.value in mapping:
                first = f"it is first on line {mapping.lines[name.value]}"
                raise self._at(_line(name), f"the key {name.value!r} is repeated; {first}")
            else:
                mapping[self._string(name)], mapping.lines[name.value] = value, _line(name)
                if isinstance(value, int | float):
                    mapping.texts[name.value] = written.value
        for name, other in merged:
            if not isinstance(other, YamlMapping):
                raise self._at(_line(name), "`<<` merges mappings only")
            for missing in [each for each in other if each not in mapping]:
                mapping[missing], mapping.lines[missing] = other[missing], other.lines[missing]
                if missing in other.texts:
                    mapping.texts[missing] = other.texts[missing]
        return mapping

    def _scalar(self, node: ScalarNode) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if kind in ("str", "timestamp", "value", "merge"):
            return self._string(node)
        if kind == "int" and len(node.value) > MAX_INTEGER_DIGITS:
            raise self._at(_line(node), f"an integer has at most {MAX_INTEGER_DIGITS} digits")
        if kind == "int" and re.fullmatch(r"0x\d+", node.value):
            shape, number = f"[0, {node.value[2:]}]", int(node.value, 16)
            raise self._at(_line(node), f"{node.value} is a shape or hexadecimal; write {shape} or {number}")
        try:
            if kind in ("int", "float", "bool", "null"):
                return getattr(self._yaml.constructor, f"construct_yaml_{kind}")(node)
        except (ValueError, LookupError) as error:
            raise self._at(_line(node), f"cannot read {node.value[:40]!r} as {kind}") from error
        raise self._at(_line(node), f"the tag {kind} has no meaning in a suite")

    def _string(self, node: ScalarNode) -> str:
        """A scalar's text. Escapes can spell NUL and surrogates, which paths and UTF-8 output cannot hold."""
        if found := re.search("[\0\ud800-\udfff]", node.value):
            raise self._at(_line(node), f"the character {found[0]!a} cannot be used in a suite")
        self._refuse_unseen(node)
        return str(node.value)


class TypedText(YamlDocument):
    """YAML that comes from the command line. Its paths start at the current folder, and it has no lines."""

    def __init__(self, text: str, folder: Path | None = None) -> None:
        self._typed = text
        super().__init__((folder or Path.cwd()) / "typed.yaml")

    def _text(self) -> str:
        if found := Reader.NON_PRINTABLE.search(self._typed):
            raise BenchError(f"the character {found[0]!a} cannot be used in a suite")
        return self._typed

    def _at(self, line: int, message: str) -> BenchError:
        return BenchError(message)


def _named(character: str) -> str:
    name = unicodedata.name(character, "control character").lower()
    return f"an invisible character (U+{ord(character):04X}, {name})"


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _marked(node: ScalarNode, value: object) -> object:
    """The value, of a type that makes a parser refuse it where the other meaning would be lost."""
    if node.style:
        return value
    if isinstance(value, float) and re.fullmatch(r"[1-9]\d{0,2}\.000", node.value):
        return AmbiguousNumber(value)
    if isinstance(value, str) and (meant := other_meaning(value)):
        text = AmbiguousText(value)
        text.meant = meant
        return text
    return value


def other_meaning(text: str) -> str | None:
    """What to write in place of text without quotes that is probably not meant as text."""
    if _THOUSANDS.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text):
        return "a number with no comma"
    return "null" if text == "None" else _MEANT.get(text.lower())


def _split_in_list(items: Sequence[Node]) -> tuple[Node, str] | None:
    """A number that commas have split into several items of `[ ]`, such as 1,024 or 0,05, and its text."""
    runs = [list(items[:1])]  # of numbers with nothing but a comma between them
    spaced = False
    for before, item in pairwise(items):
        if _is_number(before) and _is_number(item):
            if _gap(before, item) == len(","):
                runs[-1].append(item)
                continue
            if _SURELY_ONE_NUMBER.search(text := f"{before.value}, {item.value}"):
                return before, text
        spaced = spaced or _gap(before, item) > len(",")
        runs.append([item])
    for run in (run for run in runs if len(run) > 1):
        text = ",".join(item.value for item in run)
        # Where the other commas have a space after them, these are probably part of a number.
        probably = spaced and (_THOUSANDS.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text))
        if probably or _SURELY_ONE_NUMBER.search(text):
            return run[0], text
    return None


def _split_in_mapping(pairs: Sequence[tuple[Node, Node]]) -> tuple[Node, str] | None:
    """The same inside `{ }`, where what follows the comma becomes a key with no value."""
    for (_, before), (name, value) in pairwise(pairs):
        if _is_number(before) and _is_number(name) and value.value == "":
            return before, f"{before.value},{name.value}"
    return None


def _is_number(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and bool(_NUMBER.fullmatch(node.value))


def _gap(before: Node, after: Node) -> int:
    """In characters; 0 across a line break."""
    same_line = before.end_mark.line == after.start_mark.line
    return int(after.start_mark.column - before.end_mark.column) if same_line else 0
