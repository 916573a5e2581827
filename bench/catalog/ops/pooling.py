"""Max, average and adaptive average pooling."""

from dataclasses import replace

from bench.catalog import parsers
from bench.catalog.op import ARROW, IMAGES, Limit, Op, Operand, Workload, checked_input
from bench.catalog.parameters import Param, flag, one_of
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import MKLDNN_ARITHMETIC, mkldnn_ranks
from bench.catalog.sliding_windows import draw_per_axis, window_params, windows_of
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json

_FORM = "[batch, channels, height, width]"


def _workload(params: Json) -> Workload:
    spec = checked_input(params, (3, 4), _FORM)
    windows = windows_of(params, spec.shape)
    for window in windows:
        if window.before > window.kernel // 2:
            raise Invalid(f"torch allows padding of at most half the kernel: {window.kernel // 2}", "padding")
    return Workload({"input": Operand(spec)}, (*spec.shape[:-2], *(w.output_size for w in windows)))


def adaptive_sizes(params: Json) -> list[int]:
    """The output's height and width. One that is given as null is the same as the input's."""
    sizes = TensorSpec.of(params["input"]).shape[-2:]
    return [wanted or size for wanted, size in zip(params["output_size"], sizes, strict=True)]


def _adaptive_workload(params: Json) -> Workload:
    spec = checked_input(params, (3, 4), _FORM)
    return Workload({"input": Operand(spec)}, (*spec.shape[:-2], *adaptive_sizes(params)))


def _layouts(mkldnn_limit: Limit) -> dict[str, tuple[Limit, ...]]:
    return {"channels_last": (), "mkldnn": (*MKLDNN_ARITHMETIC, mkldnn_ranks([4]), mkldnn_limit)}


_NO_DILATION = Limit("mkldnn pooling has no dilation", lambda s: max(s.case.params["dilation"]) > 1)
_NO_DIVISOR = Limit("mkldnn pooling has no divisor_override", lambda s: s.case.params["divisor_override"])
_EVEN_BINS = Limit(
    "mkldnn needs the input's size to be a multiple of the output's",
    lambda s: any(
        n % m for n, m in zip(s.workload.first.shape[-2:], adaptive_sizes(s.case.params), strict=True)
    ),
)

_PARAMS = window_params(2) | {"ceil_mode": flag(False)}
_PARAMS["stride"] = replace(_PARAMS["stride"], default=lambda p: p["kernel_size"], doc="the kernel's size")
_DILATION = _PARAMS.pop("dilation")
_SIZE_OR_NULL = parsers.optional(parsers.integer(1))
_DIVISOR = Param(_SIZE_OR_NULL, one_of(None, None, 1, 3), None)
_OUTPUT_SIZE = Param(
    parsers.per_axis(2, _SIZE_OR_NULL),
    draw_per_axis(2, 1, 2, 3, 4, 7, None),
    prefix=ARROW,
    doc="null keeps an axis as it is",
)
_EXAMPLE = IMAGES | {"kernel_size": 3, "stride": 2, "padding": 1}

OPS = (
    Op(
        "max_pool2d",
        _PARAMS | {"dilation": _DILATION},
        _workload,
        _layouts(_NO_DILATION),
        examples=[_EXAMPLE, _EXAMPLE | {"dilation": 2}],
    ),
    Op(
        "avg_pool2d",
        _PARAMS | {"count_include_pad": flag(True), "divisor_override": _DIVISOR},
        _workload,
        _layouts(_NO_DIVISOR),
        examples=[_EXAMPLE, _EXAMPLE | {"divisor_override": 2}, _EXAMPLE | {"input": [4, 6, 6]}],
    ),
    Op(
        "adaptive_avg_pool2d",
        {"input": _PARAMS["input"], "output_size": _OUTPUT_SIZE},
        _adaptive_workload,
        _layouts(_EVEN_BINS),
        examples=[IMAGES | {"output_size": 2}, IMAGES | {"output_size": 4}],
    ),
)
