"""Limits of torch's kernels that several ops share."""

from collections.abc import Collection

from bench.catalog.op import Limit

LOW_PRECISION = ("bfloat16", "float16")

MKLDNN_ARITHMETIC = tuple(
    Limit(
        f"oneDNN has no {dtype} arithmetic on this CPU",
        lambda s, dtype=dtype: s.case.dtype == dtype and f"mkldnn_{dtype}" not in s.features,  # type: ignore[misc]
    )
    for dtype in LOW_PRECISION
)

COMPRESSED_PRODUCT = (
    Limit(
        "torch multiplies compressed sparse matrices on the CPU in float32 and float64 only",
        lambda s: s.device == "cpu" and s.case.dtype in LOW_PRECISION,
    ),
)


def mkldnn_ranks(ranks: Collection[int]) -> Limit:
    sizes = " or ".join(map(str, ranks))
    return Limit(
        f"the mkldnn kernel needs an input of {sizes} dimensions",
        lambda s: len(s.plan.first.shape) not in ranks,
    )
