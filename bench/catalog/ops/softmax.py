"""Softmax, its logarithm, and the cross-entropy loss."""

from typing import Any

from bench.catalog import parsers
from bench.catalog.op import IMAGES, Op, Operand, Workload, checked_axis, checked_input
from bench.catalog.parameters import Param, choice, dense_tensor, integer, one_of, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import FORWARD_ONLY, MKLDNN_ARITHMETIC
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json


def _softmax_workload(params: Json) -> Workload:
    spec = checked_input(params)
    checked_axis(params["dim"], spec)
    return Workload({"input": Operand(spec)}, spec.shape, workspace=4 * spec.size)


def _loss_workload(params: Json) -> Workload:
    spec = checked_input(params, range(2, 7), "[batch, classes, ...], with 2 to 6 dimensions")
    batch, classes, *positions = spec.shape
    target = TensorSpec((batch, *positions), fill="integers", high=classes, dtype="int64")
    operands = {"input": Operand(spec), "target": Operand(target, takes_layout=False, predicted_by="input")}
    return Workload(operands, target.shape if params["reduction"] == "none" else (), workspace=6 * spec.size)


def _smoothing(value: Any) -> float:
    if not 0 <= (parsed := parsers.number(value)) <= 1:
        raise Invalid(f"expected a number from 0 to 1, not {value!r}")
    return parsed


_SOFTMAX = {"input": tensor(), "dim": integer(-1, minimum=-parsers.MAX_DIMENSIONS)}

OPS = (
    Op(
        "softmax",
        _SOFTMAX,
        _softmax_workload,
        {"channels_last": (), "mkldnn": (*MKLDNN_ARITHMETIC, FORWARD_ONLY)},
        examples=[IMAGES],
    ),
    Op("log_softmax", _SOFTMAX, _softmax_workload, {"channels_last": ()}, examples=[IMAGES | {"dim": 1}]),
    Op(
        "cross_entropy",
        {
            "input": dense_tensor("`[N, classes, ...]`", 2, 4),
            "reduction": choice("reduction", dict.fromkeys(("mean", "sum", "none"), ()), "mean"),
            "label_smoothing": Param(_smoothing, one_of(0.0, 0.1, 0.5), 0.0),
            "ignore_index": integer(-100, minimum=-parsers.MAX_INTEGER),
        },
        _loss_workload,
        {"channels_last": ()},
        examples=[{"input": [2, 5, 2, 3], "label_smoothing": 0.1, "ignore_index": 0}],
    ),
)
