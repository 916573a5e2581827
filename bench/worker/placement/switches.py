"""The global flags under which a backend's kernels run. `bench repro` copies `set_switches`.

Since 2.9, torch has `fp32_precision` settings beside the older `allow_tf32` flags. Reading an older flag
raises while the two disagree, so both kinds are always set together.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import Any

import torch

_PRECISIONS = "cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn"


def set_switches(switches: Mapping[str, bool]) -> None:
    """Sets `tf32` for matrix products, `cudnn_tf32`, and each `LIBRARY.enabled` under `torch.backends`."""
    backends = torch.backends
    for path, value in switches.items():
        if path == "nnpack.enabled":  # which is a function's argument, and no attribute
            backends.nnpack.set_flags(value)
        elif path.endswith("_sdp.enabled"):  # an implementation of attention, on any device
            getattr(backends.cuda, f"enable_{path.removesuffix('.enabled')}")(value)
        elif path.endswith(".enabled"):
            attrgetter(path.removesuffix(".enabled"))(backends).enabled = value
        elif path == "cudnn_tf32":
            backends.cudnn.allow_tf32 = value
            if hasattr(backends, "fp32_precision"):
                for name in ("cudnn.conv", "cudnn.rnn"):  # or they would inherit a global setting
                    attrgetter(name)(backends).fp32_precision = "tf32" if value else "ieee"
        else:
            backends.cuda.matmul.allow_tf32 = value
            if hasattr(backends, "fp32_precision"):
                for name in ("mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn"):
                    if (setting := attrgetter(name)(backends)).fp32_precision == "tf32":
                        setting.fp32_precision = "ieee"


def asks_for_tf32() -> bool:
    """Whether some code has turned TF32 on for matrix products, where torch has it off."""
    matmul = torch.backends.cuda.matmul
    return bool(matmul.fp32_precision == "tf32" if _has_precisions() else matmul.allow_tf32)


def cudnn_has_tf32() -> bool:
    """Whether convolutions on CUDA would use TF32 now, as they do until some code turns it off."""
    cudnn: Any = torch.backends.cudnn
    return bool(
        cudnn.enabled and (cudnn.conv.fp32_precision == "tf32" if _has_precisions() else cudnn.allow_tf32)
    )


@contextmanager
def switched(switches: Mapping[str, bool]) -> Iterator[None]:
    before = {path: _is_enabled(path) for path in switches if path.endswith(".enabled")}
    with ExitStack() as undo:
        # torch's test utilities, which a user's tests may import, freeze the flags outside such a block.
        undo.enter_context(getattr(torch.backends, "__allow_nonbracketed_mutation")())
        undo.callback(set_switches, before)
        undo.enter_context(_precision_kept())
        set_switches(switches)
        yield


def _is_enabled(path: str) -> bool:
    if path == "nnpack.enabled":
        return bool(torch._C._get_nnpack_enabled())
    if path.endswith("_sdp.enabled"):
        return bool(getattr(torch.backends.cuda, path.replace(".", "_"))())
    return bool(attrgetter(path)(torch.backends))


def _has_precisions() -> bool:
    return hasattr(torch.backends, "fp32_precision")


@contextmanager
def _precision_kept() -> Iterator[None]:
    settings = [attrgetter(name)(torch.backends) for name in _PRECISIONS if _has_precisions()]
    newer = [(setting, setting.fp32_precision) for setting in settings]

    def restore_newer() -> None:
        for setting, value in newer:
            setting.fp32_precision = "none"  # one that was inherited goes on being inherited
            if setting.fp32_precision != value:
                setting.fp32_precision = value

    # With full precision throughout, the older matmul flag can always be read, and cuDNN's if it is off.
    for setting in settings:
        setting.fp32_precision = "ieee"
    matmul = torch.get_float32_matmul_precision()
    try:
        cudnn = torch.backends.cudnn.allow_tf32
    except RuntimeError:
        cudnn = True
    restore_newer()
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(matmul)
        torch.backends.cudnn.allow_tf32 = cudnn
        restore_newer()


@contextmanager
def unfused_attention() -> Iterator[None]:
    """torch's fast path is one op for a whole transformer layer, with nothing in it to name or to count."""
    was_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_enabled)
