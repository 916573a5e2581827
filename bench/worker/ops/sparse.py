"""Products with a sparse matrix."""

from bench.records import Json
from bench.worker.expression import Call, Name
from bench.worker.gate.bounds import Precision
from bench.worker.gate.products import product, sparse_product
from bench.worker.inputs.draws import Tensors
from bench.worker.ops.recipe import Estimates, Recipe


def _matmul_call(params: Json) -> Call:
    return Call("torch.matmul", (Name("input"), Name("other")))


def _matmul(params: Json, operands: Tensors, precision: Precision) -> Estimates:
    multiply = sparse_product if operands["input"].is_sparse else product
    return {"output": multiply(operands["input"], operands["other"], precision)}


RECIPES = {"sparse_matmul": Recipe(_matmul_call, _matmul)}
