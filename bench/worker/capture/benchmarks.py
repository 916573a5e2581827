"""Groups recorded calls into a suite's benchmarks, and lists the calls that are left out."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch

from bench import wording
from bench.catalog.memory_cost import layout_conversions
from bench.catalog.ops.model import ROOT
from bench.grouping import group_by
from bench.serialisation import Json, to_json
from bench.worker.capture import resizing
from bench.worker.capture.dry_run import after_dry_run, workload_of
from bench.worker.capture.module_fqns import effective_name, is_within
from bench.worker.capture.pruning import SavedTensors, WeightProduct, as_product, pruned, square_side
from bench.worker.capture.recording import RecordedCall, RecordedModule
from bench.worker.capture.translation import (
    BAGS,
    CapturedOp,
    NotBenchmarkable,
    as_functional_bags,
    require_real_work,
    translate,
)
from bench.worker.capture.whole_modules import as_one_layer, kind_of, try_alone

MAX_OPS_NAMED = 3  # among those that one change applies to

Pruning = tuple[set[str], list[float]]  # the FQNs that were chosen, and their sparsities


class BenchmarkBuilder:
    def __init__(
        self, dtype: str, layouts: list[str], saved: SavedTensors, step: Callable[[str], None]
    ) -> None:
        self._dtype, self._layouts, self._saved, self._step = dtype, layouts, saved, step
        self._products: list[tuple[WeightProduct, list[RecordedCall]]] = []
        self._conversions: dict[tuple[str, tuple[int, ...]], set[str]] = defaultdict(set)
        self._calls: list[RecordedCall] = []
        self._ops: dict[str, set[str]] = defaultdict(set)  # by FQN
        self._sparse: dict[object, tuple[str, ...]] = {}  # the names of each weight that is sparse already
        self._layers: list[tuple[Json, list[RecordedCall]]] = []
        self.notes: list[str] = []
        self.pruned: list[Json] = []
        self.left_out: dict[tuple[str, str], list[RecordedCall]] = defaultdict(list)  # by op and reason

    def add(self, calls: list[RecordedCall], every: list[RecordedCall]) -> None:
        """`calls` are those of `every` that were selected."""
        self._calls = calls
        kept_whole = self._add_whole_modules(calls, every)
        groups: dict[object, tuple[CapturedOp, list[RecordedCall]]] = {}
        products: dict[object, tuple[WeightProduct, list[RecordedCall]]] = {}
        for call in calls:
            try:
                require_real_work(call)
                layer = translate(call, self._dtype)
            except NotBenchmarkable as why:
                if kept_whole.isdisjoint(call.within):
                    self.left_out[call.name, str(why)].append(call)
                continue
            self._ops[call.fqns[0]].add(call.name)
            key: object = json.dumps(to_json(layer))
            if product := as_product(call, layer):
                products.setdefault((key, product.identity), (product, []))[1].append(call)
                if product.already_sparse:
                    self._sparse[product.identity] = product.weight.names
                    if product.layer == layer:  # then its own weight is part of the benchmark
                        key = key, product.identity
            if kept_whole.isdisjoint(call.within):
                groups.setdefault(key, (layer, []))[1].append(call)
        for key, (layer, same) in groups.items():
            self._step(f"a dry run of {self._name(same)}")
            try:
                own = products.pop(key, None)
                self._keep(self._with_weight(*own, len(same)) if own else self._layer(layer, same), same)
            except NotBenchmarkable as why:
                self.left_out[same[0].name, str(why)] += same
        self._products = list(products.values())

    def add_tried(self, layer: CapturedOp, calls: list[RecordedCall]) -> None:
        """For a trace's calls, which have had their dry run. They name no backend, so they run on any."""
        self._keep(self._benchmark(layer, calls, [], _count(calls)), calls)

    def shrunk(self, calls: list[RecordedCall], limit: int) -> Iterator[RecordedCall]:
        """Those that cannot be made so small are left out."""
        for call in calls:
            self._step(f"shrinking {call.name}")
            try:
                require_real_work(call)
                yield resizing.shrunk(call, limit)
            except NotBenchmarkable as why:
                self.left_out[call.name, str(why)].append(call)

    def summary(self, total_ns: int) -> Json:
        """The benchmarks, and what was left out or changed, each with its share of the total."""

        def share(calls: list[RecordedCall]) -> float:
            return sum(call.time_ns for call in calls) / (total_ns or 1)

        def listed(op: str, reason: str, calls: list[RecordedCall]) -> Json:
            fqns = list(dict.fromkeys(fqn for call in calls for fqn in call.fqns[:1]))
            return {"op": op, "reason": reason, "count": _count(calls), "share": share(calls), "fqns": fqns}

        changed: dict[str, list[RecordedCall]] = defaultdict(list)
        for call in sorted((call for _, calls in self._layers for call in calls), key=lambda c: -c.time_ns):
            for change in call.changes:
                changed[change].append(call)
        return {
            "dtype": self._dtype,
            "layers": [benchmark for benchmark, _ in self._layers],
            "shares": [share(calls) for _, calls in self._layers],
            "left_out": [listed(*key, calls) for key, calls in self.left_out.items()],
            "changed": [listed(_names(calls), change, calls) for change, calls in changed.items()],
            "torch": torch.__version__,
        }

    def _keep(self, benchmark: Json, calls: list[RecordedCall]) -> None:
        if shapes := [*dict.fromkeys(call.own_shapes for call in calls if call.own_shapes)]:
            benchmark = {"#": f"Shrunk from {'; '.join(shapes)}.", **benchmark}
        self._layers.append((benchmark, calls))

    def _add_whole_modules(self, calls: list[RecordedCall], every: list[RecordedCall]) -> set[RecordedModule]:
        """Returns the module calls that now have a benchmark. Those inside them get none."""
        sizes, kept = Counter(called for call in every for called in call.within), set[RecordedModule]()
        for depth in range(max((len(call.within) for call in calls), default=0)):
            apart = [call for call in calls if len(call.within) > depth and kept.isdisjoint(call.within)]
            inner = group_by(apart, lambda call: call.within[depth])  # noqa: B023
            for same in group_by(inner.items(), lambda pair: kind_of(*pair)).values():
                try:
                    if any(len(ops) < sizes[called] for called, ops in same):
                        raise NotBenchmarkable("only some of its calls are selected")
                    benchmark = self._whole_module([called for called, _ in same])
                except NotBenchmarkable as why:
                    self.notes.append(f"{same[0][0].fqns[0]} is not kept whole: {why}")
                    continue
                self._keep(benchmark, [call for _, ops in same for call in ops])
                kept.update(called for called, _ in same)
        return kept

    def _whole_module(self, same: list[RecordedModule]) -> Json:
        fqns = [called.fqns[0] for called in same]
        self._step(f"a dry run of {fqns[0]}")
        try_alone(same[0].module, layer := as_one_layer(same[0], self._dtype))
        given = {key: value for key, value in layer.params.items() if value}
        return {"name": fqns[0], "op": "model", "module": fqns[0], **given, "count": len(same), "fqns": fqns}

    def sparsify(self, prunings: Sequence[Pruning], block: tuple[int, int]) -> list[str]:
        """Adds a benchmark for each sparse or pruned weight. Returns notes on those that were not pruned."""
        for product, calls in self._products:
            wanted = [levels for chosen, levels in prunings if is_within(product.weight.names, chosen)]
            if product.identity in self._sparse:
                self.pruned.append(self._with_weight(product, calls, 0))
            elif levels := sorted({level for each in wanted for level in each}):
                self._step(f"pruning {product.weight.names[0]}")
                self.pruned.append(self._at_levels(product, calls, levels, block))
        sparse = {name for names in self._sparse.values() for name in names}
        eligible = {name for product, _ in self._products for name in product.weight.names}
        read = dict.fromkeys(each.names for call in self._calls for each in call.tensors if each.names)
        unpruned: dict[str, None] = {}
        for chosen, _ in prunings:
            chosen_names = [effective_name(names[0]) for names in read if is_within(names, chosen)]
            # Choosing a module does not ask for its bias or its statistics to be pruned.
            weights = [name for name in chosen_names if name.endswith("weight") or name in eligible]
            unpruned |= dict.fromkeys(weights or chosen_names or sorted(chosen))
        reasons = {
            "already sparse, and used as they are": [name for name in unpruned if name in sparse],
            "not eligible, since only linear layers and plain 1x1 convolutions can be pruned": [
                name for name in unpruned if name not in sparse | eligible
            ],
        }
        return [f"{why}: {', '.join(names)}" for why, names in reasons.items() if names]

    def conversions(self) -> list[Json]:
        """Benchmarks of converting the layers' inputs and outputs to other layouts and back."""
        shapes: dict[tuple[str, tuple[str, ...]], list[list[int]]] = defaultdict(list)
        for (dtype, shape), layouts in self._conversions.items():
            shapes[dtype, tuple(sorted(layouts))].append(list(shape))
        return [
            {
                "name": "convert",
                "op": "convert",
                "matrix": {"input": inputs, "direction": ["to", "from"]},
                "backend": list(layouts),
                **({"dtype": dtype} if dtype != self._dtype else {}),
                "count": 0,
            }
            for (dtype, layouts), inputs in shapes.items()
        ]

    def _layer(self, layer: CapturedOp, calls: list[RecordedCall]) -> Json:
        if layer.call == BAGS:  # it keeps the real offsets, since the bags may be of unequal size
            offsets = self._saved.array(f"{calls[0].fqns[0]}.offsets", calls[0].arguments["offsets"].values)
            return self._benchmark(as_functional_bags(layer, calls[0], offsets), calls, ["dense"], len(calls))
        layer, layouts = after_dry_run(layer, self._layouts)
        for shape, _ in layout_conversions(workload_of(layer)) if layouts else ():
            self._conversions[layer.dtype, shape].update(layouts)
        return self._benchmark(layer, calls, ["dense", *layouts], len(calls))

    def _with_weight(self, product: WeightProduct, calls: list[RecordedCall], count: int) -> Json:
        file = self._saved.matrix(product.weight.names[0], product.matrix)
        layer = replace(product.layer, params=product.layer.params | {product.key: file})
        keys = self._benchmark(layer, calls, product.backends(None), count)
        return keys | {"name": keys["name"] if count else product.weight.names[0], "tags": ["pruned"]}

    def _at_levels(
        self, product: WeightProduct, calls: list[RecordedCall], levels: list[float], block: tuple[int, int]
    ) -> Json:
        name, matrix = product.weight.names[0], product.matrix
        side = square_side(block, matrix.shape)
        files = [
            self._saved.matrix(f"{name}-{level * 100:g}", pruned(matrix, level, block))
            | ({"block": side} if side else {})
            for level in levels
        ]
        layer = replace(product.layer, params=product.layer.params | {product.key: "$weight"})
        keys = self._benchmark(layer, calls, product.backends(side), 0)
        return keys | {"name": name, "matrix": {"weight": files}, "tags": ["pruned"]}

    def _benchmark(
        self, layer: CapturedOp, calls: list[RecordedCall], backends: list[str], count: int
    ) -> Json:
        given = {k: v for k, v in layer.params.items() if v} if layer.call else {"params": layer.params}
        return {
            "name": self._name(calls),
            "op": layer.op,
            **({"call": layer.call} if layer.call else {}),
            **given,
            **({"backend": backends} if backends else {}),
            **({"dtype": layer.dtype} if layer.dtype != self._dtype else {}),
            **({"cache": "cold"} if count and 2 * sum(call.cold for call in calls) > len(calls) else {}),
            "count": count,
            **({"fqns": [call.fqns[0] for call in calls]} if calls[0].fqns else {}),
        }

    def _name(self, calls: list[RecordedCall]) -> str:
        """The FQN of the first module that makes the call, and the op's name if that module makes others."""
        first, fqn = calls[0], next(iter(calls[0].fqns), ROOT)
        if fqn == ROOT:
            return first.name
        return fqn if first.leaf and len(self._ops[fqn]) == 1 else f"{fqn}:{first.name}"


def _count(calls: list[RecordedCall]) -> int:
    return sum(call.count for call in calls)


def _names(calls: list[RecordedCall]) -> str:
    return wording.first_few([*dict.fromkeys(call.name for call in calls)], MAX_OPS_NAMED)
