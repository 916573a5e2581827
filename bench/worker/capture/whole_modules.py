"""Modules that are captured as one benchmark, in place of the ops that they make."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import torch
from torch.utils._pytree import tree_map_only

from bench.catalog.dtypes import FLOATING, INTEGRAL
from bench.records import CaseFailure
from bench.worker.capture.dry_run import arguments, drawn, workload_of
from bench.worker.capture.module_fqns import QualifiedNames, nearest
from bench.worker.capture.recording import RecordedCall, RecordedModule, RecordedTensor, tensors_in
from bench.worker.capture.translation import CapturedOp, NotBenchmarkable, as_json
from bench.worker.gate.comparing.observed_output import observe
from bench.worker.kernels.models.module_call import hookable
from bench.worker.process.error_messages import describe

MIN_OPS_SUGGESTED = 3  # a layer that makes so many ops is one that people fuse


def chosen_modules(
    model: torch.nn.Module, names: QualifiedNames, patterns: Iterable[str]
) -> list[torch.nn.Module]:
    """The modules inside the model whose class or FQN matches a pattern. Each pattern must match one."""
    known = [(each, (type(each).__name__, *names.of_module(each))) for fqn, each in hookable(model) if fqn]
    chosen = []
    for pattern in patterns:
        matched = [each for each, own in known if pattern in own or any(fnmatchcase(n, pattern) for n in own)]
        if not matched:
            near = nearest(pattern, [name for _, own in known for name in own])
            raise CaseFailure("error", f"--whole: no module inside the model is a {pattern!r}{near}")
        chosen += matched
    return list(dict.fromkeys(chosen))


def kind_of(called: RecordedModule, ops: Sequence[RecordedCall]) -> object:
    """The same for calls of one class that take the same arguments and make the same ops."""
    made = called.args, called.kwargs, [(call.op, call.args, call.kwargs) for call in ops]
    unnamed = tree_map_only(RecordedTensor, lambda each: (each.shape, each.dtype, each.strides), made)
    return type(called.module), repr(unnamed)


def as_one_layer(called: RecordedModule, dtype: str) -> CapturedOp:
    tensors = tensors_in(called.args, called.kwargs)
    if not tensors:
        raise NotBenchmarkable("it takes no tensor")
    if unknown := [each.dtype for each in tensors if each.dtype not in FLOATING | INTEGRAL]:
        raise NotBenchmarkable(f"a suite cannot describe {unknown[0]} tensors")
    given = {"args": as_json(called.args, dtype), "kwargs": as_json(called.kwargs, dtype)}
    return CapturedOp("model", given, dtype)


def try_alone(module: torch.nn.Module, layer: CapturedOp) -> None:
    """Raises unless the module gives a repeatable answer on the inputs that its benchmark would get."""
    try:
        values = drawn(workload := workload_of(layer), layer.dtype)
        given = (arguments(layer.params, workload, values) for _ in range(2))
        first, second = (observe(module(*each["args"], **each["kwargs"])).tensors for each in given)
    except Exception as error:
        why = error.reason if isinstance(error, CaseFailure) else describe(error)
        raise NotBenchmarkable(f"on drawn inputs it fails: {why}") from error
    if not first or any(tensor.isnan().any() for tensor in first.values()):
        raise NotBenchmarkable("on drawn inputs it gives NaN or no tensor, which proves nothing")
    if not all(map(torch.equal, first.values(), second.values())):
        raise NotBenchmarkable("it is random, so it has no reference")


def suggestions(model: torch.nn.Module, calls: Sequence[RecordedCall]) -> list[str]:
    """A note for each class of layer that has been captured as several small ops."""
    apart = Counter(call.fqns[0] for call in calls if call.leaf and not (call.view or call.within))
    modules = dict(model.named_modules())
    classes = [
        type(modules[fqn]) for fqn, ops in apart.items() if ops >= MIN_OPS_SUGGESTED and fqn in modules
    ]
    return [
        f"{name} makes several ops; `--whole {name}` keeps it as one benchmark"
        for name in dict.fromkeys(each.__name__ for each in classes)
    ]
