"""The request of `bench capture` for a trace."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

import torch

from bench import wording
from bench.catalog.dtypes import FLOATING
from bench.catalog.ops.custom import map_specs
from bench.catalog.parsers import KeyPath
from bench.records import CaseFailure
from bench.serialisation import Json, to_json
from bench.worker.capture.benchmarks import BenchmarkBuilder
from bench.worker.capture.dry_run import after_dry_run
from bench.worker.capture.pruning import SavedTensors
from bench.worker.capture.recording import RecordedCall
from bench.worker.capture.resizing import floating_dtypes, in_dtype, shrunk
from bench.worker.capture.traced_calls import LOST_TEXT, recorded
from bench.worker.capture.translation import BAGS, CapturedOp, NotBenchmarkable, as_functional_bags, translate
from bench.worker.case_context import CaseContext
from bench.worker.inputs.operator_arguments import items_of, overloads

# A call is tried at the first of these sizes that it takes, since a GPU's own could take a CPU hours.
DRY_RUN_ELEMENTS = 2**14, 2**22
_ONE_DTYPE = "its tensors have one dtype, since the CPU does not take the job's mixture"

Tried = tuple[RecordedCall, CapturedOp]


class TraceHandlers:
    """Its case says only which dtype the user asked for, if any."""

    def __init__(self, context: CaseContext) -> None:
        self._asked_dtype, self._data = context.case.dtype, context.data
        self._step = partial(context.step, may_be_slow=True)
        self._tried = cache(self._try)

    def capture_trace(
        self,
        operators: list[Json],
        calls: list[Json],
        outermost: list[tuple[int, int]],
        only: list[str],
        skip: list[str],
        shrink: int | None,
        crashed: dict[str, str],
    ) -> Json:
        """The first three are a `Trace`'s. `crashed` has the operators whose dry runs have crashed."""
        self._operators, self._calls, self._limit, self._crashed = operators, calls, shrink, crashed
        self._dtype = self._asked_dtype or _commonest_dtype(operators)
        counts, times = Counter[int](), Counter[int]()
        for place, count in outermost:
            self._count(place, count, counts, times)
        benchmarks = BenchmarkBuilder(self._dtype, [], SavedTensors(self._data, ""), self._step)
        groups: dict[str, tuple[CapturedOp, list[RecordedCall]]] = {}
        self._step("reading its names")
        kept, skipped = self._matching(only, counts, "--only"), self._matching(skip, counts, "--skip")
        selected = {p: count for p, count in counts.items() if (p in kept or not only) and p not in skipped}
        for place, count in selected.items():
            if isinstance(tried := self._tried(place), NotBenchmarkable):
                left = RecordedCall(None, (), {}, (), False, times[place], False, count=count)
                benchmarks.left_out[self._name(place), str(tried)].append(left)
            else:
                same = groups.setdefault(json.dumps(to_json(tried[1])), (tried[1], []))[1]
                same.append(replace(tried[0], count=count, time_ns=times[place]))
        for layer, same in groups.values():
            benchmarks.add_tried(layer, same)
        return benchmarks.summary(sum(times.values())) | {"calls": sum(selected.values())}

    def _count(self, place: int, count: int, counts: Counter[int], times: Counter[int]) -> None:
        """Each piece of work counts once: as the outermost call, or else as the calls that this made."""
        call = self._calls[place]
        if self._is_replaced_by_inner(call):
            for inner, each in call["inner"]:
                self._count(inner, count * each, counts, times)
        else:
            counts[call["operator"]] += count
            times[call["operator"]] += round(count * call["time_ns"] / max(1, call["count"]))

    def _is_replaced_by_inner(self, call: Json) -> bool:
        own = self._operators[place := call["operator"]]
        inner = [self._operators[self._calls[each]["operator"]] for each, _ in call["inner"]]
        if not inner or not own["name"].startswith("aten::"):
            return False
        # Autocast converts the arguments, and calls the operator again.
        if any(each["name"] == own["name"] and _form(each) == _form(own) and each != own for each in inner):
            return True
        if not _only_calls_others(self._name(place)):
            return False
        if isinstance(tried := self._tried(place), NotBenchmarkable):
            return any(self._has_benchmark(self._calls[each]) for each, _ in call["inner"])
        return any(change.startswith(LOST_TEXT) for change in tried[0].changes)

    def _has_benchmark(self, call: Json) -> bool:
        return not isinstance(self._tried(call["operator"]), NotBenchmarkable) or self._is_replaced_by_inner(
            call
        )

    def _name(self, place: int) -> str:
        return str(self._operators[place]["name"]).removeprefix("aten::")

    def _matching(self, patterns: list[str], places: Collection[int], option: str) -> set[int]:
        found = set()
        for pattern in (each.removeprefix("aten::") for each in patterns):
            if not (matches := {place for place in places if fnmatchcase(self._name(place), pattern)}):
                advice = wording.suggestion(pattern, map(self._name, places))
                raise CaseFailure("error", f"{option}: it has no outermost call of {pattern!r}{advice}")
            found |= matches
        return found

    def _try(self, place: int) -> Tried | NotBenchmarkable:
        if (name := self._name(place)) in self._crashed:
            return NotBenchmarkable(f"in a dry run, {self._crashed[name]}")
        self._step(f"a dry run of {name}")
        try:
            call = recorded(self._operators[place])
            call = in_dtype(call, self._asked_dtype) if self._asked_dtype else call
            try:
                return self._translated(call)
            except NotBenchmarkable:
                if len(dtypes := floating_dtypes(call)) < 2:
                    raise
            alike = in_dtype(call, self._dtype if self._dtype in dtypes else min(dtypes), keeps_mixture=False)
            return self._translated(replace(alike, changes=(*call.changes, _ONE_DTYPE)))
        except NotBenchmarkable as why:
            return why

    def _translated(self, call: RecordedCall) -> Tried:
        layer = translate(call, self._dtype)  # which refuses what no size would mend
        if self._limit:
            layer = translate(call := shrunk(call, self._limit), self._dtype)
        if layer.op != "custom":
            return call, layer
        if layer.call == BAGS:
            return call, as_functional_bags(layer, call, None)
        tried = after_dry_run(translate(_small(call), self._dtype), [])[0]
        return call, _at_sizes_of(layer, tried) if tried.call else layer  # a built-in op needs no dry run


