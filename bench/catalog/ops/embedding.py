"""Embeddings: some rows of a table, or the sum, mean or maximum of each bag of them."""

from dataclasses import replace

from bench.catalog import parsers
from bench.catalog.op import Op, Operand, Workload, checked_input, scaled_weight
from bench.catalog.parameters import Param, choice, dense_tensor, flag, integer, one_of, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json

REDUCTIONS = ("sum", "mean", "max")  # in the order in which torch numbers them
_REDUCE = choice("reduce", dict.fromkeys(REDUCTIONS, ()), "mean")  # in a suite, `mode` is an axis
_EXAMPLE = {"input": [4, 3], "num_embeddings": 8, "embedding_dim": 4}


def _gathering(params: Json, spec: TensorSpec) -> Workload:
    if spec != TensorSpec(spec.shape):
        raise Invalid("the input must be a plain shape: indices are drawn below `num_embeddings`", "input")
    rows, width = params["num_embeddings"], params["embedding_dim"]
    indices = Operand(replace(spec, fill="integers", high=rows, dtype="int64"), takes_layout=False)
    operands = {"input": indices, "weight": scaled_weight((rows, width), 1)}
    return Workload(operands, (*spec.shape, width), elements_read={"weight": min(rows, spec.size) * width})


def _lookup_workload(params: Json) -> Workload:
    if (params["padding_idx"] or 0) >= params["num_embeddings"]:
        raise Invalid("`padding_idx` must be below `num_embeddings`", "padding_idx")
    return _gathering(params, checked_input(params))


def _bag_workload(params: Json) -> Workload:
    spec, width = checked_input(params, [2], "[bags, indices in a bag]"), params["embedding_dim"]
    if params["sparse"] and params["reduce"] == "max":
        raise Invalid("torch has no sparse gradient for `reduce: max`", "sparse")
    gathered, output = spec.size * width, (spec.shape[0], width)
    return replace(_gathering(params, spec), output=output, flops=float(gathered), workspace=2 * gathered)


_TABLE = {"num_embeddings": integer(prefix="of"), "embedding_dim": integer(prefix="d")}

OPS = (
    Op(
        "embedding",
        {
            "input": dense_tensor("the indices, of any shape", 1, 3),
            **_TABLE,
            "padding_idx": Param(parsers.optional(parsers.integer(0)), one_of(0, 1), None),
            "sparse": flag(False),
        },
        _lookup_workload,
        examples=[_EXAMPLE | {"padding_idx": 1}],
    ),
    Op(
        "embedding_bag",
        {
            "input": tensor("`[bags, indices in a bag]`"),
            **_TABLE,
            "reduce": replace(_REDUCE, doc=f"{_REDUCE.doc}; torch calls it `mode`"),
            "sparse": flag(False),
        },
        _bag_workload,
        examples=[_EXAMPLE, _EXAMPLE | {"reduce": "max"}, _EXAMPLE | {"sparse": True}],
    ),
)
