"""Recognises units of time, rates and sizes as other tools spell them, and which way each is better."""

import re
import unicodedata
from functools import lru_cache

_NS_IN = {
    spelling: ns
    for ns, spellings in {
        1e-3: "ps picosecond",
        1.0: "ns nsec nanosecond nanos",
        1e3: "us μs usec μsec microsecond micros",
        1e6: "ms msec millisecond millis",
        1e9: "s sec second",
        60e9: "min minute",
        3600e9: "h hr hour",
    }.items()
    for spelling in spellings.split()
}
_ONE_CALL = ("", "iter", "iteration", "it", "op", "call")  # as in ns/iter
_RATE = re.compile(r"[fqrt]ps|[kmgtpi]ops|[kmgtp]?(flops|hz|bps)")  # units of throughput that have no slash
_OTHER = re.compile(r"%|bytes?|[kmgt]i?b|[kmgtp]?flop/s")
_AMOUNT = r"ops|[kmgt]i?b|bytes|req|requests|tok|tokens|img|images|items|it|iter|samples|rows"

# A unit has a direction only if it is made of these words, since errors and dollars come per second too.
_MULTIPLE = r"(?:[kmgtp]i? ?|kilo|mega|giga|tera|million |billion )?"
_WORK = re.compile(
    rf"{_MULTIPLE}(?:b|byte|bit|flop|op|operation|it|iter|iteration|call|run|loop|step|epoch|batche?|task|job"
    r"|req|request|query|querie|txn|transaction|msg|message|event|packet|row|record|line|file|item|elem"
    r"|element|tok|token|word|char|seq|sequence|sentence|doc|document|img|image|frame|px|pixel|sample"
    r"|example|inference)s?"
)
_COST = re.compile(
    rf"{_MULTIPLE}(?:b|byte|bit|instruction|cycle|alloc|allocation|j|joule)s?"
    r"|latency|duration|time|build-time|file-size"
)


@lru_cache
def nanoseconds_in(unit: str) -> float | None:
    """The length of a unit of time. None for any other unit, such as `MB` or `ops/s`."""
    word, *pers = _parts(unit)
    word = word.strip(" .")
    if "/".join(pers) not in _ONE_CALL:
        return None
    return _NS_IN.get(word) or (_NS_IN.get(word.removesuffix("s")) if len(word) > len("ms") else None)


@lru_cache
def is_rate(unit: str) -> bool:
    """Whether the unit is an amount per time, such as `ops/s`."""
    what, *pers = _parts(unit)
    return bool(_RATE.fullmatch(what) or (any(map(nanoseconds_in, pers)) and not nanoseconds_in(what)))


def _parts(unit: str) -> list[str]:
    """What is counted, and then each thing that it is counted per."""
    return [part.strip() for part in re.split("/| per ", unicodedata.normalize("NFKC", unit).casefold())]


@lru_cache
def higher_is_better(unit: str) -> bool | None:
    """True for work per time, and False for a cost, alone or per work. None for any other unit."""
    what, *pers = _parts(unit.replace("_per_", "/"))
    periods = [ns for ns in map(nanoseconds_in, pers) if ns]
    if (_RATE.fullmatch(what) and not periods) or what.endswith("throughput"):
        return None if "OPs" in unit else True  # GFLOPs is as often a count
    if _WORK.fullmatch(what) and len(periods) == 1:
        return None if _COST.fullmatch(what) and periods[0] > _NS_IN["s"] else True  # MB/h is as often a leak
    is_cost = nanoseconds_in(what) or _COST.fullmatch(what)
    return False if nanoseconds_in(unit) or (is_cost and all(map(_WORK.fullmatch, pers))) else None


def is_throughput(unit: str) -> bool:
    """Whether the unit is a rate, or a measure such as Bencher's `throughput`, which stands for one."""
    return is_rate(unit) or unit.casefold().endswith("throughput")


def is_unit(text: str) -> bool:
    """Whether this is surely a unit, where it could also be part of a name."""
    return bool(nanoseconds_in(text) or is_rate(text) or _OTHER.fullmatch(text.strip().casefold()))


def unit_in_name(name: str) -> str:
    """The unit that a name such as `load_ms`, `size MB` or `tokens_per_s` ends in; empty if there is none."""
    *words, last = re.split(r"[_ ]", name)
    if words and nanoseconds_in(last):
        if words[-1].casefold() == "per":
            return f"{words[-2] if len(words) > 1 else 1}/{last}"
        if re.fullmatch(_AMOUNT, words[-1].casefold()) and nanoseconds_in(last) == 1e9:
            return f"{words[-1]}/{last}"
    # These two more often mean a minimum, a height or a variant.
    return last if words and is_unit(last) and last.casefold() not in ("min", "h") and last != "S" else ""
