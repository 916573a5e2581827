"""Limits of torch's kernels that several ops share, and those of each implementation of attention."""

from collections.abc import Callable, Collection

from bench.catalog.op import CaseOnBuild, Limit

LOW_PRECISION = ("bfloat16", "float16")


def _mkldnn_lacks(dtype: str) -> Limit:
    return Limit(
        f"oneDNN has no {dtype} arithmetic on this CPU",
        lambda s: s.case.dtype == dtype and f"mkldnn_{dtype}" not in s.features,
    )


MKLDNN_ARITHMETIC = tuple(map(_mkldnn_lacks, LOW_PRECISION))
MKLDNN_TRAINING = Limit(
    "mkldnn trains weights in float32 only", lambda s: s.backward and s.case.dtype != "float32"
)
NO_HALF_SPARSE = Limit(
    "on the CPU, torch has this sparse kernel in float32 and float64 only",
    lambda s: s.device == "cpu" and s.case.dtype in LOW_PRECISION,
)
NEEDS_MKL = Limit(
    "on the CPU this kernel needs MKL, which this build lacks",
    lambda s: s.device == "cpu" and "mkl" not in s.features,
)
FORWARD_ONLY = Limit("torch has no backward for this op in this layout", lambda s: s.backward)
IN_PLACE = Limit(
    "autograd does not allow writing to a tensor that requires a gradient",
    lambda s: s.backward and (s.case.params.get("inplace") or s.case.params.get("out")),
)
# For the product of a sparse matrix and a dense one.
SPARSE_PRODUCT_LAYOUTS = {
    "sparse_coo": (),
    "sparse_csr": (NO_HALF_SPARSE,),
    "sparse_csc": (NO_HALF_SPARSE,),
    "sparse_bsr": (NO_HALF_SPARSE, NEEDS_MKL, FORWARD_ONLY),
}


def mkldnn_ranks(ranks: Collection[int]) -> Limit:
    return Limit(
        f"the mkldnn kernel needs an input of {' or '.join(map(str, ranks))} dimensions",
        lambda s: len(s.workload.first.shape) not in ranks,
    )


def only_if(condition: Callable[[CaseOnBuild], object], limits: tuple[Limit, ...]) -> tuple[Limit, ...]:
    def narrowed(limit: Limit) -> Limit:
        return Limit(limit.reason, lambda s: condition(s) and limit.applies(s))

    return tuple(map(narrowed, limits))


def of_torchs_kernel(*limits: Limit) -> tuple[Limit, ...]:
    """A user's kernel is not bound by them."""
    return only_if(lambda s: not s.case.code.call, limits)


def _head_size(s: CaseOnBuild) -> int:
    return s.workload.first.shape[-1]


def _has_grouped_heads(s: CaseOnBuild) -> bool:
    return s.case.params["kv_heads"] not in (None, s.workload.first.shape[1])


def _keys(s: CaseOnBuild) -> int:
    return s.workload.operands["key"].spec.shape[2]


def _of_attention(*limits: Limit) -> tuple[Limit, ...]:
    return _HAS_ATTENTION, *only_if(lambda s: s.case.op == "attention", of_torchs_kernel(*limits))


_HAS_ATTENTION = Limit(
    "this backend chooses an implementation of attention, and the op has none",
    lambda s: "input" in s.case.params and s.case.op != "attention",
)
_UNIT_STRIDE = Limit(
    "fused attention needs a stride of 1 on the last axis",
    lambda s: (s.workload.first.strides or [1])[-1] != 1,
)
_HALF_ON_CUDA = Limit(
    "on CUDA, this attention takes float16 and bfloat16 only",
    lambda s: s.device == "cuda" and s.case.dtype not in LOW_PRECISION,
)
_ALIGNED = Limit(
    "this attention needs a head size that is a multiple of 8, or of 4 in float32",
    lambda s: _head_size(s) % (4 if s.case.dtype == "float32" else 8),
)

MATH_LIMITS = _of_attention()
FLASH_LIMITS = _of_attention(
    _UNIT_STRIDE,
    _HALF_ON_CUDA,
    Limit(
        "this build's flash attention on the CPU has no grouped heads",
        lambda s: s.device == "cpu" and _has_grouped_heads(s) and "flash_grouped_heads" not in s.features,
    ),
    Limit(
        "on CUDA, flash attention takes no mask, and no head size over 256",
        lambda s: s.device == "cuda" and ("mask" in s.workload.operands or _head_size(s) > 256),
    ),
    Limit(
        "on CUDA, causal flash attention needs as many keys as queries",
        lambda s: s.device == "cuda" and s.case.params["is_causal"] and _keys(s) != s.workload.first.shape[2],
    ),
)
EFFICIENT_LIMITS = _of_attention(
    _UNIT_STRIDE,
    _ALIGNED,
    Limit("memory-efficient attention does not take float64", lambda s: s.case.dtype == "float64"),
    Limit("memory-efficient attention has no grouped heads", _has_grouped_heads),
)
CUDNN_LIMITS = _of_attention(
    _UNIT_STRIDE,
    _HALF_ON_CUDA,
    _ALIGNED,
    Limit(
        "cuDNN's attention needs more than one key, and a head size of at most 256",
        lambda s: _keys(s) == 1 or _head_size(s) > 256,
    ),
)
