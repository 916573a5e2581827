"""Backends: a layout on a device, and what each needs of the build and the machine."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from bench.catalog import parsers
from bench.catalog.modes import METAL_REWRITE, MODES, ModeSpec
from bench.catalog.op import Limit
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import CUDNN_LIMITS, EFFICIENT_LIMITS, FLASH_LIMITS, MATH_LIMITS
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.records import Case


@dataclass(frozen=True)
class Backend:
    """All that is particular to a backend. Other code uses these fields, and never tests the name."""

    name: str
    layout: str = "strided"
    device: str = "cpu"
    aliases: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()  # these hold for any kernel, the user's own too
    disabled: tuple[str, ...] = ()  # the libraries under `torch.backends` that torch may not use
    tf32: bool = False  # whether float32 products may keep only 10 bits of each factor
    cudnn_tf32: bool = False  # as `tf32`, for convolutions and recurrent layers alone: torch's default
    trains_dense_weights: bool = False  # whether a backward pass leaves the weights out of the layout
    own_mode: ModeSpec | None = None  # that takes the place of the case's
    # Patterns over the profiler's names: a case gets a note if foreign kernels ran and none of its own.
    foreign_kernels: str | None = None
    own_kernels: str | None = None

    @property
    def switches(self) -> dict[str, bool]:
        """The global flags to set. cuDNN uses TF32 for float32 unless it is told not to."""
        precision = {"tf32": self.tf32, "cudnn_tf32": self.tf32 or self.cudnn_tf32}
        return {f"{library}.enabled": False for library in self.disabled} | precision

    @property
    def has_cudnn(self) -> bool:
        return self.device.partition(":")[0] == "cuda" and "cudnn" not in self.disabled

    def mode(self, name: str) -> ModeSpec:
        """How a case with this value of the `mode` axis is prepared."""
        return self.own_mode or MODES[name]

    def served_by_another(self, kernels: Sequence[str]) -> str | None:
        """A note, if these kernels show that another backend did the work."""
        ran = " ".join(kernels)
        foreign = self.foreign_kernels and re.search(self.foreign_kernels, ran)
        if not foreign or (self.own_kernels and re.search(self.own_kernels, ran)):
            return None
        return f"it asks for {self.name}, but was served by {foreign[0]}"


_MKLDNN_LIMITS = (
    Limit("this build has no oneDNN", lambda s: "mkldnn" not in s.features),
    Limit("mkldnn tensors live on the CPU", lambda s: s.device != "cpu"),
    Limit("mkldnn tensors cannot hold float64", lambda s: s.case.dtype == "float64"),
)

_PREPACK_LIMITS = (
    Limit("this build has no Metal rewrite", lambda s: "metal_rewrite" not in s.features),
    Limit("the Metal rewrite takes conv2d, linear and the fused blocks", lambda s: not s.prepackable),
    Limit("the Metal rewrite is for inference", lambda s: s.backward),
    Limit(
        "the Metal rewrite does its own scripting and freezing, so it has no modes",
        lambda s: s.case.mode != "eager",
    ),
    Limit("Metal's ops take float32", lambda s: s.case.dtype != "float32"),
    Limit(
        "the Metal rewrite needs padding as numbers",
        lambda s: s.case.params.get("padding") == "same" and s.case.params["padding_mode"] == "zeros",
    ),
)
_TF32_LIMITS = (Limit("TF32 is a way to compute float32", lambda s: s.case.dtype != "float32"),)


def _attention(name: str, switch: str, limits: tuple[Limit, ...], device: str = "cpu") -> Backend:
    """Leaves torch one implementation of attention."""
    others = (f"{each}_sdp" for each in ("math", "flash", "mem_efficient", "cudnn") if each != switch)
    return Backend(f"sdpa_{name}", device=device, limits=limits, disabled=tuple(others))


# These hold on a device whatever the layout.
DEVICE_LIMITS = {
    "mps": (
        Limit(
            "MPS has no float64",
            lambda s: any(
                (operand.spec.dtype or s.case.dtype) in ("float64", "complex128")
                for operand in s.workload.operands.values()
            ),
        ),
        Limit(
            "this build has no torch.mps.compile_shader",
            lambda s: s.case.code.shaders and "metal_shaders" not in s.features,
        ),
    )
}

BACKENDS = {
    backend.name: backend
    for backend in (
        Backend("dense", aliases=("cpu", "strided", "contiguous", "nchw", "default")),
        Backend(
            "native",
            aliases=("aten",),
            # With oneDNN alone off, NNPACK would take over batches of 16 and more.
            disabled=("mkldnn", "nnpack", "cudnn"),
            foreign_kernels=r"\S*(mkldnn|onednn|nnpack|cudnn)\S*",
        ),
        Backend("channels_last", "channels_last", aliases=("nhwc", "channel_last")),
        Backend(
            "mkldnn",
            "mkldnn",
            aliases=("onednn", "dnnl"),
            limits=_MKLDNN_LIMITS,
            trains_dense_weights=True,
            foreign_kernels=r"\S*(slow_conv|nnpack)\S*|(?<=aten::_to_dense )\S+",
            own_kernels=r"mkldnn_(?!reorder)",
        ),
        *(Backend(layout, layout, aliases=aliases) for layout, aliases in SPARSE_LAYOUTS.items()),
        _attention("math", "math", MATH_LIMITS),
        _attention("flash", "flash", FLASH_LIMITS),
        _attention("efficient", "mem_efficient", EFFICIENT_LIMITS, "cuda"),
        _attention("cudnn", "cudnn", CUDNN_LIMITS, "cuda"),
        Backend("metal", device="mps", aliases=("mps",)),
        Backend("cuda", device="cuda", aliases=("nvidia",)),
        Backend("cuda_tf32", device="cuda", aliases=("tf32",), limits=_TF32_LIMITS, tf32=True),
        Backend("metal_prepack", limits=_PREPACK_LIMITS, own_mode=METAL_REWRITE),
    )
}
_parse_name = parsers.word("backend", {name: backend.aliases for name, backend in BACKENDS.items()})


def parse_backend(value: Any) -> str:
    """The canonical name of `NAME` or `NAME@DEVICE`."""
    typed, at, device = (part.strip() for part in str(value).lower().partition("@"))
    base = BACKENDS[_parse_name(typed)]
    if not at:
        return base.name
    if base.device != "cpu" or base.own_mode:
        raise Invalid(f"{base.name} is a device already; write a layout before the @, as in sparse_csr@cuda")
    if not re.fullmatch(r"[a-z_][a-z0-9_]*(:\d+)?", device):
        raise Invalid(f"expected a device such as cuda, cuda:1 or xpu after the @, not {device!r}")
    kind, colon, index = device.removesuffix(":0").partition(":")
    device = f"{BACKENDS[kind].device if kind in BACKENDS else kind}{colon}{index}"
    moved = replace(base, device=device, name="", aliases=())
    plain = (b.name for b in BACKENDS.values() if replace(b, name="", aliases=()) == moved)
    return next(plain, f"{base.name}@{device}")


@cache
def backend_named(name: str) -> Backend:
    base, at, device = name.partition("@")
    return replace(BACKENDS[base], name=name, device=device) if at else BACKENDS[base]


def backend_of(case: Case) -> Backend:
    """A problem's model is the baseline that its solutions must beat, so it runs as torch would run it."""
    backend = backend_named(case.backend)
    return replace(backend, cudnn_tf32=True) if case.op == "problem" and backend.has_cudnn else backend
