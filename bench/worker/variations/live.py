"""Variations of a call on the user's own tensors. Where it is safe they run in a fork, which may crash."""

import copy
import faulthandler
import mmap
import multiprocessing
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from bench.catalog.dtypes import BYTES, INTEGRAL
from bench.catalog.tensor_specs import TensorSpec
from bench.catalog.variations import Answer, Ask, Question
from bench.records import Case
from bench.serialisation import Json
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.reference import dtype_name, is_inexact
from bench.worker.handlers import VisitContext
from bench.worker.inputs import random_values
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.varied_values import pattern_of
from bench.worker.measure.call_timer import CallTimer
from bench.worker.placement.layouts import with_strides
from bench.worker.variations.trial import Kernel, Trial, is_patterned

if TYPE_CHECKING:
    from bench.worker.in_process import GatedCall

TIMEOUT_S = 60  # for one variation, as for a step of a suite's case
MIN_PATTERN = 4  # elements or rows: fewer may be sorted, triangular or symmetric by chance
MAX_PRINTED = 64  # elements of a counterexample's tensor
STEP_BYTES = 256  # of a step's name


class LiveTrial(Trial):
    """Its parameters are the call's arguments in one flat list."""

    def __init__(self, case: Case, call: "GatedCall", kernel: Kernel, specs: Json, may_crash: bool) -> None:
        self.may_crash, self._call, self._kernel, self._specs = may_crash, call, kernel, specs
        super().__init__(case)

    def params(self) -> Json:
        return {"args": list(self._specs.values()), "kwargs": {}}

    def load(self, limit: int) -> None:
        call = self._call = copy.copy(self._call)
        given = dict(zip(self._specs, self.case.params["args"], strict=True))
        numbers = (value for value in given.values() if type(value) is int)
        call.args, call.kwargs = tree_map(
            lambda n: next(numbers) if type(n) is int else n, (call.args, call.kwargs)
        )
        self.specs = {name: TensorSpec.of(given[name]) for name in call.inputs}
        self.values = {n: _resized(n, call.draw.values[n], spec) for n, spec in self.specs.items()}

    def run_reference(self, tensors: Tensors) -> Any:
        self.step("the reference")
        return self._call.run_reference(tensors)

    def prepare(self, draw: Draw) -> tuple[VisitContext, SharedReferences, CallTimer]:
        self.step("the call")
        call = self._call.on_other(self._kernel, self._placed(draw))
        call.kernel = self.watched(call.kernel)
        return call, call.references, call.enter()()

    def as_python(self) -> str:
        return "\n".join(f"{name} = {_source(tensor)}" for name, tensor in self._placed(self.draw()).items())

    def operands(self) -> tuple[Collection[str], Collection[str]]:
        own = self._call.draw.values
        free = [name for name, spec in self.specs.items() if not (spec.file or is_patterned(own[name]))]
        return free, [name for name, tensor in self._call.inputs.items() if tensor.layout == torch.strided]

    def _placed(self, draw: Draw) -> Tensors:
        def placed(name: str, own: Tensor) -> Tensor:
            strides, values = self.specs[name].strides, draw.values[name]
            dense = with_strides(values, strides) if strides else values.clone()
            return (
                draw.arranged(name, dense.to(own.device))
                if own.layout == torch.strided
                else own.detach().clone()
            )

        return {
            name: placed(name, t).requires_grad_(t.requires_grad) for name, t in self._call.inputs.items()
        }


@contextmanager
def asking(call: "GatedCall", kernel: Kernel) -> Iterator[Ask]:
    """A fork cannot use a device that its parent has started, nor its parent's pool of threads."""
    forks = sys.platform == "linux" and not (call.devices or torch.cuda.is_available())
    forks = forks and not multiprocessing.current_process().daemon  # which may have no children
    specs: Json = {name: _spec(tensor, call.draw.values[name]) for name, tensor in call.inputs.items()}
    specs |= {str(at): n for at, n in enumerate(tree_leaves((call.args, call.kwargs))) if type(n) is int}
    child = _Child()

    def answer(may_crash: bool, case: Case, question: Question, limit: int) -> Answer:
        trial, threads = LiveTrial(case, call, kernel, specs, may_crash), torch.get_num_threads()
        trial.step = child.step
        torch.set_num_threads(1 if may_crash else case.threads)
        try:
            with warnings.catch_warnings(action="ignore"):
                return trial.answer(question, limit)
        finally:
            torch.set_num_threads(1 if may_crash else threads)

    def ask(case: Case, question: Question, limit: int = 0, alone: bool = False) -> Answer:
        if not forks or case.variation == "repeats":
            return answer(False, case, question, limit)
        if alone:
            child.end()
        found = child.ask(partial(answer, True), case, question, limit)
        has_reference = not (call.origin == "self" and kernel is call.kernel)
        is_references = has_reference and found.reason.startswith("in the reference")
        return replace(found, status="unchecked") if is_references else found

    try:
        yield ask
    finally:
        child.end()


