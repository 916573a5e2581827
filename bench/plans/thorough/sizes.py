"""A case at other sizes. Which of its sizes must agree is learnt by asking its reference."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

from bench.catalog.ops import OPS
from bench.catalog.ops.custom import is_internal
from bench.catalog.parsers import Invalid, KeyPath
from bench.catalog.tensor_specs import TensorSpec, is_spec
from bench.grouping import group_by
from bench.records import Case
from bench.suite.derived_cases import revised

# The elements that a small case's largest tensor may have. The first limit that can be met applies.
LIMITS = (2**13, 2**17, 2**21)
CAPS = (128, 64, 32, 16, 8, 4, 2)  # on each size of a small case; the first is a common width of a block
ROUND = 4  # a size that is no multiple of this leaves a tail to any vectorised loop
MAX_SETTING = 4  # a number up to this, if it is no tensor's size, is an axis or a mode
MAX_SUBSETS = 64  # that are tried of each length, among the sizes that may have to agree
_SETTINGS = re.compile(r"kernel_size|stride|padding|dilation|group|index|idx")  # which are no sizes

Sizes = dict[KeyPath, int]  # by their places in the parameters
# Gives a checksum of the reference's result, or None if it refuses the case or a tensor passes the limit.
Probe = Callable[[Case, int], str | None]


class Group(NamedTuple):
    """Sizes that must change together. Each is a fixed multiple of the group's size."""

    multiples: Sizes
    step: int  # the reference takes the group's size in steps of this

    def size(self, sizes: Sizes) -> int:
        return min(sizes[place] // multiple for place, multiple in self.multiples.items())

    def at(self, size: int) -> Sizes:
        """Rounded up to a step."""
        return {place: each * -(-size // self.step) * self.step for place, each in self.multiples.items()}


class Resizer:
    def __init__(self, case: Case, probe: Probe) -> None:
        self._op, self._probe = OPS[case.op], probe
        # Such a reference takes sizes that disagree, so all that are equal stay so.
        self.is_trusting = is_internal(case.code.judge)
        params = {
            name: {"shape": value} if self._is_shape(name, value) else value
            for name, value in case.params.items()
        }
        self._case, nodes = replace(case, params=params), dict(_nodes(params))
        self._specs = {path: TensorSpec.of(node) for path, node in nodes.items() if is_spec(node)}
        self._axes = {
            (*path, axis): size
            for path, spec in self._specs.items()
            for axis, size in enumerate(() if spec.file else spec.shape)
        }
        numbers = {path: node for path, node in nodes.items() if type(node) is int}
        named = [path for path, size in numbers.items() if not self._op.takes_args and _is_size(path, size)]
        self._free = {*self._axes, *named}
        # A number that equals a size, such as a norm's width, changes only where the reference needs that.
        equal = {n for n in map((self._axes | numbers).get, self._free) if n and n > 1}
        self.own: Sizes = self._axes | {p: n for p, n in numbers.items() if p in named or n in equal}
        # Given offsets would point past the end of a smaller tensor, which a reference may not notice.
        if any(spec.file and "int" in (spec.dtype or "") for spec in self._specs.values()) or any(
            _is_offsets(node, equal) for node in nodes.values()
        ):
            self.own = {}

    def case_at(self, sizes: Sizes, fill: str | None = None) -> Case | None:
        """None if a built-in op's parameters no longer fit together. `fill` replaces random floats."""

        def rebuilt(value: Any, path: KeyPath) -> Any:
            if path in self._specs:
                spec = self._spec_at(path, sizes, fill)
                return spec.as_param() if self._op.built_in else spec.canonical()
            if isinstance(value, dict):
                return {name: rebuilt(item, (*path, name)) for name, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(rebuilt(item, (*path, at)) for at, item in enumerate(value))
            return sizes.get(path, value)

        try:
            return revised(self._case, rebuilt(self._case.params, ()))
        except Invalid:
            return None

    def small(self) -> Iterator[list[Sizes]]:
        """Lists of small sizes, each from its largest down. Later lists keep more sizes as they are."""
        large = [place for place, size in self.own.items() if size > min(CAPS)]
        classes = list(group_by(large, self.own.__getitem__).values())
        kept = [*_unions(classes, range(3)), *([place] for place in large if not self.is_trusting)]
        largest = max(self.own.values(), default=1)
        for limit in LIMITS:
            for keep in kept:
                # Halving keeps a size's odd factors, and dividing all by one factor keeps their ratios.
                capped, halved = (
                    [self.own, *({p: cut(n, cap) for p, n in self.own.items()} for cap in CAPS)]
                    for cut in (_capped, _halved)
                )
                factors = [largest // _halved(largest, cap) for cap in (4 * CAPS[0], 2 * CAPS[0], *CAPS)]
                divided = [{p: n if n % (2 * f) else n // f for p, n in self.own.items()} for f in factors]
                for ladder in capped, halved, divided:
                    ladder = [sizes | {place: self.own[place] for place in keep} for sizes in ladder]
                    distinct = list({str(sizes): sizes for sizes in ladder}.values())
                    first = next(
                        (at for at, sizes in enumerate(distinct) if self._result(sizes, limit)), None
                    )
                    if first is not None:
                        yield distinct[first:]

    def groups(self, base: Sizes) -> list[Group]:
        """Equal sizes are a hint. The fewest of them that the reference lets be doubled are a group."""

        def doubled(places: Iterable[KeyPath]) -> str | None:
            return self._result(base | {place: 2 * base[place] for place in places})

        def take(parts: Sequence[Sequence[KeyPath]], lengths: range) -> None:
            for places in _unions(parts, lengths):
                if self._free.intersection(places) and not {*chain(*found)} & {*places} and doubled(places):
                    found.append(places)

        found: list[list[KeyPath]] = []
        unchanged = self._result(base)
        classes = []
        for equal in group_by(
            [place for place in base if self.own[place] > 1], self.own.__getitem__
        ).values():
            if self.is_trusting:
                take([equal], range(1, 2))
                continue
            # The reference may read only part of a tensor, or not check its size. The kernel may need it all.
            is_unread = any(doubled([place]) == unchanged for place in reversed(equal))
            if is_unread and doubled(equal) == unchanged:
                continue
            classes.append(equal)
            take([[place] for place in equal], range(1, 0 if is_unread else len(equal)))
            if not {*chain(*found)} & {*equal}:
                take([equal], range(1, 2))
        left = [rest for equal in classes if (rest := [p for p in equal if p not in {*chain(*found)}])]
        take(left, range(1, 4))  # such as a width and its half
        for choices in () if self.is_trusting else self._ones(base):
            found += islice((p for p in choices if not {*chain(*found)} & {*p} and doubled(p)), 1)
        found.sort(key=lambda places: min(map(list(base).index, places)))
        return [self._group(base, places) for places in found]

    def unshared(self, base: Sizes) -> Sizes:
        """With a table for each sample, where all samples share one that has a batch of 1."""
        first, spec = next(iter(self._specs.items()), ((), TensorSpec(())))
        tables = [p for p, each in self._specs.items() if len(each.shape) == len(spec.shape) > 2]
        shared = [
            (*p, 0) for p in tables if self._specs[p].shape[0] == 1 and 1 not in self._specs[p].shape[1:]
        ]
        return base | {place: base.get((*first, 0), 1) for place in shared if place in base}

    def counts_integers(self, group: Group) -> bool:
        return any(p in self._axes and self._specs[p[:-1]].fill == "integers" for p in group.multiples)

    def _ones(self, base: Sizes) -> Iterator[list[list[KeyPath]]]:
        """For each size of 1, the sets that may grow with it. One that is broadcast stays as it is."""
        ones = [place for place in self._axes if self.own.get(place) == 1]
        first = next(iter(self._specs), None)

        def form(path: KeyPath) -> list[bool]:
            return [size == 1 for size in self._specs[path].shape]

        def aligned(place: KeyPath) -> list[int | None]:
            back = len(self._specs[place[:-1]].shape) - int(place[-1])
            return [base.get((*path, len(spec.shape) - back)) for path, spec in self._specs.items()]

        for place in ones:
            same_axis = [other for other in ones if other[-1] == place[-1]]
            alike = [other for other in same_axis if form(other[:-1]) == form(place[:-1])]
            if place[:-1] == first:
                yield [alike, same_axis, [place], ones]
            elif 2 not in aligned(place):  # or the reference would take a 2 only in place of broadcasting
                yield [alike]
        yield from ([[place]] for place in self._free - {*self._axes} if self.own.get(place) == 1)

    def _group(self, base: Sizes, places: Sequence[KeyPath]) -> Group:
        size = math.gcd(*map(base.__getitem__, places))
        multiples = {place: base[place] // size for place in places}
        steps = (Group(multiples, step) for step in range(1, size) if size % step == 0)
        taken = (group for group in steps if self._result(base | group.at(size + 1)))
        return next(taken, Group(multiples, size))

    def _result(self, sizes: Sizes, limit: int = 4 * LIMITS[-1]) -> str | None:
        if not (case := self.case_at(sizes)):
            return None
        fits = all(each.spec.size <= limit for each in self._op.workload(case.params).operands.values())
        return self._probe(case, limit) if fits else None

    def _spec_at(self, path: KeyPath, sizes: Sizes, fill: str | None) -> TensorSpec:
        spec = self._specs[path]
        shape = tuple(sizes.get((*path, axis), size) for axis, size in enumerate(spec.shape))
        if spec.file:
            return spec
        if spec.strides and shape != spec.shape:
            spec = replace(spec, strides=_in_same_order(spec.strides, shape))
        if spec.block and any(size % spec.block for size in shape):
            spec = replace(spec, block=None)
        if spec.dtype in ("int32", "int64") and spec.fill == "integers":
            # They may index any axis that is long enough, or be lengths along it. One that fits is likeliest.
            end = int(spec.offset + spec.scale * (spec.high - 1)) + 1
            long = {p: n for p, n in self.own.items() if n >= end - 1 and p[:-1] != path}
            fitting = [sizes[p] + end - n for p, n in long.items() if n <= end]
            new_end = min(fitting or [end, *map(sizes.__getitem__, long)])
            spec = replace(spec, high=max(1, spec.high - math.ceil((end - new_end) / (spec.scale or 1))))
        elif fill and spec.fill == "normal" and not self.is_trusting:
            spec = replace(spec, fill=fill, scale=1.0, offset=0.0)
        return replace(spec, shape=shape)

    def _is_shape(self, name: str, value: Any) -> bool:
        return self._op.built_in and self._op.params[name].parse is None and isinstance(value, list)


def _nodes(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each part of some parameters. A tensor's spec is one."""
    if isinstance(value, dict) and (not is_spec(value) or path in (("kwargs",), ("sizes",), ())):
        yield from (node for name, item in value.items() for node in _nodes(item, (*path, name)))
        return
    yield path, value
    for at, item in enumerate(value if isinstance(value, list | tuple) else ()):
        yield from _nodes(item, (*path, at))


def _is_size(path: KeyPath, number: int) -> bool:
    """For a number among the parameters of a built-in op, or at the top of a problem's file."""
    is_named = path[0] == "sizes" or len(path) == 1
    return is_named and not _SETTINGS.search(str(path)) and (number > MAX_SETTING or "batch" in str(path))


def _is_offsets(value: Any, sizes: set[int]) -> bool:
    is_numbers = isinstance(value, list) and len(value) > 2 and all(type(each) is int for each in value)
    return is_numbers and value[0] == 0 and value == sorted(value) and value[-1] in sizes - {len(value) - 1}


def _in_same_order(strides: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """Axes of size 1 often share a stride with another, and must not overlap it when they grow."""
    order = sorted((axis for axis in reversed(range(len(shape))) if strides[axis]), key=strides.__getitem__)
    steps = {axis: math.prod(shape[inner] for inner in order[:at]) for at, axis in enumerate(order)}
    return tuple(steps.get(axis, 0) for axis in range(len(shape)))


def _capped(size: int, cap: int) -> int:
    """One of two sizes, so that cases have their variations in common. One that is not round stays so."""
    return size if size <= cap else cap - (size % ROUND > 0 and cap > ROUND)


def _halved(size: int, cap: int) -> int:
    return size if size <= cap else _halved(-(-size // 2), cap)


def _unions(parts: Sequence[Sequence[KeyPath]], lengths: range) -> Iterator[list[KeyPath]]:
    for length in lengths:
        yield from ([*chain(*some)] for some in islice(combinations(parts, length), MAX_SUBSETS))
