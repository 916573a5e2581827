"""Formats quantities, counts and suggestions in the same way for the terminal, messages and pages."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Context
from difflib import get_close_matches

MAX_CHOICES_LISTED = 16  # more than this no longer fits a line or two
MEMORY_BOUND_INTENSITY = 4  # operations a byte: with fewer, memory limits a kernel on nearly any processor

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class DisplayUnit:
    suffix: str  # with its leading space, if it has one
    size: float = 1  # in the stored unit
    spec: str = ""  # `.Nf` or `.Ng`, which the pages' scripts also understand; empty for three digits


TIME_UNITS = DisplayUnit(" s", 1e9), DisplayUnit(" ms", 1e6), DisplayUnit(" µs", 1e3), DisplayUnit(" ns")
_PREFIXED_BYTES = (DisplayUnit(f" {prefix}iB", 1024 ** (4 - at)) for at, prefix in enumerate("TGMK"))
MEMORY_UNITS = *_PREFIXED_BYTES, DisplayUnit(" B", 1, ".0f")


def unit_for(value: float, units: Sequence[DisplayUnit]) -> DisplayUnit:
    """The first of the units in which the value rounds to at least 1, or else the last."""
    return next((unit for unit in units if value >= unit.size * 0.9995), units[-1])


def quantity(value: float, units: Sequence[DisplayUnit]) -> str:
    unit = unit_for(value, units)
    return number_text(value / unit.size, unit.spec) + unit.suffix


def number_text(value: float, spec: str = "") -> str:
    """As a `DisplayUnit`'s spec says, and never with an exponent. The pages' bench.js does the same."""
    if not spec:
        spec = ".2g" if value < 0.1 else f".{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f"
    if spec.endswith("f"):
        return format(value, spec)
    rounded = Context(int(spec[1:-1])).create_decimal(float(value)).normalize()
    return format(rounded, ",f" if rounded.adjusted() >= 4 else "f")


def duration(ns: float) -> str:
    return quantity(ns, TIME_UNITS)


def signed_duration(ns: float) -> str:
    return f"{'-' if ns < 0 else '+'}{duration(abs(ns))}"


def memory(count: float) -> str:
    return quantity(count, MEMORY_UNITS)


def percent_change(ratio: float) -> str:
    """Such as "+12.5%". A large rise reads better as a factor, such as "3.0×"."""
    return (
        f"{ratio:.1f}×"
        if round(ratio, 3) >= 2
        else f"{ratio - 1:+.1%}".replace("-0.0%", "+0.0%").replace("-", "−")
    )


def factor(ratio: float) -> str:
    """Such as "2.21x": how every speed-up, and every large change, is written."""
    if ratio < 0.1:
        return f"{ratio:.2g}x"
    return f"{ratio:,.{0 if ratio >= 99.95 else 1 if ratio >= 9.995 else 2}f}x"


def share(fraction: float) -> str:
    return f"{fraction:.{0 if fraction >= 0.0995 else 1}%}"


def rate(time_ns: float, flops: float | None, moved_bytes: float | None) -> str:
    """GFLOP/s for ops that compute, GB/s for ops that move data, and both for those that do little else."""
    rates = [f"{number_text(flops / time_ns)} GFLOP/s"] if flops else []
    if moved_bytes and (flops or 0) < MEMORY_BOUND_INTENSITY * moved_bytes:
        rates.append(f"{number_text(moved_bytes / time_ns)} GB/s")
    return ", ".join(rates)


def shape(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes)) or "scalar"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Such as "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def tally(counts: Mapping[str, int]) -> str:
    """Such as "3 cases: 2 ok, 1 wrong"."""
    listed = ", ".join(f"{number:,} {kind}" for kind, number in counts.items())
    return f"{count(sum(counts.values()), 'case')}{listed and f': {listed}'}"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest valid one, or else all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(str(word).lower(), by_lower_case, n=1):
        return f"; did you mean {by_lower_case[near[0]]!r}?"
    if 0 < len(by_lower_case) <= MAX_CHOICES_LISTED:
        return f"; choose from {', '.join(by_lower_case.values())}"
    return ""


def printable(text: str) -> str:
    """With escapes for the characters that can control a terminal, or that XML and YAML cannot hold."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)
