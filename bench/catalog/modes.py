"""Modes: what is done to an op before it is called, and what each cannot take."""

from dataclasses import dataclass

from bench.catalog.op import Limit, Situation
from bench.catalog.tensors import SPARSE_LAYOUTS


@dataclass(frozen=True)
class Mode:
    name: str
    aliases: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    module: bool = True  # whether the op is wrapped in a module, which holds its weights
    preload: tuple[str, ...] = ()  # slow imports that the worker does once, not in each child


def _has_weights(s: Situation) -> bool:
    """Dense ones: freezing leaves a sparse attribute as it is."""
    return any(
        s.plan.operands[name].differentiable and s.layouts[name] not in SPARSE_LAYOUTS for name in s.held
    )


_FOLDED = Limit("a call with no tensor would be folded into a constant", lambda s: not s.plan.operands)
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

MODES = {
    mode.name: mode
    for mode in (
        Mode("eager", module=False),
        Mode("script", ("torchscript", "jit", "scripted"), _SCRIPT),
        Mode("trace", ("traced",), _SCRIPT),
        Mode("freeze", ("frozen",), (*_SCRIPT, _FROZEN)),
        Mode("save_load", (), (*_SCRIPT, _SAVED)),
        Mode("reload", (), (*_SCRIPT, _FROZEN, _SAVED)),
        Mode("optimize", ("optimise", "optimize_for_inference"), (*_SCRIPT, _FROZEN)),
        Mode(
            "compile", ("inductor", "compiled"), (_FOLDED, _COMPILED), preload=("torch._inductor.compile_fx",)
        ),
    )
}
