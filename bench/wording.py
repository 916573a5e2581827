"""Quantities and suggestions as people read them, the same in the terminal, in reasons and in pages."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

MOST_CHOICES_LISTED = 16  # more than this no longer fits a line or two


def duration(ns: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= size * 0.9995:
            return f"{_three_digits(ns / size)} {unit}"
    return f"{_three_digits(ns)} ns"


def memory(count: float) -> str:
    for unit, size in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{_three_digits(count / size)} {unit}"
    return f"{count:.0f} B"


def rate(time_ns: float, flops: float | None, moved_bytes: float | None) -> str:
    """GFLOP/s for ops that compute, GB/s for ops that move data."""
    if flops:
        return f"{_three_digits(flops / time_ns)} GFLOP/s"
    return f"{_three_digits(moved_bytes / time_ns)} GB/s" if moved_bytes else ""


def shape(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes)) or "scalar"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(counts: Mapping[str, int]) -> str:
    """Such as "3 cases: 2 ok, 1 wrong"."""
    listed = ", ".join(f"{number:,} {kind}" for kind, number in counts.items())
    return f"{count(sum(counts.values()), 'case')}{listed and f': {listed}'}"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest valid one, or else all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(str(word).lower(), by_lower_case, n=1):
        return f"; did you mean {by_lower_case[near[0]]!r}?"
    if 0 < len(by_lower_case) <= MOST_CHOICES_LISTED:
        return f"; choose from {', '.join(by_lower_case.values())}"
    return ""


def _three_digits(value: float) -> str:
    if value < 0.1:
        return f"{value:.2g}"
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"
