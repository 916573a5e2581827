"""Reads a YAML file as plain values, and keeps the line of each for error messages."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from bench import wording
from bench.catalog.parsers import COMMA_HINT, key
from bench.errors import BenchError, explaining_os_errors
from bench.suite import ambiguous_values

MAX_BYTES = 2**20  # some 5,000 benchmarks written out in full; parsing them takes seconds
MAX_DEPTH = 32  # a tensor in a list in a matrix is 8 levels deep
MAX_VALUES = 500_000  # with aliases expanded: more than a file of MAX_BYTES can hold without aliases
CHARACTERS_PER_VALUE = 64  # long text counts as several values, since each alias of it is hashed again
MAX_INTEGER_DIGITS = 100  # characters: more than any torch integer has, and fewer than Python can print

_LIST_HINT = "; write one number as 1024 or 0.05, or several with a space after each comma and no leading 0"
_RETYPE = "delete it or type a plain space"
_TAG = "tag:yaml.org,2002:"
# The parser gives no line for these: an unknown YAML version, and an escape past the end of Unicode.
_ERROR_WITHOUT_LINE = re.compile(rb"%YAML +(?!1\.[12]\s)\d|\\U(?!000|0010)")
# Characters that show as a space or as nothing, which YAML takes for letters. They come with pasted text.
_UNSEEN = (
    r"(?:[^\S \t\r\n]|[\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u2800\u3164\ufeff\uffa0])"
)
# In text without quotes, the places where one stands for a space that YAML would have acted on.
_UNSEEN_AS_SYNTAX = re.compile(rf"(?:^-?|[: ]){_UNSEEN}|{_UNSEEN}(?:$|[ #])")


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
        text = self._text()
        self._lines = re.split(r"\r\n?|\n", text.decode("utf-8-sig", "replace"))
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

    def _text(self) -> bytes:
        with explaining_os_errors("read", self.path), self.path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            limit = wording.memory(MAX_BYTES)
            raise self._at(1, f"the file is larger than the limit of {limit}; split it, or use `matrix`")
        return text

    def _compose(self, text: bytes) -> Node | None:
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
        except ReaderError as error:
            # The position counts bytes if they could not be decoded, and characters if they could.
            read = text.decode("utf-8" if error.encoding == "unicode" else "latin-1", errors="replace")
            line = read.count("\n", 0, error.position) + 1
            raise self._at(line, f"{str(error).splitlines()[0]}; save the file as UTF-8 text") from error
        except (AssertionError, ValueError, OverflowError) as error:
            found = _ERROR_WITHOUT_LINE.search(text)
            line = text.count(b"\n", 0, found.start() if found else 0) + 1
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
            return (
                ambiguous_values.marked(node, self._scalar(node)),
                1 + len(node.value) // CHARACTERS_PER_VALUE,
                0,
            )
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
            found, hint = ambiguous_values.split_in_mapping(node.value), COMMA_HINT
        else:
            found, hint = ambiguous_values.split_in_list(node.value), _LIST_HINT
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

    def __init__(self, text: str) -> None:
        self._typed = text
        super().__init__(Path.cwd() / "typed.yaml")

    def _text(self) -> bytes:
        return self._typed.encode(errors="surrogateescape")

    def _at(self, line: int, message: str) -> BenchError:
        return BenchError(message)


def _named(character: str) -> str:
    name = unicodedata.name(character, "control character").lower()
    return f"an invisible character (U+{ord(character):04X}, {name})"


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1
