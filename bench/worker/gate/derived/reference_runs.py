"""Calls the reference: once on the case's own dtypes, and then in float64 as often as is needed."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from bench.worker.gate.bounds.builtin_bounds import Precision
from bench.worker.gate.comparing.observed_output import Observation, observe, tensors_in
from bench.worker.gate.derived.disturbed_runs import Noise, rounded
from bench.worker.gate.derived.factorisations import canonical_form
from bench.worker.gate.derived.float64_run import Float64Run
from bench.worker.gate.derived.operator_call import Watcher
from bench.worker.gate.reference import Factors, in_float64, is_inexact, widened
from bench.worker.inputs.input_values import Tensors
from bench.worker.process.error_messages import is_out_of_memory

OWN_ROUNDINGS = 4  # to the case's dtype, that a composite op may make on the way to an element
SUM_ROUNDINGS = 512  # in the accumulator: a running sum of some 100,000 terms
DEVIATIONS = 4  # of an element's movement under noise, that its bound allows


def allowed_share(dtype: torch.dtype) -> float:
    """The relative error that is allowed to a well-conditioned result."""
    precision = Precision(dtype.to_real())
    return OWN_ROUNDINGS * precision.unit + SUM_ROUNDINGS * precision.accumulator


@dataclass(frozen=True)
class Ran:
    """One call of the reference."""

    seen: Observation
    outputs: Tensors  # the tensors themselves
    inputs: Tensors  # as the call left them


@dataclass
class ReferenceRuns:
    function: Callable[[Tensors], Any]
    values: Tensors
    constant: Collection[str]  # the inputs that get no noise
    canonical: Callable[[Any], Any] | None
    dtypes: dict[str, torch.dtype] = field(default_factory=dict)  # the precision of each floating input
    watched: bool = True  # False for a reference that cannot run under a dispatch mode
    factors: list[Factors] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.values = {name: tensor.to_dense() for name, tensor in self.values.items()}
        self.wide = {name: in_float64(tensor) for name, tensor in self.values.items()}
        self._generator_state = torch.get_rng_state()

    def call(
        self,
        inputs: Tensors,
        mode: Watcher | None,
        noise: Noise | None = None,
        copied: Collection[str] | None = None,
    ) -> Ran:
        """Every call draws the same random numbers. `noise` goes on the results that `canonical` is given.

        For a reference that is known to keep no tensor, `copied` names the inputs that it may write to.
        """
        copies = inputs | {name: inputs[name].clone() for name in (inputs if copied is None else copied)}
        mode = mode if self.watched else None
        if isinstance(mode, Float64Run):
            mode.start(copies)
        torch.set_rng_state(self._generator_state)
        with mode or nullcontext():
            output = self.function(copies)
        if self.canonical:
            for tensor in tensors_in(output).values() if noise else ():
                if (
                    noise
                    and is_inexact(tensor)
                    and tensor.layout == torch.strided
                    and 0 not in tensor.stride()
                ):
                    tensor.data.copy_(self.noisy(tensor.detach(), self.dtype, noise))
            with mode or nullcontext():
                output = self.canonical(output)
        return Ran(observe(output, copy=copied is None), tensors_in(output), copies)

    def results(self, ran: Ran, noise: Noise | None = None) -> Tensors:
        """The outputs in canonical form and the inputs, with complex numbers as pairs."""
        outputs = dict(ran.seen.tensors)
        for place in (place for each in self.factors for place in each.by_role.values()):
            if noise and is_inexact(outputs[place.name]):
                outputs[place.name] = self.noisy(outputs[place.name], getattr(torch, place.dtype), noise)
        outputs = canonical_form(outputs, self.factors, check_dtypes=False)
        return {name: widened(tensor.detach()) for name, tensor in (ran.inputs | outputs).items()}

    def attempt(
        self, inputs: Tensors, mode: Float64Run, like: Tensors | None = None, noise: Noise | None = None
    ) -> Tensors:
        """The results of a disturbed call. With `like`, only those that have its names and shapes."""
        try:
            found = self.results(self.call(inputs, mode, noise), noise)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            return {}  # the disturbance left the op's domain; the bound is then the tighter for it
        if like is None:
            return found
        return {n: found[n] for n, tensor in like.items() if n in found and found[n].shape == tensor.shape}

    @property
    def dtype(self) -> torch.dtype:
        return max(self.dtypes.values(), key=allowed_share, default=torch.float32)

    @property
    def varied(self) -> Sequence[str]:
        return [name for name in self.dtypes if name not in self.constant]

    def noisy_inputs(self, noise: Noise) -> Tensors:
        """Noise on the inputs stands for the rounding inside any one operator."""
        return self.wide | {
            name: self.noisy(self.wide[name], self.dtypes[name], noise) for name in self.varied
        }

    @staticmethod
    def noisy(tensor: Tensor, dtype: torch.dtype, noise: Noise) -> Tensor:
        return rounded(noise.added(tensor, allowed_share(dtype) / DEVIATIONS), dtype.to_real())
