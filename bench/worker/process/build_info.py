"""What this torch is, and what it can do on this machine."""

import os
import platform
import re
from functools import cache
from pathlib import Path

import torch

from bench.catalog.support import FEATURES
from bench.environment import SPEED_VARIABLES, hide_passwords
from bench.serialisation import Json

OLDEST_TORCH = (2, 5)


def require_recent_torch() -> None:
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < OLDEST_TORCH:
        raise SystemExit(f"the worker needs torch 2.5 or later, not {torch.__version__}")


def describe_build() -> Json:
    """The fields of a Build, with torch's folder for the controller to fingerprint."""
    return {
        "torch": str(torch.__version__),
        "commit": torch.version.git_version,
        "python": platform.python_version(),
        "config": torch.__config__.show(),
        "capability": torch.backends.cpu.get_cpu_capability(),
        "env": {name: hide_passwords(os.environ[name]) for name in SPEED_VARIABLES if name in os.environ},
        "root": str(Path(torch.__file__).resolve().parent),
    }


@cache
def features() -> frozenset[str]:
    """The features of this build that the catalog's limits depend on."""
    mkldnn = torch.backends.mkldnn.is_available()
    scripts = hasattr(torch.jit, "script") and bool(torch.jit._state._enabled)  # PYTORCH_JIT=0 turns it off
    present = {
        "torchscript": scripts,
        "metal_rewrite": scripts and hasattr(torch._C, "_jit_pass_metal_optimize_for_mobile"),
        "metal_shaders": hasattr(torch.mps, "compile_shader"),
        "mkl": torch.backends.mkl.is_available(),
        "mkldnn": mkldnn,
        "mkldnn_bfloat16": mkldnn and torch.ops.mkldnn._is_mkldnn_bf16_supported(),
        "mkldnn_float16": mkldnn and torch.ops.mkldnn._is_mkldnn_fp16_supported(),
        "flash_grouped_heads": _has_flash_grouped_heads(),
        "cuda_int8_product": torch._C._dispatch_has_kernel_for_dispatch_key(
            "aten::_weight_int8pack_mm", "CUDA"
        ),
    }
    return frozenset(name for name in FEATURES if present[name])


def _has_flash_grouped_heads() -> bool:
    query, key = (torch.empty(1, heads, 1, 8, device="cpu") for heads in (4, 2))
    flash = torch._C._SDPBackend.FLASH_ATTENTION.value
    return bool(torch._fused_sdp_choice(query, key, key, enable_gqa=True) == flash)
