"""The words and rows of a profile, which the terminal and the page share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bench import wording
from bench.records import CallFacts, PlaceTime, Profile

MAX_ROWS = 8
LEAST_SHARE = 0.01  # of the longer call: a place with less on both sides joins the rest
REST = "the rest"

_FACTS: dict[str, Callable[[CallFacts], str | None]] = {
    "share in Python": lambda call: f"{call.python_share:.0%}",
    "share in dispatch": lambda call: None if call.dispatch_share is None else f"{call.dispatch_share:.0%}",
    "operator calls": lambda call: f"{call.operators:,}",
    "copies": lambda call: f"{call.copies:,}",
    "allocations": lambda call: _count_and(call.allocations, wording.memory(call.allocated_bytes)),
    "allocator": lambda call: call.allocator,
    "page faults": lambda call: None if call.page_faults is None else f"{call.page_faults:,.0f}",
    "oneDNN": lambda call: ", ".join(call.onednn) or "none",
    "oneDNN reorders": lambda call: _count_and(call.reorders, wording.duration(call.reorder_ns)),
}
_UNREMARKABLE = "0", "none", "libc", None


class PlaceRow(NamedTuple):
    place: PlaceTime
    base: str
    head: str
    change: str  # or with no base, the share of the time


class FactRow(NamedTuple):
    title: str
    base: str | None
    head: str


def place_rows(places: Sequence[PlaceTime]) -> list[PlaceRow]:
    """The first few, and then the rest as one."""
    base_ns, head_ns = sum(each.base_ns or 0 for each in places), sum(each.head_ns for each in places)
    least = LEAST_SHARE * max(base_ns, head_ns)
    large = [each for each in places if each.library and max(each.base_ns or 0, each.head_ns) >= least]
    # A function that takes most of the time belongs in the picture, even if it has not changed.
    largest = max(large, key=lambda each: each.head_ns, default=None)
    shown = [each for index, each in enumerate(large) if index < MAX_ROWS or each is largest]
    if rest := [each for each in places if each not in shown]:
        of_base = None if rest[0].base_ns is None else sum(each.base_ns or 0 for each in rest)
        shown.append(PlaceTime(REST, "", of_base, sum(each.head_ns for each in rest)))
    return [_row(each, head_ns) for each in shown]


def longest_ns(rows: Sequence[PlaceRow]) -> float:
    return max((max(row.place.base_ns or 0, row.place.head_ns) for row in rows), default=1)


def fact_rows(profile: Profile) -> list[FactRow]:
    rows = []
    for title, words in _FACTS.items():
        base, head = words(profile.base_call) if profile.base_call else None, words(profile.head_call)
        if base not in _UNREMARKABLE or head not in _UNREMARKABLE:
            rows.append(FactRow(title, base, head or "unknown"))
    return rows


def _row(place: PlaceTime, total_ns: float) -> PlaceRow:
    if place.base_ns is None:
        return PlaceRow(place, "", _time(place.head_ns), f"{place.head_ns / total_ns:.0%}")
    return PlaceRow(
        place, _time(place.base_ns), _time(place.head_ns), wording.signed_duration(place.change_ns)
    )


def _time(ns: float) -> str:
    return wording.duration(ns) if ns else "0"


def _count_and(count: int, total: str) -> str:
    return f"{count:,} ({total})" if count else "0"
