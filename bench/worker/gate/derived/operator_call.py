"""One call of a torch operator, as a dispatch mode sees it, which can be repeated on other operands."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from bench.worker.gate.answers import spare_hardware
from bench.worker.gate.reference import is_inexact

# An operator, and how many calls of it came before: the same in each run of a function.
CallKey = tuple[Any, int]

BLAS_PRODUCTS = {"mm", "addmm", "bmm", "baddbmm", "mv", "addmv"}
PRODUCTS = BLAS_PRODUCTS | {"addbmm", "convolution", "convolution_backward"}
ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
LARGE_OPERAND = 2**15  # elements
WINDOW_ELEMENTS = 2**20  # of a convolution, that are copied out at a time


class OperatorCall:
    def __init__(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any], number: int) -> None:
        self.func, self.args, self.kwargs, self.key = func, args, kwargs, (func, number)
        self.name: str = func.overloadpacket.__name__

    @cached_property
    def leaves(self) -> list[Any]:
        return list(_leaves([*self.args, *self.kwargs.values()]))

    @cached_property
    def tensors(self) -> list[Tensor]:
        return [leaf for leaf in self.leaves if is_dense(leaf)]

    @cached_property
    def operands(self) -> list[Tensor]:
        """The dense floating tensors among the arguments."""
        return [tensor for tensor in self.tensors if is_inexact(tensor)]

    @cached_property
    def scalars(self) -> list[float]:
        return [leaf for leaf in self.leaves if isinstance(leaf, float)]

    @cached_property
    def named(self) -> dict[str, Any]:
        """Each argument by its name in the schema, with the defaults."""
        schema = self.func._schema.arguments
        given = {each.name: value for each, value in zip(schema, self.args, strict=False)} | self.kwargs
        return {each.name: given.get(each.name, each.default_value) for each in schema}

    @cached_property
    def written(self) -> list[Tensor]:
        """The arguments that the operator writes to."""
        if not self.func._schema.is_mutable:
            return []
        names = (a.name for a in self.func._schema.arguments if a.alias_info and a.alias_info.is_write)
        return [leaf for leaf in _leaves([self.named[name] for name in names]) if isinstance(leaf, Tensor)]

    def mapped(self, change: Callable[[Any], Any]) -> "OperatorCall":
        def apply(value: Any) -> Any:
            return list(map(apply, value)) if isinstance(value, list | tuple) else change(value)

        kwargs = {name: apply(value) for name, value in self.kwargs.items()}
        return OperatorCall(self.func, apply(self.args), kwargs, self.key[1])

    @property
    def is_large(self) -> bool:
        return any(operand.numel() > LARGE_OPERAND for operand in self.operands)

    def run(self) -> Any:
        """A large product runs where it is quick: many CPUs take minutes for one in half precision."""
        if (self.name in PRODUCTS or self.name.startswith(ATTENTION)) and self.is_large and not self.written:
            dtype = self.operands[0].dtype
            if dtype == torch.float64 and self.name in PRODUCTS:
                return spare_hardware.on_gpu(self._run_wide, self.operands)
            if dtype in (torch.float16, torch.bfloat16) and "out_dtype" not in self.named:
                result = self._run_on([operand.float() for operand in self.operands])
                outputs = outputs_of(result)
                narrowed = 1 if self.name == ATTENTION else len(outputs)  # its log-sum-exp is in float32
                return with_outputs(
                    self, result, [t.to(dtype) for t in outputs[:narrowed]] + outputs[narrowed:]
                )
        return self.func(*self.args, **self.kwargs)

    def _run_wide(self, operands: Sequence[Tensor]) -> Any:
        if self.name == "convolution" and operands[0].is_cpu and not self.named["transposed"]:
            return _convolved_in_bands(*self.named.values())
        return self._run_on(operands)

    def _run_on(self, operands: Sequence[Tensor]) -> Any:
        given = iter(operands)
        call = self.mapped(lambda leaf: next(given) if is_dense(leaf) and is_inexact(leaf) else leaf)
        return call.func(*call.args, **call.kwargs)

    def on(self, operands: Sequence[Tensor]) -> list[Tensor]:
        """The outputs for these operands in place of its own. No argument is written to."""
        given, written = iter(operands), set(map(id, self.written))

        def swap(leaf: Any) -> Any:
            if is_dense(leaf) and is_inexact(leaf):
                return next(given).clone()  # batch norm writes to its statistics, and its schema hides that
            return leaf.clone() if id(leaf) in written else leaf

        return outputs_of(self.mapped(swap).run())


class Watcher(TorchDispatchMode):
    """Hands each operator that is not a view to `handle`, those of a backward pass too."""

    def __init__(self) -> None:
        TorchDispatchMode.__init__(self)
        self._calls: dict[Any, int] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator would import torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.is_inference_mode_enabled():  # in which composite operators arrive whole
            with self:
                if (result := func.decompose(*args, **kwargs or {})) is not NotImplemented:
                    return result
        if func is torch.ops.aten._efficientzerotensor.default:
            func = torch.ops.aten.zeros.default  # one with no memory would crash the operators of a mode
        number = self._calls[func] = self._calls.get(func, -1) + 1
        call = OperatorCall(func, args, kwargs or {}, number)
        from_python = func is torch.ops.aten.lift_fresh.default
        is_view = (func.is_view and not from_python) or torch.Tag.inplace_view in func.tags
        return self.handle_view(call) if is_view else self.handle(call)

    def handle(self, call: OperatorCall) -> Any:
        return call.run()

    def handle_view(self, call: OperatorCall) -> Any:
        return call.run()


def _convolved_in_bands(images: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    """In float64, torch first copies out all windows of the batch, which may take many gigabytes."""
    convolve, (stride, padding, dilation, *rest) = torch.ops.aten.convolution.default, settings
    windows = images.numel() * math.prod(weight.shape[2:])
    if windows <= WINDOW_ELEMENTS or len(padding) != images.dim() - 2 or weight[0, 0].numel() == 1:
        return convolve(images, weight, bias, *settings)  # type: ignore[no-any-return]
    span = dilation[0] * (weight.shape[2] - 1) + 1
    height = (images.shape[2] + 2 * padding[0] - span) // stride[0] + 1
    rows = max(1, height * len(images) * WINDOW_ELEMENTS // windows)  # of one image's output
    count, output = max(1, rows // max(height, 1)), None
    for first in range(0, len(images), count):
        padded = torch.nn.functional.pad(
            images[first : first + count], [0, 0] * (len(padding) - 1) + [padding[0]] * 2
        )
        for top in range(0, max(height, 1), rows):
            band = padded[:, :, top * stride[0] : (top + rows - 1) * stride[0] + span]
            part = convolve(band, weight, bias, stride, [0, *padding[1:]], dilation, *rest)
            output = (
                part.new_empty(len(images), len(weight), height, *part.shape[3:])
                if output is None
                else output
            )
            output[first : first + count, :, top : top + rows] = part
    assert output is not None
    return output  # type: ignore[no-any-return]


def is_dense(value: object) -> bool:
    return (
        isinstance(value, Tensor)
        and value.layout == torch.strided
        and not (value.is_quantized or value.is_nested or value.is_meta)
    )


def outputs_of(result: Any) -> list[Tensor]:
    return [leaf for leaf in _leaves([result]) if is_dense(leaf)]


def with_outputs(call: OperatorCall, result: Any, outputs: Sequence[Tensor]) -> Any:
    """The call's result with these in place of its dense tensors."""
    if call.written:
        for old, new in zip(outputs_of(result), outputs, strict=True):
            if old is not new:
                (old if old.shape == new.shape else old.resize_(new.shape)).copy_(new)
        return result
    given = iter(outputs)
    if isinstance(result, list | tuple):
        return type(result)(next(given) if is_dense(item) else item for item in result)
    return next(given) if is_dense(result) else result


def _leaves(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _leaves(value)
        else:
            yield value