def _at_sizes_of(layer: CapturedOp, tried: CapturedOp) -> CapturedOp:
    """With what the dry run of a small copy chose: the name, the values, and whether strides stay."""
    chosen: dict[KeyPath, Json] = {}
    map_specs(tried.params, lambda spec, path: chosen.setdefault(path, spec))

    def resized(spec: Json, path: KeyPath) -> Json:
        return chosen[path] | {key: spec[key] for key in ("shape", "strides") if key in chosen[path]}

    return replace(layer, params=map_specs(layer.params, resized), call=tried.call)


def _small(call: RecordedCall) -> RecordedCall:
    for limit in DRY_RUN_ELEMENTS:
        try:
            return shrunk(call, limit)
        except NotBenchmarkable:
            continue
    return call


def _only_calls_others(name: str) -> bool:
    """Whether the operator has no kernel of its own, so that its inner calls are all of its work."""
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    composite = (has_kernel(op.name(), "CompositeImplicitAutograd") for op in overloads(name))
    return name.startswith("_foreach_") or any(composite)


def _form(operator: Json) -> list[Any]:
    return [each.get("shape") if isinstance(each, dict) else None for each in operator.get("args", ())]


def _commonest_dtype(operators: list[Json]) -> str:
    items = (item for each in operators for value in each.get("args", ()) for item in items_of(value))
    dtypes = Counter(item.get("dtype") for item in items if isinstance(item, dict) and item.get("shape"))
    return max(FLOATING, key=dtypes.__getitem__)