class _Child:
    """A fork that answers one question after another, and is replaced if it ends."""

    def __init__(self) -> None:
        self._process: Any = None
        self._step = mmap.mmap(-1, STEP_BYTES)  # which outlives the fork

    def step(self, doing: str) -> None:
        self._step[:] = doing.encode()[:STEP_BYTES].ljust(STEP_BYTES)

    def ask(self, answer: Callable[..., Answer], *question: Any) -> Answer:
        if not self._process:
            self._pipe, theirs = multiprocessing.Pipe()
            self._process = multiprocessing.get_context("fork").Process(
                target=self._serve, args=(answer, theirs)
            )
            with warnings.catch_warnings(action="ignore"):  # of a fork in a process that has threads
                self._process.start()
            theirs.close()
        self.step("the call")
        self._pipe.send(question)
        with suppress(EOFError):
            if self._pipe.poll(TIMEOUT_S):
                reply: Answer = self._pipe.recv()
                return reply
            self.end()
            return Answer("timeout", f"{self._where}, it did not end within {TIMEOUT_S} s")
        return Answer("crashed", f"{self._where}, the process ended with exit code {self.end()}")

    @property
    def _where(self) -> str:
        return f"in {self._step[:].decode().strip()}"

    def end(self) -> int | None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join()
            self._pipe.close()
        return process.exitcode if process else None

    def _serve(self, answer: Callable[..., Answer], pipe: Connection) -> None:
        self._pipe.close()
        faulthandler.disable()  # a crash is a finding, and needs no traceback
        with suppress(EOFError):
            while True:
                pipe.send(answer(*pipe.recv()))


def _spec(tensor: Tensor, values: Tensor) -> Json:
    """A tensor with a pattern that the kernel may rely on stays as it is, as a suite's file does."""
    dtype = dtype_name(tensor.dtype)
    spec = TensorSpec(tuple(tensor.shape), dtype=dtype if dtype in INTEGRAL else None)
    if tensor.layout != torch.strided or dtype not in BYTES or not spec.size or _has_pattern(values):
        return replace(spec, file="as given").canonical()
    if dtype in ("int32", "int64"):
        spec = replace(spec, fill="integers", high=max(1, int(values.max()) + 1))
    return replace(spec, strides=None if tensor.is_contiguous() else tensor.stride()).canonical()


def _has_pattern(values: Tensor) -> bool:
    """Whether it holds offsets or a permutation, or is triangular, symmetric or normalised."""
    if values.dtype in (torch.int32, torch.int64):
        is_distinct = values.numel() >= MIN_PATTERN and len(values.unique()) == values.numel()
        is_sorted = values.dim() == 1 and len(values) > 1 and bool((values.diff() >= 0).all())
        return is_sorted or (is_distinct and int(values.max()) < values.numel())
    if values.dim() < 2 or min(values.shape[-2:]) < MIN_PATTERN or values.itemsize == 1:
        return False
    corner = values[(0,) * (values.dim() - 2)][:MAX_PRINTED, :MAX_PRINTED]
    is_triangular = bool(corner.any()) and not (corner.triu(1).any() and corner.tril(-1).any())
    return is_triangular or pattern_of(values) in ("diagonal", "normalised")


def _resized(name: str, values: Tensor, spec: TensorSpec) -> Tensor:
    """Its leading corner, and a sample of its own values where that is too small."""
    source = random_values.generator(name)
    if spec.file:
        return values
    if spec.fill in ("ones", "integers") and is_inexact(values):
        values = random_values.fill(spec, spec.size, torch.float32, source).to(values.dtype).view(spec.shape)
    else:
        corner = tuple(map(slice, map(min, spec.shape, values.shape)))
        own, values = (
            values,
            values.flatten()[torch.randint(values.numel(), spec.shape, generator=source)].clone(),
        )
        values[corner] = own[corner]
    if spec.fill == "integers" and not is_inexact(values) and spec.size:
        least = min(max(0, int(values.min())), spec.high - 1)  # lengths may start at 1
        values = values.where(values < spec.high, least + values % (spec.high - least))
    return (with_strides(values, spec.strides) if spec.strides else values).contiguous()


def _source(tensor: Tensor) -> str:
    """A small tensor as Python, with its strides."""
    if tensor.layout != torch.strided or tensor.numel() > MAX_PRINTED:
        return f"...  # of shape {tuple(tensor.shape)}"
    stored = tensor.detach().as_strided([tensor.untyped_storage().nbytes() // tensor.itemsize], [1], 0)
    numbers = re.sub(r"nan|inf", r"torch.\g<0>", str(stored.tolist()))
    view = tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
    return f"torch.tensor({numbers}, dtype={tensor.dtype}).as_strided{view}"
