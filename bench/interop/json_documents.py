"""Parses a file's JSON, which may be several values in a row or a data.js, and validates it by a model."""

import json
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from typing import Annotated, Any, TypeVar, cast

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from bench.errors import UnreadableInput, reraising
from bench.interop.imported_results import InputFile
from bench.serialisation import Json

_COMMENTS = r"(?:\s*+(?://[^\n]*+|#[^\n]*+|/\*(?s:.*?)\*/))*+\s*+"
_SCRIPT = re.compile(rf"{_COMMENTS}window\.BENCHMARK_DATA\s*=")
# A title such as `[Nightly] results` starts a table, and not a list.
_JSON = re.compile(rf'{_COMMENTS}(?:\{{|\[{_COMMENTS}[\[\]{{"])')
_SPACE, _SPACE_IN_SCRIPT = re.compile(r"\s*"), re.compile(r"[\s;]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

Validated = TypeVar("Validated")
# JSON has no NaN, so most writers give null for a measurement that failed.
MeasuredValue = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]


_adapter = cache(TypeAdapter[Any])


def is_json(start: str) -> bool:
    return bool(_JSON.match(start) or _SCRIPT.match(start))


def documents(text: str, file: InputFile) -> Iterator[Any]:
    def as_dict(pairs: list[tuple[str, Any]]) -> Json:
        if len(found := dict(pairs)) < len(pairs):
            for key, times in Counter(key for key, _ in pairs).items():
                if times > 1:
                    file.skip(f"the key {key!r}", "repeated in one object, where only its last value is read")
        return found

    script, decoder = _SCRIPT.match(text), json.JSONDecoder(object_pairs_hook=as_dict)
    at, between = (script.end(), _SPACE_IN_SCRIPT) if script else (0, _SPACE)
    try:
        while (space := between.match(text, at)) and space.end() < len(text):
            document, at = decoder.raw_decode(text, space.end())
            if _SURROGATE.search(text, space.end(), at):
                json.dumps(document, ensure_ascii=False).encode()
            yield document
    except json.JSONDecodeError as error:
        comment = text.startswith(("//", "/*", "#"), error.pos)
        cause = "JSON has no comments; remove this one" if comment else error.msg
        raise UnreadableInput(f"line {error.lineno}: it is not valid JSON ({cause})") from None
    except UnicodeEncodeError:
        raise UnreadableInput("it holds a \\u escape that is half of a character") from None
    except (RecursionError, ValueError):
        raise UnreadableInput("it is nested too deeply, or holds a number that is too long") from None


def any_has(entries: list[Any], *keys: str) -> bool:
    """Whether one of the entries is an object with all of these keys."""
    return any(isinstance(entry, dict) and all(key in entry for key in keys) for entry in entries)


def benchmarks_in(document: Any) -> list[Any]:
    """The list that many tools have at the top of their files; empty if there is none."""
    found = document.get("benchmarks") if isinstance(document, dict) else None
    return found if isinstance(found, list) else []


def at_place(place: str) -> AbstractContextManager[None]:
    return reraising(UnreadableInput, UnreadableInput, f"in {place}: ")


def validated(model: type[Validated], document: Any) -> Validated:
    try:
        return cast(Validated, _adapter(cast(Hashable, model)).validate_python(document))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise UnreadableInput(f"at {place.removeprefix('.') or 'the top'}: {first['msg'].lower()}") from None
