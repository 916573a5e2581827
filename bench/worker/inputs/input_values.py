"""A case's input values, on the CPU and in its dtype, before they are placed on a backend."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from bench.catalog.op import Workload
from bench.catalog.tensor_specs import TensorSpec
from bench.records import CaseFailure
from bench.serialisation import Json
from bench.worker.inputs import random_values, sparsity_patterns
from bench.worker.inputs.disk_cache import Cache, Entry
from bench.worker.inputs.operator_domains import Domain
from bench.worker.inputs.random_values import CHUNK
from bench.worker.placement.layouts import with_strides

Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Draw:
    """One set of input values, by operand: dense, or coalesced COO for a sparse spec. Never written to."""

    values: Tensors
    key: Json  # names the values, for the cache
    number: int = 0
    varied: str = ""  # in words, how its values are of another kind than the case's own
    weights: Tensors = field(default_factory=dict)  # that its modules hold in place of their constants
    # Moves an operand or an incoming gradient to the memory that a variation wants.
    arranged: Callable[[str, torch.Tensor], torch.Tensor] = lambda name, tensor: tensor


class Inputs:
    def __init__(
        self, workload: Workload, dtype: str, cache: Cache, data: Path, domain: Domain | None = None
    ) -> None:
        self._workload, self._dtype, self._cache, self._data = workload, dtype, cache, data
        self._domain = domain or Domain()

    def draw(self, number: int = 0, renewed: Collection[str] = (), other: str | None = None) -> Draw:
        """Draw 0 is what is timed. Later ones give the `renewed` operands new values in the same places.

        With `other`, those are of that kind among `OTHER_VALUES`, whatever their specs say.
        """
        specs = {name: operand.spec for name, operand in self._workload.operands.items()}
        # Constants and files are part of what the suite asks for, and vary only if nothing else can.
        varied = [name for name in renewed if specs[name].random] or renewed
        values: Tensors = {}
        key: Json = {}
        for position, (name, spec) in enumerate(specs.items()):
            dtype = getattr(torch, spec.dtype or self._dtype)
            seed = [position, _seed(spec), number if name in varied else 0]
            key[name] = [*seed, str(dtype), spec.strides, spec.sprinkle]
            values[name] = self._values(name, spec, dtype, seed, key[name])
            if other and name in renewed:
                key[name], replaced = (
                    [*key[name], other],
                    random_values.other_values(other, values[name], name),
                )
                values[name] = with_strides(replaced, spec.strides) if spec.strides else replaced
            if logits := self._workload.operands[name].predicted_by:
                key[name] = [*key[name], "predicted by", key[logits]]
                values[name] = _half_predicted(values[name], values[logits])
        domain = self._domain
        values = domain.in_range(values | domain.indices(values, key))
        return Draw(
            domain.with_saved(values, key), key | {"saved": domain.key} if domain.saved else key, number
        )

    def _values(
        self, name: str, spec: TensorSpec, dtype: torch.dtype, seed: list[object], key: object
    ) -> torch.Tensor:
        def make() -> Entry:
            values = torch.empty(spec.stored, dtype=dtype)
            for place, chunk in zip(values.split(CHUNK), self._chunks(spec, dtype, seed), strict=True):
                if dtype.is_floating_point and chunk.numel() and not _fits(chunk, dtype):
                    reason = f"the values of {name} do not fit {dtype}".replace("torch.", "")
                    raise CaseFailure("unsupported", reason)
                place.copy_(chunk)
            if spec.sprinkle and values.numel():
                random_values.sprinkle(values, spec.sprinkle)
            if not spec.sparse:
                values = values.view(spec.shape)
                # Where strides overlap, elements share a value.
                return None, {"values": with_strides(values, spec.strides) if spec.strides else values}
            return None, {"values": values, "indices": self._indices(spec, seed)}

        parts = self._cache.fetch(key, make)[1]
        if not spec.sparse:
            return parts["values"]
        return torch.sparse_coo_tensor(parts["indices"], parts["values"], spec.shape, is_coalesced=True)

    def _chunks(self, spec: TensorSpec, dtype: torch.dtype, seed: list[object]) -> Iterator[torch.Tensor]:
        """The stored values in a wider type, a few at a time, so that there is no wide copy of them all."""
        source = random_values.generator(*seed)
        is_rescaled = seed[-1] and not spec.random and dtype.is_floating_point
        factor = 0.5 + torch.rand((), dtype=torch.float64, generator=source) / 4 if is_rescaled else None
        raw = self._raw(f"{spec.digest}.values", torch.float64) if spec.file else None
        for start in range(0, max(spec.stored, 1), CHUNK):
            count = min(CHUNK, spec.stored - start)
            values = random_values.fill(spec, count, dtype, source) if raw is None else raw[start:][:count]
            if spec.scale != 1 or spec.offset != 0:
                values = values if values.is_floating_point() else values.double()
                values.mul_(spec.scale).add_(spec.offset)
            yield values if factor is None else values.mul_(factor)

    def _indices(self, spec: TensorSpec, seed: list[object]) -> torch.Tensor:
        if spec.file:
            return self._raw(f"{spec.digest}.indices", torch.int64).view(len(spec.shape), spec.stored)
        flat = sparsity_patterns.positions(spec, random_values.generator(*seed[:-1], "pattern"))
        steps = torch.empty(spec.shape, device="meta").stride()
        return torch.stack([flat // step % size for step, size in zip(steps, spec.shape, strict=True)])

    def _raw(self, name: str, dtype: torch.dtype) -> torch.Tensor:
        content = bytearray((self._data / name).read_bytes())
        return torch.frombuffer(content, dtype=dtype) if content else torch.empty(0, dtype=dtype)


def _half_predicted(classes: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    """Classes that were all random would give nearly the same mean loss whichever of them a kernel read."""
    is_predicted = (torch.arange(classes.numel()) % 2 == 1).view(classes.shape)
    return logits.argmax(1).where(is_predicted, classes).contiguous()


def _fits(values: torch.Tensor, dtype: torch.dtype) -> bool:
    """Asked before the cast, which for some float8 types clips where others overflow."""
    limits = torch.finfo(dtype)
    return all(abs(float(end)) <= limits.max * (1 + limits.eps / 4) for end in values.aminmax())


def _seed(spec: TensorSpec) -> Json:
    """The part of a spec that its values depend on, which leaves out its layout and its file's path."""
    block = spec.block if spec.pattern == "block" else None
    return replace(
        spec, layout=None, strides=None, storage_offset=0, sprinkle=None, dtype=None, file=None, block=block
    ).canonical()
