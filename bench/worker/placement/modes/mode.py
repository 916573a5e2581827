"""What the worker needs to know of a mode, and the modes of TorchScript and torch.compile."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from bench.catalog.modes import ModeSpec
from bench.records import Code

PROFILING_CALLS = 4  # TorchScript profiles a module's first calls, and only then optimises it


@dataclass(frozen=True)
class ModeInput:
    module: torch.nn.Module
    example: tuple[Any, ...]  # arguments that a mode may call the module with, and so change
    repack: Callable[[Any], None]  # reorders a loaded module's mkldnn weights again
    notes: list[str] | None = None  # if given, what cannot be scripted is traced for freezing, with a note


@dataclass(frozen=True)
class NeededOps:
    """C++ that defines ops, and one op that shows whether the build has them already."""

    code: Code
    namespace: str
    name: str


@dataclass(frozen=True)
class Mode:
    spec: ModeSpec
    # Makes the callable. `bench repro` copies its source, and that of the functions that it calls, beside its
    # script. So it may use only torch, io and such functions.
    build: Callable[[ModeInput], Any] = lambda given: given.module
    cpp: NeededOps | None = None  # ops that the callable needs, where the build lacks them

    def prepare(self, given: ModeInput) -> Any:
        return self.build(given)

    def warm_up(self, call: Callable[[], object]) -> None:
        for _ in range(PROFILING_CALLS if self.spec.module and self.spec.timed else 0):
            call()

    def load_ops(self, load: Callable[[Code], object]) -> list[str]:
        """Loads `cpp` if it is needed, and returns notes for the result."""
        return []

    def stages(self, prepared: Any, whole_model: bool) -> Iterator[tuple[str, Any]]:
        """Each callable to check, with the name of the stage that made it."""
        yield self.spec.name, prepared


def saved_and_loaded(module: Any) -> Any:
    file = io.BytesIO()
    torch.jit.save(module, file)
    file.seek(0)
    return torch.jit.load(file)


def script_module(given: ModeInput) -> Any:
    return torch.jit.script(given.module)


def trace_module(given: ModeInput) -> Any:
    # The gate checks the trace, on other values too; torch's own check cannot take sparse tensors.
    return torch.jit.trace(given.module, given.example, check_trace=False, strict=False)


def freeze_module(given: ModeInput) -> Any:
    try:
        scripted = script_module(given)
    except Exception:
        if given.notes is None:
            raise
        scripted = trace_module(given)
        given.notes.append("the model cannot be scripted, so it was traced before freezing")
    return torch.jit.freeze(scripted)


def save_load_module(given: ModeInput) -> Any:
    loaded = saved_and_loaded(script_module(given))
    given.repack(loaded)
    return loaded


def reload_module(given: ModeInput) -> Any:
    if any(buffer.is_mkldnn for buffer in given.module.buffers()):  # frozen, they could not be saved
        return torch.jit.freeze(save_load_module(given))
    return saved_and_loaded(freeze_module(given))


def optimize_module(given: ModeInput) -> Any:
    return torch.jit.optimize_for_inference(freeze_module(given))


def probe_instruction_sets() -> None:
    """Inductor keeps the answer. In a CUDA build it would start the driver, which no fork could then use."""
    from torch._inductor import cpu_vec_isa

    if not torch.backends.cuda.is_built():
        cpu_vec_isa.valid_vec_isa_list()


def compile_module(given: ModeInput) -> Any:
    """It must not fall back to eager."""
    from torch._dynamo import config as dynamo
    from torch._dynamo.utils import counters
    from torch._functorch import config as autograd
    from torch._inductor import config as inductor

    torch.compiler.reset()  # a reused worker would otherwise reach the limit on recompilations
    dynamo.suppress_errors = False
    inductor.compile_threads = 1  # a pool of compilers would go on starting up beside the timing
    autograd.donated_buffer = False  # the backward is called again and again on one graph
    graphs = counters["stats"]["unique_graphs"]
    compiled = torch.compile(given.module, fullgraph=True, dynamic=False)
    compiled(*given.example)
    if counters["stats"]["unique_graphs"] == graphs:
        raise RuntimeError("torch.compile captured no graph, so the call would run eagerly")
    return compiled


BUILDERS = {
    "script": script_module,
    "trace": trace_module,
    "freeze": freeze_module,
    "save_load": save_load_module,
    "reload": reload_module,
    "optimize": optimize_module,
    "compile": compile_module,
}
