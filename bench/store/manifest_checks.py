"""Checks a manifest on its way to the disk, and on its way back, since a person may have edited it."""

import re
from dataclasses import fields, is_dataclass, replace
from datetime import datetime
from typing import Any, Literal, get_args, get_origin

from bench.dates import in_utc
from bench.errors import BenchError
from bench.records import Case, Manifest
from bench.serialisation import Json, without_none
from bench.wording import printable

_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    str: ((str,), "text"),
    Literal: ((str,), "text"),  # a later release may add values
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    bool: ((bool,), "true or false"),
    dict: ((dict,), "an object"),
}
# These come from the command line or from files' names, whose bytes need not be text.
_NAMED = {Manifest: ("label", "series", "commit"), Case: ("suite", "name", "label", "rival")}
_UNDECODED = re.compile("[\ud800-\udfff]")


def refuse_bytes(record: Manifest | Case) -> None:
    for name, text in _undecoded(record).items():
        raise BenchError(f"the {name} {text!a} is not UTF-8 text")


def with_bytes_escaped(manifest: Manifest) -> Manifest:
    """For a run that was stored without `refuse_bytes`."""
    escaped: Json = {name: printable(text) for name, text in _undecoded(manifest).items()}
    return replace(manifest, **escaped)


def _undecoded(record: Manifest | Case) -> dict[str, str]:
    texts = {name: str(getattr(record, name)) for name in _NAMED[type(record)]}
    return {name: text for name, text in texts.items() if _UNDECODED.search(text)}


def check_manifest(manifest: Manifest) -> None:
    """Raises ValueError at the first field that has another type than its own, or a date that is none."""
    _check_type(manifest, Manifest, "")
    for name in ("time", "commit_date"):
        try:
            if (text := getattr(manifest, name)) or name == "time":
                in_utc(datetime.fromisoformat(text))
        except ValueError as error:
            raise ValueError(f"`{name}` is not a date: {error}") from None
    if manifest.shard and not 1 <= manifest.shard.index <= manifest.shard.count:
        raise ValueError("`shard.index` is not between 1 and `shard.count`")


def _check_type(value: Any, annotation: Any, name: str) -> None:
    kind = without_none(annotation)
    if value is None and kind is not annotation:
        return
    if is_dataclass(kind):
        for each in fields(kind):
            _check_type(getattr(value, each.name), each.type, f"{name}.{each.name}".lstrip("."))
    elif get_origin(kind) is tuple:
        for item in value:
            _check_type(item, get_args(kind)[0], name)
    elif (expected := _KINDS.get(get_origin(kind) or kind)) and type(value) not in expected[0]:
        raise ValueError(f"`{name}` must be {expected[1]}, not {value!r:.50}")
