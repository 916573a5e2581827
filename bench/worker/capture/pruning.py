"""Turns a layer's real weights into sparse matrices, as they are or after pruning, and saves them."""

import importlib
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from bench.catalog.tensor_specs import SPARSE_LAYOUTS, TensorSpec
from bench.serialisation import Json
from bench.worker.capture.dry_run import suited, workload_of
from bench.worker.capture.recording import RecordedCall, RecordedTensor
from bench.worker.capture.translation import CONVOLUTIONS, CapturedOp, is_sparse
from bench.worker.inputs.disk_cache import memory_of

MIN_SPARSITY = 0.3  # a weight with this share of zeros has been pruned: training alone leaves none
MAX_STEM_LENGTH = 150  # characters of a file's name, of the 255 that file systems allow


@dataclass(frozen=True)
class WeightProduct:
    """A layer, seen as a matrix product with one of the model's weights."""

    layer: CapturedOp
    key: str  # the parameter that takes the matrix
    weight: RecordedTensor

    @property
    def matrix(self) -> torch.Tensor:
        assert self.weight.values is not None
        return self.weight.values.detach().to_dense().flatten(1)

    @property
    def identity(self) -> object:
        """A key for the weight. Slices of one weight, as in attention's packed projection, share a name."""
        values = self.weight.values
        assert values is not None
        return self.weight.names, self.weight.shape, 0 if is_sparse(self.weight) else values.storage_offset()

    @property
    def already_sparse(self) -> bool:
        matrix = self.matrix
        stored = int(matrix.count_nonzero())
        return stored > 0 and (is_sparse(self.weight) or stored <= (1 - MIN_SPARSITY) * matrix.numel())

    def backends(self, block: int | None) -> list[str]:
        layouts = [name for name in SPARSE_LAYOUTS if block or name != "sparse_bsr"]
        return ["dense", *suited(self.layer, workload_of(self.layer), layouts)]


def as_product(call: RecordedCall, layer: CapturedOp) -> WeightProduct | None:
    """The layer as a product with its weight; None if the sparse backends cannot run it."""
    product = None
    if layer.op == call.name == "linear":  # with a sparse weight, torch needs a contiguous input
        params = layer.params | {"input": list(call.arguments["input"].shape)}
        product = WeightProduct(replace(layer, params=params), "weight", call.arguments["weight"])
    elif layer.op == "sparse_matmul":
        product = WeightProduct(layer, "input", call.args[0])
    elif layer.op in CONVOLUTIONS and layer.params["kernel_size"] == 1:
        weight, params = call.arguments["weight"], layer.params
        if "groups" not in params and params.get("padding", "same") == "same":
            columns = math.prod(workload_of(layer).output or ()) // weight.shape[0]
            params = {"input": list(weight.shape[:2]), "columns": columns}
            product = WeightProduct(replace(layer, op="sparse_matmul", params=params), "input", weight)
    return product if product and product.weight.names else None


def pruned(matrix: torch.Tensor, sparsity: float, block: tuple[int, int]) -> torch.Tensor:
    """A copy of the matrix with its blocks of least magnitude set to zero. The model is not changed."""
    holder = torch.nn.Module()
    holder.layer = torch.nn.Module()
    dtype = torch.promote_types(matrix.dtype, torch.float32)
    holder.layer.weight = torch.nn.Parameter(matrix.to(dtype, copy=True))
    sparsifier = importlib.import_module("torch.ao.pruning").WeightNormSparsifier(sparsity, block)
    sparsifier.prepare(holder, [{"tensor_fqn": "layer.weight"}])
    sparsifier.step()
    mask: torch.Tensor = sparsifier.state["layer.weight"]["mask"]
    return matrix * mask.to(matrix.dtype)


def square_side(block: tuple[int, int], shape: tuple[int, ...]) -> int | None:
    """The side of BSR's blocks, which must be square and tile the matrix."""
    side = block[0]
    return side if side > 1 and block[1] == side and not any(size % side for size in shape) else None


class SavedTensors:
    """Saves tensors as raw arrays, from which the controller writes data files beside the suite."""

    def __init__(self, scratch: Path, folder: str) -> None:
        self._scratch, self._folder = scratch, folder
        self.files: dict[str, Json] = {}  # the canonical spec of each, whose digest names its raw arrays

    def matrix(self, stem: str, matrix: torch.Tensor) -> Json:
        entries = matrix.to_sparse()
        return self._save(stem, ".mtx", matrix, values=entries.values().double(), indices=entries.indices())

    def array(self, stem: str, array: torch.Tensor) -> Json:
        return self._save(stem, ".npy", array, values=array.double())

    def _save(self, stem: str, suffix: str, original: torch.Tensor, **parts: torch.Tensor) -> Json:
        stem, raw = re.sub(r"[^\w.-]", "_", stem)[-MAX_STEM_LENGTH:], f"saved{len(self.files)}"
        name = f"{self._folder}/{stem}{suffix}"
        if name.lower() in map(str.lower, self.files):
            name = f"{self._folder}/{stem}-{len(self.files)}{suffix}"
        for part, tensor in parts.items():
            contiguous = tensor.contiguous()
            (self._scratch / f"{raw}.{part}").write_bytes(memory_of(contiguous))
        dtype = "float64" if original.itemsize > 4 else "float32"
        self.files[name] = TensorSpec(tuple(original.shape), dtype=dtype, digest=raw).canonical()
        return {"file": name}
