"""The backward call alone, on a graph that one forward call has built."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from bench import wording
from bench.catalog.op import Workload
from bench.catalog.variations import GRADIENT
from bench.records import CaseFailure
from bench.worker.gate.comparing.observed_output import Observation, plain, tensors_in
from bench.worker.gate.reference import is_inexact
from bench.worker.inputs import random_values
from bench.worker.inputs.disk_cache import Cache, Entry
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.measure.cold_cache import Variables
from bench.worker.placement.buffers import is_sparse, refill
from bench.worker.placement.prepared_call import Forward


def seed_name(position: int) -> str:
    return f"seed{position}"


def gradient_name(operand: str) -> str:
    return f"the gradient of {operand}"


def floating_outputs(output: Any) -> list[torch.Tensor]:
    """The real and the complex ones."""
    return list(filter(is_inexact, tensors_in(output).values()))


class Backward:
    """The backward call. Its draw has the incoming gradients too, zero where `kinks` marks an output."""

    statement = "kernel(outputs, leaves, seeds, retain_graph=True, allow_unused=True)"

    def __init__(
        self,
        forward: Forward,
        workload: Workload,
        kinks: Callable[[Draw], torch.Tensor | None],
        cache: Cache | None = None,
    ) -> None:
        self._forward, self._shape, self._kinks = forward, workload.output, kinks
        self._cache = cache or Cache(None)
        self._wanted = [name for name, operand in workload.operands.items() if operand.differentiable]
        self.kernel: Callable[..., Any] = torch.autograd.grad
        self.renewable = forward.renewable
        self._seeds: Tensors = {}
        self.variables = self._graph(forward.variables, forward.leaves)

    @property
    def draw(self) -> Draw:
        return with_seeds(self._forward.draw, self._seeds)

    @property
    def inputs(self) -> Tensors:
        return {name: tensor for name, tensor in self._forward.inputs.items() if name in self._wanted}

    def load(self, draw: Draw) -> None:
        self._forward.load(draw)
        self._seeds = {}
        fresh = self._graph(self._forward.variables, self._forward.leaves)
        self.variables = fresh | {"seeds": refill(self.variables["seeds"], fresh["seeds"])}

    def copy(self) -> Variables:
        return self._graph(*self._forward.copy_with_leaves())

    def restore(self, names: list[str], copies: list[Variables]) -> None:
        """A backward call must not write to its inputs, so there is nothing to undo."""

    def observe(self, output: Any) -> Observation:
        seen = Observation("gradients")
        for name, leaf, gradient in zip(self._wanted, self.variables["leaves"], output, strict=True):
            label = gradient_name(name)
            if gradient is None:
                seen.tensors[label] = torch.zeros(leaf.shape, dtype=leaf.dtype)
                seen.absent.add(label)
                continue
            seen.tensors[label] = plain(gradient, label, seen.notes)
            if is_sparse(gradient) and is_sparse(leaf):
                # torch.sparse.mm keeps a gradient to its operand's pattern, and `@` does not. Both are right.
                outside = self._forward.draw.values[name].to_dense() == 0
                seen.may_be_omitted[label] = outside & (seen.tensors[label] == 0)
        return seen

    def _graph(self, variables: Variables, leaves: Tensors) -> Variables:
        forward = self._forward
        random_values.seed_kernels(forward.draw.number)
        result = eval(forward.statement, {"torch": torch, "kernel": forward.kernel}, variables)
        compared = forward.canonical(result) if forward.canonical else result
        # A sparse result would otherwise keep the incoming gradient to its own pattern.
        outputs = [o.to_dense(masked_grad=False) if is_sparse(o) else o for o in floating_outputs(compared)]
        shapes = [tuple(output.shape) for output in outputs]
        if self._shape is not None and shapes != [self._shape]:
            got = " and ".join(map(wording.shape, shapes)) or "no floating tensor"
            raise CaseFailure("wrong", f"the forward call gave {got}, not {wording.shape(self._shape)}")
        if not any(output.requires_grad for output in outputs):
            raise CaseFailure("wrong", "no output has a gradient: autograd does not see through this call")
        if not self._seeds:
            self._seeds = drawn_seeds(forward.draw, outputs, self._cache)
            # At a tie or a kink several gradients are right, so none is sent back through it.
            if (kinks := self._kinks(forward.draw)) is not None:
                self._seeds = {name: seed.masked_fill(kinks, 0) for name, seed in self._seeds.items()}
        pairs = [pair for pair in zip(outputs, self._seeds.values(), strict=True) if pair[0].requires_grad]
        outputs, seeds = [output for output, _ in pairs], [_laid_out_like(*pair) for pair in pairs]
        seeds = [forward.draw.arranged(GRADIENT, seed) for seed in seeds]
        if forward.canonical:  # its own backward pass is taken here, so that it is not timed
            own = [output for output in floating_outputs(result) if output.requires_grad]
            seeds = list(torch.autograd.grad(outputs, own, seeds, retain_graph=True, materialize_grads=True))
            outputs = own
        return {"outputs": outputs, "leaves": [leaves[name] for name in self._wanted], "seeds": seeds}


def drawn_seeds(draw: Draw, outputs: Sequence[torch.Tensor], cache: Cache) -> Tensors:
    """The incoming gradients, for outputs of these shapes and dtypes."""

    def drawn(position: int, output: torch.Tensor) -> torch.Tensor:
        def make() -> Entry:
            wide = torch.promote_types(output.dtype.to_real(), torch.float32)
            source = random_values.generator("gradient", position, draw.number, output.shape)
            parts = [
                random_values.normal(output.numel(), wide, source) for _ in range(1 + output.is_complex())
            ]
            values = torch.complex(*parts) if output.is_complex() else parts[0]
            return None, {"values": values.view(output.shape).to(output.dtype)}

        key = "gradient", position, draw.number, output.shape, str(output.dtype)
        seed = cache.fetch(key, make)[1]["values"]
        return draw.arranged(GRADIENT, seed).contiguous()  # with a stride of 0, elements share a value

    return {seed_name(position): drawn(position, output) for position, output in enumerate(outputs)}


def with_seeds(draw: Draw, seeds: Tensors) -> Draw:
    forms = [[str(seed.dtype), seed.shape] for seed in seeds.values()]
    return replace(draw, values=draw.values | seeds, key=draw.key | {"": [draw.number, forms]})


def _laid_out_like(output: torch.Tensor, seed: torch.Tensor) -> torch.Tensor:
    return seed.to_mkldnn() if output.is_mkldnn else torch.empty_like(output.detach()).copy_(seed)
