"""Products with a sparse matrix."""

from bench.catalog import values
from bench.catalog.limits import COMPRESSED_PRODUCT
from bench.catalog.op import Limit, Op, Operand, Param, Plan, input_of
from bench.catalog.tensors import TensorSpec
from bench.records import Json


def _plan_matmul(params: Json) -> Plan:
    """The rate counts the stored entries alone, on every backend: the work that has to be done."""
    spec = input_of(params, [2], "a matrix")
    (rows, inner), columns = spec.shape, params["columns"]
    operands = {
        "input": Operand(spec, "weight", sparse_reference=True),
        "other": Operand(TensorSpec((inner, columns)), takes_layout=False),
    }
    return Plan(operands, (rows, columns), flops=2.0 * spec.stored * columns)


_BSR_NEEDS_MKL = Limit(
    "torch multiplies BSR matrices on the CPU with MKL, which this build lacks",
    lambda s: s.device == "cpu" and "mkl" not in s.features,
)
_PRODUCT_LAYOUTS = {
    "sparse_coo": (),
    "sparse_csr": COMPRESSED_PRODUCT,
    "sparse_csc": COMPRESSED_PRODUCT,
    "sparse_bsr": (*COMPRESSED_PRODUCT, _BSR_NEEDS_MKL),
}

OPS = (
    Op(
        "sparse_matmul",
        {"input": Param(None), "columns": Param(values.whole(1), short="n")},
        _plan_matmul,
        _PRODUCT_LAYOUTS,
        aliases=("spmm", "sparse_mm"),
    ),
)
