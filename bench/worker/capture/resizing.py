"""A recorded call with smaller tensors, or in another dtype.

Which sizes must change together is learnt by running the operator on meta tensors, which have no memory.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, islice
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from bench import wording
from bench.catalog.dtypes import FLOATING
from bench.grouping import group_by
from bench.serialisation import Json
from bench.worker.capture.recording import RecordedCall, RecordedTensor
from bench.worker.capture.translation import NotBenchmarkable, is_sparse
from bench.worker.gate.reference import dtype_name
from bench.worker.inputs.operator_arguments import items_of
from bench.worker.inputs.saved_tensors import INPUT_SIZES, ForwardOperator, is_gradient

MIN_SIZE = 2  # of an axis that shrinks: one of size 1 would broadcast, and fit any other
MAX_SUBSETS = 48  # that are tried of each kind, among the sizes that may have to change with one
MAX_SHAPES_NAMED = 6  # in the comment on a shrunk call
BATCH, OTHER, CHANNELS = range(3)  # the order in which axes shrink
_HALF = {"float16", "bfloat16"}
_SETTINGS = re.compile(
    r"dim|axis|stride|pad|dilation|kernel|shift|idx|ignore_index|reduction|mode|diagonal|step"
)
_WEIGHTS = re.compile(r"weight|bias|running_\w+|save_\w+")
_ON_IMAGES = re.compile(
    r"conv|pool|batch_norm|group_norm|instance_norm|upsample|pad\dd|pixel|grid_sampler|im2col"
)

Place = tuple[str, int, int]  # an argument, the position in it if it is a list, and the axis; -1 for a number
Sizes = dict[Place, int]


def in_dtype(call: RecordedCall, dtype: str, keeps_mixture: bool = True) -> RecordedCall:
    """With every floating tensor in this dtype. In mixed precision, what was float32 may stay so."""
    given = floating_dtypes(call)
    kept = {"float32"} if keeps_mixture and dtype in _HALF and given & _HALF else set()

    def converted(leaf: Any) -> Any:
        if isinstance(leaf, RecordedTensor) and leaf.dtype in given - kept:
            return replace(leaf, dtype=dtype)
        is_named = isinstance(leaf, torch.dtype) and dtype_name(leaf) in given - kept
        return getattr(torch, dtype) if is_named else leaf

    changed = tree_map(converted, _stated(call))
    if "half_to_float" in changed and not kept:
        changed["half_to_float"] = False
    return _with_arguments(call, changed)


def floating_dtypes(call: RecordedCall) -> set[str]:
    named = (dtype_name(each) for each in tree_leaves(_stated(call)) if isinstance(each, torch.dtype))
    widened = ["float32"] if call.arguments.get("half_to_float") else []
    return {*(each.dtype for each in call.tensors), *named, *widened} & FLOATING.keys()


def shrunk(call: RecordedCall, limit: int) -> RecordedCall:
    """With no input or result of over `limit` elements. Raises NotBenchmarkable if it cannot be."""
    if any(is_sparse(each) and math.prod(each.shape) > limit for each in call.tensors):
        raise NotBenchmarkable("a sparse tensor is not shrunk")
    if call.name.startswith(("_foreach_", "_fused_", "_amp_")) and isinstance(call.args[0], list):
        given = tree_map_only(RecordedTensor, partial(_shrunk_alone, limit), _stated(call))
        has_fewer = True
    else:
        given, has_fewer = _Shrinker(call, limit).arguments()
    given = tree_map_only(RecordedTensor, lambda t: _resized(t, t.shape) if _extent(t) > limit else t, given)
    if given == _stated(call):
        return call
    how = "in its channels or features too" if has_fewer else "with its channels and features kept"
    shapes = wording.first_few([wording.shape(each.shape) for each in call.tensors], MAX_SHAPES_NAMED)
    changes = *call.changes, f"it is shrunk, {how}"
    return replace(_with_arguments(call, given), changes=changes, own_shapes=shapes)


def _shrunk_alone(limit: int, tensor: RecordedTensor) -> RecordedTensor:
    """Equal shapes in an optimiser's lists stay equal."""
    shape = list(tensor.shape)
    while math.prod(shape) > limit and max(shape) > MIN_SIZE:
        shape[shape.index(max(shape))] = -(-max(shape) // 2)
    return tensor if tuple(shape) == tensor.shape else _resized(tensor, shape)


class _Shrinker:
    def __init__(self, call: RecordedCall, limit: int) -> None:
        self._call, self._limit, self._given = call, limit, _stated(call)
        self._forward = ForwardOperator.of(call.op, call.arguments)
        # A backward operator may check no size, so its forward operator decides those that follow from it.
        self._derived: list[str] = []
        if self._forward and self._forward.has_input(self._given) and self._is_derivable():
            self._derived = [*filter(is_gradient, self._given)][:1] + list(self._forward.saved)
        places = list(self._places())
        self._own: Sizes = {place: size for place, size, _ in places}
        self._ranks = {place: rank for place, _, rank in places}
        self._is_checked = True
        if self._shapes(self._own) is None:  # its result's size depends on values, as nonzero's does
            self._is_checked = False
        self._own_shapes = self._shapes(self._own) or []

    def arguments(self) -> tuple[Json, bool]:
        """With whether they have fewer channels."""
        sizes, excess, earlier = self._own, self._excess(self._own), []
        groups = self._groups() if excess else []
        while excess:
            groups.sort(
                key=lambda group: (max(map(self._ranks.__getitem__, group)), -min(sizes[p] for p in group))
            )
            for group in groups:
                if (smaller := _halved(sizes, group)) and (left := self._excess(smaller)) < excess:
                    earlier.append(({place: sizes[place] for place in group}, smaller))
                    sizes, excess = smaller, left
                    break
            else:
                raise NotBenchmarkable(
                    f"no sizes were found that it takes with at most {self._limit:,} elements"
                )
        for before, after in reversed(earlier):  # a batch may fit again now that there are fewer channels
            if all(sizes[place] == after[place] for place in before) and not self._excess(sizes | before):
                sizes = sizes | before
        has_fewer = any(self._ranks[place] == CHANNELS and sizes[place] < self._own[place] for place in sizes)
        return self._given if sizes == self._own else self._at(sizes), has_fewer

    def _places(self) -> Iterator[tuple[Place, int, int]]:
        """Each size that may change, with its value and its rank in the order of shrinking."""
        kinds = {each.name: str(each.type) for each in self._call.op._schema.arguments}
        fixed = ["indices", "offsets"] if self._call.name == "embedding_bag" else self._derived
        for name, value in self._given.items():
            for position, item in enumerate(items_of(value) if name not in fixed else ()):
                if isinstance(item, RecordedTensor):
                    has_kernel = name == "weight" and "conv" in self._call.name
                    for axis, size in enumerate(item.shape[: 2 if has_kernel else None]):
                        yield (name, position, axis), size, self._rank(name, item.shape, item.strides, axis)
                elif type(item) is int and "int" in kinds[name] and not _SETTINGS.search(name):
                    rank = self._rank(name, value, None, position) if name in INPUT_SIZES else BATCH
                    yield (name, position, -1), item, rank

    def _rank(self, name: str, shape: Sequence[int], strides: tuple[int, ...] | None, axis: int) -> int:
        rank, steps = len(shape), strides or ()
        is_transposed_weight = name == "mat2" and rank == 2 and steps[:1] == (1,)
        if _WEIGHTS.fullmatch(name) or is_transposed_weight:
            return CHANNELS
        if _ON_IMAGES.search(self._call.name) or (rank > 3 and shape[-1] == shape[-2]):
            features = 1
        else:
            features = steps.index(1) if 1 in steps else rank - 1
        return CHANNELS if axis == features and rank > 1 else OTHER if axis and rank > 2 else BATCH

    def _groups(self) -> list[list[Place]]:
        """For each size, the fewest others that the operator lets it be halved with."""
        found: list[list[Place]] = []
        for candidates in self._same_axes, self._equal_sizes, self._related_sizes:
            taken = {*chain(*found)}
            free = [place for place, size in self._own.items() if size > MIN_SIZE and place not in taken]
            for place in free:
                if not any(place in group for group in found) or candidates == self._related_sizes:
                    halved = ((group, _halved(self._own, group)) for group in candidates(place, free))
                    valid = (group for group, sizes in halved if sizes and self._excess(sizes) < math.inf)
                    found += [group for group in map(sorted, islice(valid, 1)) if group not in found]
        return found

    def _same_axes(self, place: Place, free: list[Place]) -> Iterator[list[Place]]:
        """Of each tensor, counted from the front and from the back. Few equal sizes are then left to try."""
        equal = [each for each in free if self._own[each] == self._own[place]]
        for step in (1, -1) if self._is_checked else ():
            yield [each for each in equal if self._axis(each, step) == self._axis(place, step)]

    def _equal_sizes(self, place: Place, free: list[Place]) -> Iterator[list[Place]]:
        equal = [each for each in free if self._own[each] == self._own[place]]
        others = [each for each in equal if each != place]
        if self._is_checked:
            yield from ([place, *some] for some in _subsets(others, range(len(others))))
        yield equal

    def _related_sizes(self, place: Place, free: list[Place]) -> Iterator[list[Place]]:
        """For a size that is a product or a sum of others, or a part of one."""
        if not self._is_checked:
            return
        classes = group_by((each for each, size in self._own.items() if size > 1), self._own.__getitem__)
        equal = classes.pop(self._own[place])
        nearest = sorted(free, key=lambda each: abs(self._axis(each, 1)[0] - self._axis(place, 1)[0]))
        yield from ([place, other] for other in nearest[:MAX_SUBSETS] if other not in equal)
        yield from ([*equal, *chain(*some)] for some in _subsets(list(classes.values()), range(1, 4)))

    def _axis(self, place: Place, step: int) -> tuple[int, bool]:
        """Of a tensor, or in a list of sizes. A weight's axes line up with others' only from the back."""
        name, position, axis = place
        items = list(items_of(self._given[name]))
        at, rank = (position, len(items)) if axis < 0 else (axis, len(items[position].shape))
        return (at, bool(_WEIGHTS.fullmatch(name))) if step == 1 else (at - rank, False)

    def _excess(self, sizes: Sizes) -> float:
        """Zero if every tensor fits, and infinite if the operator does not take these sizes."""
        if (shapes := self._shapes(sizes)) is None:
            return math.inf
        pairs = zip(shapes, self._own_shapes, strict=False)
        if any(len(new) != len(old) or (0 in new and 0 not in old) for new, old in pairs):
            return math.inf
        return sum(
            math.log(math.prod(each) / self._limit) for each in shapes if math.prod(each) > self._limit
        )

    def _shapes(self, sizes: Sizes) -> list[tuple[int, ...]] | None:
        try:
            given = _on_meta(self._at(sizes))
            call = _with_arguments(self._call, given)
            if "conv" in call.name and not _channels_agree(call):
                return None
            output = call.op(*call.args, **call.kwargs) if self._is_checked else ()
        except Exception:
            return None
        return [tuple(each.shape) for each in tree_leaves((given, output)) if torch.is_tensor(each)]

    def _at(self, sizes: Sizes) -> Json:
        def rebuilt(name: str, position: int, item: Any) -> Any:
            if not isinstance(item, RecordedTensor):
                return sizes.get((name, position, -1), item)
            shape = tuple(sizes.get((name, position, axis), size) for axis, size in enumerate(item.shape))
            return item if shape == item.shape else _resized(item, shape)

        given: Json = {
            name: [rebuilt(name, *each) for each in enumerate(value)]
            if isinstance(value, list | tuple)
            else rebuilt(name, 0, value)
            for name, value in self._given.items()
        }
        if self._derived and sizes != self._own:
            for name, result in self._forward_results(given).items():
                # A saved tensor that only some devices use may be empty here, or in the job.
                if (old := given.get(name)) and (is_gradient(name) or (result.numel() and all(old.shape))):
                    given[name] = _resized(old, result.shape) if old.shape != result.shape else old
        return given

    def _forward_results(self, given: Json) -> dict[str, torch.Tensor]:
        assert self._forward
        return self._forward.results(self._call.arguments | _on_meta(given), "meta")

    def _is_derivable(self) -> bool:
        try:
            name, output = next(iter(self._forward_results(self._given).items()))
            return bool(self._given[name].shape == output.shape)
        except Exception:
            return False


def _channels_agree(call: RecordedCall) -> bool:
    """A convolution on meta tensors checks only some of this."""
    given = call.arguments
    if not {"input", "weight", "groups"} <= given.keys():
        return True
    (whole, in_group, *kernel), groups = given["weight"].shape, given["groups"]
    is_transposed = given.get("transposed") or "transpose" in call.name
    inputs, outputs = (whole, in_group * groups) if is_transposed else (in_group * groups, whole)
    biases = given.get("bias_sizes") or ([] if given.get("bias") is None else given["bias"].shape)
    has_inputs = given["input"].shape[-len(kernel) - 1] == inputs
    return has_inputs and not whole % groups and {*biases} <= {0, outputs}


def _halved(sizes: Sizes, group: list[Place]) -> Sizes | None:
    """Unequal sizes keep their ratio, so they are divided by their least common factor."""
    values = {sizes[place] for place in group}
    common = math.gcd(*values)
    factor = 2 if len(values) == 1 else next((n for n in (2, 3, 5, 7) if common % n == 0), 0)
    if not factor or any(-(-sizes[place] // factor) < (MIN_SIZE if place[2] >= 0 else 1) for place in group):
        return None
    return sizes | {place: -(-sizes[place] // factor) for place in group}


def _subsets(items: list[Any], lengths: range) -> Iterator[tuple[Any, ...]]:
    return islice(chain.from_iterable(combinations(items, length) for length in lengths), MAX_SUBSETS)


def _resized(tensor: RecordedTensor, shape: Iterable[int]) -> RecordedTensor:
    """Its axes keep their order in memory. An expanded one stays so, and a gap is one element wide."""
    sizes, old = tuple(shape), tensor.strides
    if not old or len(old) != len(sizes):
        return RecordedTensor(sizes, tensor.dtype, None, (), None)
    strides, step, old_step = [0] * len(sizes), 1, 1
    for axis in sorted((a for a in range(len(sizes)) if old[a]), key=lambda a: (old[a], tensor.shape[a])):
        strides[axis] = step + (old[axis] > old_step and sizes[axis] > 1)
        step, old_step = strides[axis] * sizes[axis], old[axis] * tensor.shape[axis]
    return RecordedTensor(sizes, tensor.dtype, tuple(strides), (), None)


def _extent(tensor: RecordedTensor) -> int:
    return sum((size - 1) * step for size, step in zip(tensor.shape, tensor.strides or (), strict=False))


def _on_meta(given: Json) -> Json:
    def blank(tensor: RecordedTensor) -> torch.Tensor:
        made = torch.empty(tensor.shape, dtype=getattr(torch, tensor.dtype), device="meta")
        return made.new_empty_strided(tensor.shape, tensor.strides) if tensor.strides else made

    placed = dict.fromkeys(given.keys() & {"device"}, "meta")
    return dict(tree_map_only(RecordedTensor, blank, given)) | placed


def _stated(call: RecordedCall) -> Json:
    names = (each.name for each in call.op._schema.arguments)
    return dict(zip(names, call.args, strict=False)) | call.kwargs


def _with_arguments(call: RecordedCall, given: Json) -> RecordedCall:
    values = list(given.values())
    return replace(
        call, args=tuple(values[: len(call.args)]), kwargs={name: given[name] for name in call.kwargs}
    )
