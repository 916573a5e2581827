"""Counts a call's arithmetic and its least memory traffic, from the operators of its reference."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils.flop_counter import flop_registry

from bench.catalog.ops.attention import visible_pairs
from bench.worker.gate.answers.slices import Slicing
from bench.worker.gate.comparing.observed_output import tensors_in
from bench.worker.gate.derived.operator_call import OperatorCall, Watcher, is_dense, outputs_of
from bench.worker.gate.derived.uncompiled import uncompiled
from bench.worker.gate.reference import in_float64, is_inexact
from bench.worker.inputs.input_values import Tensors
from bench.worker.placement.switches import unfused_attention

_ALLOCATES = re.compile(r"(new_)?(empty|zeros?|ones|full|fill|randn?|randint)(_like|_strided)?|lift_fresh")
_GATHERS = re.compile(r"embedding(_bag.*)?|index(_select)?|gather|take")
_MOVES = re.compile(
    r"(to_)?copy|clone|cat|stack|flip|roll|repeat\w*|tri[lu]|\w*pad(_nd|\dd)|arange|linspace|eye|scalar_tensor"
    r"|unsafe_(view|split\w*)|local_scalar_dense|masked_(fill|select|scatter)|\w*scatter|index_(put|copy|fill)\w*"
    r"|(select|slice|diagonal|as_strided)_backward|im2col|pixel_\w+|upsample_nearest\dd|normal|uniform|bernoulli"
    r"|diag_embed|channel_shuffle"
)
# Operations for each element of the largest tensor, where torch's counter has no formula.
_PER_ELEMENT = (
    (re.compile(r"(safe_|log_)?softmax(_backward_data)?|logsumexp"), 5),
    (re.compile(r"\w*(layer|group|batch|rms)_norm_backward"), 12),
    (re.compile(r"\w*(layer|group|batch|rms)_norm\w*"), 7),
    (re.compile(r"(var|std)(_mean)?|mse_loss\w*|smooth_l1_loss\w*|huber_loss\w*"), 3),
    (re.compile(r"binary_cross_entropy\w*|logcumsumexp"), 5),
    (re.compile(r"linalg_vector_norm|norm|mv|addmv|addr|v?dot"), 2),
    (
        re.compile(
            r"(nan)?sum|mean|prod|a?(min|max)+|arg(min|max)|any|all|cum(sum|prod|max|min)|\w+_pool\dd\w*"
        ),
        1,
    ),
    (re.compile(r"\w*(gelu|silu|elu|relu|mish|glu|sigmoid|tanh|softplus|shrink|swish|threshold)\w*"), 1),
    (re.compile(r"topk|sort|kthvalue|(nan)?median|(count_)?nonzero|bincount|scatter_reduce|polar"), 1),
    (re.compile(r"nll_loss\w*|native_dropout\w*|floor_divide|(index|scatter)_add|embedding_\w+|col2im"), 1),
)


class Cost(NamedTuple):
    flops: float | None = None  # None if it does no arithmetic, or some that cannot be counted
    bytes: float | None = None


def _attention(call: OperatorCall, products: int) -> int:
    (*heads, queries, size), keys = call.named["query"].shape, call.named["key"].shape[-2]
    return int(2 * products * math.prod(heads) * visible_pairs(queries, keys, call.named["is_causal"]) * size)


def _convolution_backward(call: OperatorCall) -> int:
    """Each of the two gradients takes as much as the forward call."""
    given = call.named
    windows: int = given["input" if given["transposed"] else "grad_output"].numel()
    return 2 * windows * math.prod(given["weight"].shape[1:]) * sum(map(int, given["output_mask"][:2]))


def _quantised_product(call: OperatorCall) -> int:
    rows, scales = call.args[0], call.args[-1]
    return int(2 * rows.numel() * scales.shape[scales.dim() // 2])


def _recurrent_layer(call: OperatorCall) -> int:
    """At each step, a product with the weights of the input and one with those of the state."""
    steps, of_input, of_state = call.args[:3]
    return int(2 * math.prod(steps.shape[:2]) * (of_input.numel() + of_state.numel()))


# Products that torch's counter lacks, and one whose groups it ignores.
_FORMULAS: dict[str, Callable[[OperatorCall], int]] = {
    "scaled_dot_product_flash_attention_for_cpu": lambda call: _attention(call, 2),
    "scaled_dot_product_flash_attention_for_cpu_backward": lambda call: _attention(call, 5),
    "convolution_backward": _convolution_backward,
    "mkldnn_rnn_layer": _recurrent_layer,
    "mkldnn_rnn_layer_backward": lambda call: 2 * _recurrent_layer(call),
    "addbmm": lambda call: 2 * call.args[1].numel() * call.args[2].shape[2],
    "int_mm": lambda call: 2 * call.args[0].numel() * call.args[1].shape[1],
    **dict.fromkeys(("weight_int8pack_mm", "weight_int4pack_mm_for_cpu"), _quantised_product),
}


def _operations(call: OperatorCall, name: str, result: Any) -> int | None:
    if name in _FORMULAS:
        return _FORMULAS[name](call)
    if formula := flop_registry.get(call.func.overloadpacket):
        return int(formula(*call.args, **call.kwargs, out_val=result))
    if call.func.namespace != "aten":
        return None
    if any(pattern.fullmatch(name) for pattern in (_ALLOCATES, _MOVES)) or name == "embedding":
        return 0
    tensors = [*call.tensors, *outputs_of(result)]
    if _GATHERS.fullmatch(name):  # a bag adds up the rows that it gathers
        return _gathered(call, result) * name.startswith("embedding_bag")
    largest = max((tensor.numel() for tensor in tensors), default=0)
    if name.startswith("nll_loss"):  # which reads one class of each sample
        return int(call.named["target"].numel())
    if "_pool" in name and (window := call.named.get("kernel_size")):
        outputs = call.args[0] if "backward" in name else outputs_of(result)[0]
        axes = 3 if "3d" in name else 2
        return int(outputs.numel() * math.prod((window * axes)[:axes]))
    if torch.Tag.pointwise in call.func.tags:
        return largest
    return next((each * largest for pattern, each in _PER_ELEMENT if pattern.fullmatch(name)), None)


def _gathered(call: OperatorCall, result: Any) -> int:
    if "offsets" in call.named:
        return int(call.named["indices"].numel() * call.args[0].shape[1])
    return outputs_of(result)[0].numel()


def _memory(tensor: Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())


class _Counter(Watcher):
    """Tensors that an operator made are intermediate, and a fused kernel need not move them."""

    def __init__(self, widest: int) -> None:
        super().__init__()
        self.flops: int | None = 0
        self._widest = widest
        self._made: set[StorageWeakRef] = set()
        self._has_hidden_work = False  # whether it has tensors that something else than an operator may fill
        self._sizes: dict[StorageWeakRef, int] = {}
        # The bytes of each distinct view of an input or a weight.
        self._read: dict[StorageWeakRef, dict[object, int]] = defaultdict(dict)
        self._written: dict[StorageWeakRef, dict[object, int]] = defaultdict(dict)

    def handle(self, call: OperatorCall) -> Any:
        result, name = call.run(), call.func.overloadpacket.__name__.strip("_")
        operations = _operations(call, name, result)
        self.flops = None if operations is None or self.flops is None else self.flops + operations
        if name == "lift_fresh":
            self._made.update(map(_memory, call.tensors))
        self._has_hidden_work |= "empty" in name or name == "lift_fresh"
        overwritten = call.written if name == "copy" or "out" in call.kwargs else []
        for tensor in () if _ALLOCATES.fullmatch(name) else call.tensors:
            if _GATHERS.fullmatch(name) and tensor is call.args[0]:
                self._note(self._read, tensor, call.key, _gathered(call, result))
            elif not any(tensor is each for each in overwritten):
                self._note(self._read, tensor)
        for tensor in filter(is_dense, call.written):
            self._note(self._written, tensor)
        given = set(map(_memory, call.tensors))
        self._made.update(set(map(_memory, outputs_of(result))) - given)
        return result

    def cost(self, inputs: Collection[Tensor], result: Any) -> Cost:
        given = set(map(_memory, inputs))
        outputs = [tensor for tensor in tensors_in(result).values() if is_dense(tensor)]
        new = [tensor for tensor in outputs if _memory(tensor) not in given]
        unread = [tensor for tensor in inputs if _memory(tensor) not in {*self._read, *self._written}]
        if unread and new and (self._has_hidden_work or not self._read):  # as in NumPy, or through a pointer
            self.flops = None
            for tensor in unread:
                self._note(self._read, tensor)
        self._made.clear()
        for tensor in new:
            self._note(self._written, tensor)
        views = (*self._read.items(), *self._written.items())
        moved = sum(min(sum(each.values()), self._sizes[memory]) for memory, each in views)
        return Cost(*(float(each) if each else None for each in (self.flops, moved)))

    def _note(
        self,
        views: dict[StorageWeakRef, dict[object, int]],
        tensor: Tensor,
        key: object = None,
        elements: int | None = None,
    ) -> None:
        if (memory := _memory(tensor)) in self._made:
            return
        size = (
            min(tensor.element_size(), self._widest) if tensor.is_floating_point() else tensor.element_size()
        )
        if elements is None:  # an expanded axis is read once
            elements = math.prod(
                n if step else min(n, 1) for n, step in zip(tensor.shape, tensor.stride(), strict=True)
            )
        views[memory][key or (tensor.storage_offset(), tensor.shape, tensor.stride())] = elements * size
        self._sizes[memory] = tensor.untyped_storage().nbytes() // tensor.element_size() * size


def count_cost(
    run: Callable[[Tensors], Any],
    values: Tensors,
    differentiated: Sequence[str] = (),
    slicing: Slicing | None = None,
) -> Cost:
    """The cost of `run`, or with `differentiated`, that of the backward pass to those inputs."""
    if not slicing:
        return _count(run, values, differentiated)
    # Each further row costs the same.
    two, three = (
        _count(run, values | slicing.inputs_at(values, torch.arange(n)), differentiated) for n in (2, 3)
    )
    if two == Cost() or three == Cost():
        return _count(run, values, differentiated)
    return Cost(*(a and b and a + (b - a) * (slicing.rows - 2) for a, b in zip(two, three, strict=True)))


def _count(run: Callable[[Tensors], Any], values: Tensors, differentiated: Sequence[str]) -> Cost:
    """A reference that does not take the case's dtypes is run in float64, and its bytes are scaled back."""
    narrow = max((t.element_size() for t in values.values() if t.is_floating_point()), default=8)
    for convert, widest in (torch.clone, 8), (lambda tensor: in_float64(tensor).clone(), narrow):
        counter = _Counter(widest)
        inputs = {name: convert(tensor) for name, tensor in values.items()}
        try:
            with torch.random.fork_rng(devices=[]), uncompiled(), unfused_attention():
                if differentiated:
                    return counter.cost((), _backward(counter, run, inputs, differentiated))
                with counter:
                    result = run(inputs)
            return counter.cost(list(inputs.values()), result)
        except Exception:  # a case needs no rate in order to be timed
            continue
    return Cost()


def _backward(counter: _Counter, run: Callable[[Tensors], Any], inputs: Tensors, names: Sequence[str]) -> Any:
    leaves = [inputs[name].requires_grad_() for name in names]
    outputs = [t for t in tensors_in(run(inputs)).values() if is_inexact(t) and t.requires_grad]
    seeds = list(map(torch.ones_like, outputs))
    with counter:
        return torch.autograd.grad(outputs, leaves, seeds, allow_unused=True)
