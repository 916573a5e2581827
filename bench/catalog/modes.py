"""Modes: what is done to an op before it is called, and what each cannot take."""

from dataclasses import dataclass

from bench.catalog.op import CaseOnBuild, Limit
from bench.catalog.tensor_specs import SPARSE_LAYOUTS


@dataclass(frozen=True)
class ModeSpec:
    name: str
    aliases: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    module: bool = True  # whether the op is wrapped in a module, which holds its weights
    # Slow imports, and cached functions to call, which the worker does once and not in each child.
    preload: tuple[str, ...] = ()
    compiles: bool = False  # whether preparing it, and its first calls, may take minutes
    timed: bool = True  # if not, each of its stages is checked, and nothing is timed
    replays_graph: bool = False  # whether its calls are captured in a CUDA graph, which is what is timed


def _has_weights(s: CaseOnBuild) -> bool:
    """Whether the module holds dense weights. Freezing leaves a sparse attribute as it is."""
    return any(
        s.workload.operands[name].differentiable and s.layouts[name] not in SPARSE_LAYOUTS for name in s.held
    )


_FOLDED = Limit("a call with no tensor would be folded into a constant", lambda s: not s.workload.operands)
_SCRIPT = (Limit("this build has no TorchScript", lambda s: "torchscript" not in s.features), _FOLDED)
_FROZEN = Limit(
    "frozen weights are constants, and have no gradient", lambda s: s.backward and _has_weights(s)
)
_SAVED = Limit(
    "TorchScript cannot save CSC or BSR tensors",
    lambda s: any(s.layouts[name] in ("sparse_csc", "sparse_bsr") for name in s.held),
)
_COMPILED = Limit(
    "torch.compile takes no sparse or mkldnn tensor",
    lambda s: not set(s.layouts.values()) <= {"strided", "channels_last"},
)
_GRAPHED = (
    Limit("CUDA graphs need a CUDA device", lambda s: s.device != "cuda"),
    Limit(
        "a backward pass runs on its forward pass's stream, so it cannot be captured alone",
        lambda s: s.backward,
    ),
    Limit(
        "sparse kernels read sizes back from the GPU, which a CUDA graph cannot do",
        lambda s: not s.case.code.call and not set(s.layouts.values()).isdisjoint(SPARSE_LAYOUTS),
    ),
)
# Most of a process's first compilation.
_INDUCTOR = (
    "torch._inductor.compile_fx",
    "torch.export._trace",
    "sympy.tensor.tensor",
    "torch._inductor.codecache:torch_key",
    "bench.worker.placement.modes.mode:probe_instruction_sets",
)

MODES = {
    mode.name: mode
    for mode in (
        ModeSpec("eager", module=False),
        ModeSpec("script", ("torchscript", "jit", "scripted"), _SCRIPT),
        ModeSpec("trace", ("traced",), _SCRIPT),
        ModeSpec("freeze", ("frozen",), (*_SCRIPT, _FROZEN)),
        ModeSpec("save_load", (), (*_SCRIPT, _SAVED)),
        ModeSpec("reload", (), (*_SCRIPT, _FROZEN, _SAVED)),
        ModeSpec("optimize", ("optimise", "optimize_for_inference"), (*_SCRIPT, _FROZEN)),
        ModeSpec("compile", ("inductor", "compiled"), (_FOLDED, _COMPILED), preload=_INDUCTOR, compiles=True),
        ModeSpec("cuda_graph", ("cudagraph", "cuda_graphs"), _GRAPHED, module=False, replays_graph=True),
    )
}
METAL_REWRITE = ModeSpec("metal_rewrite", timed=False)
