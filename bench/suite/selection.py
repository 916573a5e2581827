"""Parses `-k`, which selects cases by words joined with `and`, `or`, `not` and parentheses."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.axes import AXES
from bench.catalog.op import ascii_label
from bench.catalog.ops import OPS
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import SPEC_KEYS
from bench.errors import BenchError, reraising
from bench.records import Case
from bench.serialisation import nested

Predicate = Callable[[Case], bool]

MIN_ID_PREFIX = 6  # a shorter word, such as 64, would match ids by chance
MAX_NESTING = 50  # far within Python's limit on recursion


@dataclass(frozen=True)
class Selection:
    matches: Predicate
    keys: tuple[str, ...] = ()  # of its terms such as groups=32

    def __call__(self, case: Case) -> bool:
        return self.matches(case)

    def among(self, cases: Sequence[Case]) -> list[Case]:
        self.check_keys(cases)
        return list(filter(self.matches, cases))

    def check_keys(self, cases: Iterable[Case]) -> None:
        """Refuses a key that no op and none of these cases has. Under `not`, it would select everything."""
        known = {
            *Case("", "", "", "").public(),
            *SPEC_KEYS,
            *(key for op in OPS.values() for key in op.params),
        }
        if not (unknown := [key for key in self.keys if parsers.key(key) not in known]):
            return
        seen = False
        for case in cases:
            known.update(key for key, _ in _fields(case))
            if not (unknown := [key for key in unknown if parsers.key(key) not in known]):
                return
            seen = True
        if seen:
            raise BenchError(
                f"-k: no case has the key {unknown[0]!r}{wording.suggestion(unknown[0], sorted(known))}"
            )


def parse_selection(expression: str) -> Selection:
    keys: list[str] = []
    tokens = re.findall(r"[()]|[^\s()]+", re.sub(r"\s*==?\s*", "=", expression))[::-1]

    def fail(expected: str) -> BenchError:
        found = repr(tokens[-1]) if tokens else "the end"
        return BenchError(f"-k {expression!r}: expected {expected}, and found {found}")

    def take(word: str) -> bool:
        return bool(tokens and tokens[-1].lower() == word and tokens.pop())

    def joined(word: str, part: Callable[[int], Predicate], combine: Any, depth: int) -> Predicate:
        parts = [part(depth)]
        while take(word):
            parts.append(part(depth))
        return lambda case: bool(combine(test(case) for test in parts))

    def disjunction(depth: int) -> Predicate:
        return joined("or", lambda inner: joined("and", operand, all, inner), any, depth)

    def operand(depth: int) -> Predicate:
        if depth > MAX_NESTING:
            raise BenchError(f"-k is nested deeper than the limit of {MAX_NESTING}")
        if take("not"):
            negated = operand(depth + 1)
            return lambda case: not negated(case)
        if take("("):
            inner = disjunction(depth + 1)
            if not take(")"):
                raise fail("`)`")
            return inner
        if not tokens or tokens[-1].lower() in (")", "and", "or"):
            raise fail("a word")
        word = tokens.pop().lower()
        keys.extend(word.split("=")[:-1][:1])
        return _term(word)

    if not tokens:
        return Selection(lambda case: True)
    test = disjunction(0)
    if tokens:
        raise fail("`and` or `or`")
    return Selection(test, tuple(keys))


def _term(word: str) -> Predicate:
    name, equals, value = word.partition("=")
    if equals and not (name and value):
        raise BenchError(f"-k {word}: expected a key and a value around the =, as in groups=32")
    if equals and name in AXES:
        with reraising(Invalid, BenchError, f"-k {word}: "):
            wanted = AXES[name].parse(value)
        return lambda case: bool(case.axes[name] == wanted)
    if equals:
        with reraising(Invalid, BenchError, f"-k {word}: "):
            if "," in value:
                parsers.items(value)  # which refuses 1,024
        return lambda case: any(
            key == parsers.key(name) and _same(found, value) for key, found in _fields(case)
        )
    axis = next(_axis_values(word), None)

    def matches(case: Case) -> bool:
        # A word that is an axis value matches that axis exactly: float16 must not select bfloat16.
        if axis and case.axes[axis[0]] == axis[1]:
            return True
        words = [case.suite, case.name, case.op, case.label, case.code.call or "", *case.tags]
        words += [ascii_label(case.label), case.rival or ""]
        words += [] if axis else [case.backend, case.mode, case.dtype, case.pass_]
        by_id = len(word) >= MIN_ID_PREFIX and case.id.startswith(word)
        by_module = "." in word and any(f".{word}." in f".{fqn.lower()}." for fqn in case.fqns)
        return by_id or by_module or any(word in text.lower() for text in words)

    return matches


def _axis_values(word: str) -> Iterator[tuple[str, Any]]:
    for name in ("backend", "mode", "dtype", "pass"):
        try:
            yield name, AXES[name].parse(word)
        except Invalid:
            continue


def _fields(case: Case) -> Iterator[tuple[str, Any]]:
    """Each key of a case, at any depth, with its value."""
    keyed = [(path[-1], value) for path, value in nested(case.public()) if path]
    keyed += [("rival", case.rival_name)] * bool(case.config)
    return ((parsers.key(key), value) for key, value in keyed if isinstance(key, str))


def _same(value: Any, typed: str) -> bool:
    if isinstance(value, list):
        try:
            given = parsers.items(typed)
        except Invalid:
            return False
        given = given * len(value) if len(given) == 1 else given
        return len(given) == len(value) and all(map(_same, value, given))
    if isinstance(value, str):
        return value.lower() == typed
    if value is None:
        return typed in ("none", "null")
    parse = parsers.flag if isinstance(value, bool) else parsers.fraction
    try:
        return bool(value == parse(typed))
    except Invalid:
        return False
