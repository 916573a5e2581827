"""Honest algorithms whose error is larger than a plain sum's. Each is allowed only where it can occur."""

import platform
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from bench.worker.gate.bounds.builtin_bounds import Precision, winograd_error
from bench.worker.gate.derived.operator_call import OperatorCall, Watcher
from bench.worker.gate.derived.uncompiled import uncompiled
from bench.worker.gate.reference import Expected, Reference
from bench.worker.inputs.input_values import Draw, Tensors

DERIVED_SPLIT_K_FACTOR = 2  # a derived bound already allows about 16 parts, and this allows 64
_RECURRENCES = torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu


@dataclass(frozen=True)
class Algorithm:
    note: str  # for a result that passed only with this algorithm's allowance
    filter_size: int = 0  # of the convolutions that it computes


SPLIT_K = Algorithm("its error fits a split-K product, whose partial sums are rounded to half precision")
WINOGRAD = Algorithm("its error fits a Winograd convolution, F(4x4, 3x3), and not a direct one", 3)
WINOGRAD_5X5 = Algorithm(
    "its error fits only cuDNN's Winograd convolution, F(9x9, 5x5), which is less precise than float16; "
    "native@cuda checks it without cuDNN",
    5,
)


def may_split_k(dtype: torch.dtype, device: str, users_code: bool) -> bool:
    """torch's CPU kernels never do. cuBLAS may, and a user's kernel is held to the same switches."""
    switches = torch.backends.cuda.matmul
    allowed = {
        torch.float16: switches.allow_fp16_reduced_precision_reduction,
        torch.bfloat16: switches.allow_bf16_reduced_precision_reduction,
    }
    return bool(allowed.get(dtype)) and (users_code or device.startswith("cuda"))


def winograd_algorithms(dtype: torch.dtype, device: str, users_code: bool) -> list[Algorithm]:
    """oneDNN on x86 uses none unless it is asked. cuDNN may, and so may the libraries for ARM."""
    if dtype != torch.float32:
        return []
    on_arm = platform.machine().lower() in ("arm64", "aarch64")
    return [WINOGRAD] * (users_code or device != "cpu" or on_arm) + [WINOGRAD_5X5] * _has_cudnn(device)


def derived_algorithms(
    device: str, run: Callable[[Tensors], Any], draw: Draw, reference: Reference
) -> Iterator[tuple[Algorithm, Reference]]:
    """`run` is the reference. A derived bound in float32 is wide enough for F(4x4, 3x3) as it is."""
    if reference.split_k and may_split_k(getattr(torch, reference.split_k), "cpu", users_code=True):
        yield (
            SPLIT_K,
            reference.changed(lambda each: replace(each, bound=each.bound * DERIVED_SPLIT_K_FACTOR)),
        )
    if _has_cudnn(device) and (channels := cudnn_layers(run, draw.values).channels_5x5):
        precision = Precision(torch.float32, winograd=WINOGRAD_5X5.filter_size)

        def widened(each: Expected) -> Expected:
            if not (each.sums and each.value.is_floating_point()):
                return each
            # The convolution's terms are not known, so the size of the result stands for theirs.
            squares = each.value.nan_to_num(0.0, 0.0, 0.0).square().mean()
            return replace(each, bound=each.bound + winograd_error(squares, channels, precision))

        yield WINOGRAD_5X5, reference.changed(widened)


def _has_cudnn(device: str) -> bool:
    return device.startswith("cuda") and bool(torch.backends.cudnn.enabled)


@dataclass
class CudnnLayers:
    """A function's float32 layers that cuDNN would compute on CUDA."""

    found: bool = False
    channels_5x5: int = 0  # the most that a 5x5 convolution with stride and dilation 1 sums over


def cudnn_layers(run: Callable[[Tensors], Any], values: Tensors) -> CudnnLayers:
    """Runs the function once, on copies of these values on the CPU."""
    layers = CudnnLayers()

    class Convolutions(Watcher):
        def handle(self, call: OperatorCall) -> Any:
            if call.func is torch.ops.aten.convolution.default and call.args[1].dtype == torch.float32:
                weight, stride, dilation = (call.named[name] for name in ("weight", "stride", "dilation"))
                layers.found = True
                if weight.shape[2:] == (5, 5) and {*stride, *dilation} == {1}:
                    layers.channels_5x5 = max(layers.channels_5x5, weight.shape[1])
            return call.run()

    class Recurrences(TorchFunctionMode):  # which the CPU has taken apart before they reach a dispatch mode
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            layers.found |= func in _RECURRENCES and args[0].dtype == torch.float32
            return func(*args, **(kwargs or {}))

    # A reference that cannot run like this shows no layer, and keeps the tighter bound.
    with torch.random.fork_rng(devices=[]), uncompiled(), suppress(Exception):
        copies = {name: tensor.to_dense().clone() for name, tensor in values.items()}
        with Convolutions(), Recurrences():
            run(copies)
    return layers
