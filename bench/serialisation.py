"""Converts frozen dataclasses to and from JSON values: for the store, `--json` and the worker's pipe."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

Json = dict[str, Any]
Record = TypeVar("Record")

# Metadata of a field that holds a record whose fields are written among its owner's, and not nested.
INLINE = {"inline": True}
_PLAIN = frozenset({str, int, float, bool, dict, list, type(None)})  # types that are JSON as they are
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: Any, length: int = 16) -> str:
    """A hash of a JSON value that depends on its content alone."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    content = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            content.update(block)
    return content.hexdigest()[:16]


def to_json(record: Any) -> Json:
    """A field is written under its name, or under the `key` in its metadata."""
    document: Json = {}
    for name, key in _field_keys(type(record)):  # type: ignore[arg-type]
        if type(value := getattr(record, name)) not in _PLAIN:
            value = _encode(value)
        if key is None:
            document.update(value or ())
        else:
            document[key] = value
    return document


def from_json(kind: type[Record], data: Mapping[str, Any], **values: Any) -> Record:
    """The inverse of `to_json`. Unknown keys are ignored, and a missing or null field takes its default.

    `values` are fields that `data` does not hold.
    """
    if not isinstance(data, Mapping):
        raise TypeError(f"a {kind.__name__} is a JSON object, not {data!r:.50}")
    for name, key, inline, decode in _field_readers(kind):  # type: ignore[arg-type]
        if inline:
            if key is None or data.get(key) not in (None, []):
                values[name] = decode(data)
        elif data.get(key) is not None:
            values[name] = decode(data[key])
    return kind(**values)


def nested(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """A JSON value and every value inside it, each with the keys and indices that lead to it."""
    yield path, value
    if isinstance(value, Mapping | list):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from nested(item, (*path, step))


def without_none(annotation: Any) -> Any:
    """`X` for `X | None`."""
    return get_args(annotation)[0] if get_origin(annotation) in (Union, UnionType) else annotation


def _encode(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value if not value or isinstance(value[0], (str, int, float)) else map(_encode, value))
    return to_json(value) if is_dataclass(value) else value


@cache
def _field_keys(kind: Any) -> list[tuple[str, str | None]]:
    """Each field's name and key. An inline field has no key."""
    return [(f.name, None if f.metadata == INLINE else f.metadata.get("key", f.name)) for f in fields(kind)]


@cache
def _field_readers(kind: Any) -> list[tuple[str, Any, bool, Callable[[Any], Any]]]:
    """Each field's name, key, whether it is inline, and decoder.

    An optional inline record is there if its first field is, so it has that field's key.
    """
    readers = []
    for each in fields(kind):
        inline, held = each.metadata == INLINE, without_none(each.type)
        keyed = fields(held)[0] if inline else each
        key = None if inline and held is each.type else keyed.metadata.get("key", keyed.name)
        readers.append((each.name, key, inline, _decoder(held)))
    return readers


def _decoder(annotation: Any) -> Callable[[Any], Any]:
    if get_origin(annotation) is tuple:
        item = get_args(annotation)[0]
        if get_origin(item) is tuple or is_dataclass(item):
            decode = _decoder(item)
            return lambda items: tuple(map(decode, items))
        return tuple
    read: Callable[[Any], Any] = partial(from_json, annotation)
    return read if is_dataclass(annotation) else lambda value: value
