"""What every format of trace is read into: the distinct calls, each with those that it made."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bench.errors import UnreadableInput
from bench.serialisation import Json

MAX_CALLS = 200_000  # distinct ones, inner calls included: far more than a suite can hold, in about 200 MB
UNKNOWN = {"unknown": True}  # an argument that the trace does not record

Made = Counter[int]  # how often each call was made, by its place in `Trace.calls`


def tensor(shape: Any, dtype: str | None, strides: Any) -> Json:
    """The dtype or the strides are None if the trace does not record them."""
    for sizes in shape, strides or []:
        if not isinstance(sizes, list | tuple) or any(type(size) is not int or size < 0 for size in sizes):
            raise ValueError(f"{sizes!r:.60} are not the sizes of a tensor")
    is_known = strides is not None and len(strides) == len(shape)
    return {"shape": list(shape), "dtype": dtype, "strides": list(strides) if is_known else None}


@dataclass
class Trace:
    """Its size follows the number of distinct calls, however often each was made."""

    # Each has `name`, `args` and `kwargs`, and `overload` if that is known. No `args` means no shapes.
    # `has_numbers` says that the format keeps the number in `x * 0.5`.
    operators: list[Json] = field(default_factory=list)
    # Each has the place of its `operator`, its `inner` calls, and its `count` and `time_ns` in all.
    calls: list[Json] = field(default_factory=list)
    outermost: Made = field(default_factory=Counter)
    share_of: str = "calls"  # what `time_ns` measures, in words
    _places: dict[object, int] = field(default_factory=dict)

    def operator(self, called: Json) -> int:
        return self._place(self.operators, json.dumps(called), called)

    def call(self, operator: int, inner: Made, time_ns: int = 1, count: int = 1) -> int:
        key = operator, tuple(sorted(inner.items()))
        place = self._place(
            self.calls, key, {"operator": operator, "inner": key[1], "count": 0, "time_ns": 0}
        )
        self.calls[place]["count"] += count
        self.calls[place]["time_ns"] += time_ns * count
        return place

    def _place(self, among: list[Json], key: object, new: Json) -> int:
        if (place := self._places.setdefault(key, len(among))) == len(among):
            if place == MAX_CALLS:
                raise UnreadableInput(f"it has over {MAX_CALLS:,} distinct calls; profile fewer steps")
            among.append(new)
        return place
