"""What the pages' search box needs in order to find the cases that `-k` finds."""

import json
from collections.abc import Mapping

from bench.catalog.axes import PASSES
from bench.catalog.backends import BACKENDS
from bench.catalog.dtypes import FLOATING
from bench.catalog.modes import MODES
from bench.catalog.parsers import spellings_of
from bench.history.timeline import DEFAULT_AXES
from bench.serialisation import Json

_COLUMNS = "id", "suite", "name", "label", "op", "call", "rival", "tags", "fqns", *DEFAULT_AXES
_ALIASES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "backend": {name: backend.aliases for name, backend in BACKENDS.items()},
    "mode": {name: mode.aliases for name, mode in MODES.items()},
    "dtype": FLOATING,
    "pass": PASSES,
}
SPELLINGS = {axis: list(spellings_of(names).items()) for axis, names in _ALIASES.items()}


def searched_fields(row: Json) -> Json:
    """A row of the store's table as `Case.public` gives it, without the fields at their usual value."""
    limits = (limit.partition("=") for limit in (row["tolerance"] or "").split())
    fields = {
        **{name: row[name] for name in _COLUMNS},
        "params": json.loads(row["matrix"]) | json.loads(row["params"]),
        "cache": row["cold"] and "cold",
        "tolerance": {name: float(value) for name, _, value in limits},
    }
    counted = {} if row["count"] is None else {"count": row["count"]}
    return {name: value for name, value in fields.items() if value} | counted
