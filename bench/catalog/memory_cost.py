"""The bytes that a case reads and writes, and the memory that checking it takes."""

import math
from collections.abc import Iterable

from bench import wording
from bench.catalog.dtypes import BYTES
from bench.catalog.op import Workload
from bench.catalog.support import layout_of
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.records import Case, CaseFailure

# The copies that the gate holds at its peak, in bytes per element, besides those in the case's dtype.
GATE_BYTES_PER_INPUT = 16  # the float64 value and its square
GATE_BYTES_PER_OUTPUT = 32  # reference, bound, and two temporaries of computing them
INDEX_BYTES_PER_ENTRY = 48  # two int64 coordinates: as drawn, as placed, and as the reference reads them
# glibc serves blocks from fresh pages until it has seen a larger one freed, and those of 32 MiB always.
HEAP_BLOCK_BYTES = 31 * 2**20


def moved_bytes(workload: Workload, dtype: str) -> float | None:
    """The least that any kernel must move: each operand read once, and the output written once."""
    if workload.output is None or not workload.moves_data:
        return None
    read = sum(
        workload.elements_read.get(name, operand.spec.stored) * BYTES[operand.spec.dtype or dtype]
        for name, operand in workload.operands.items()
    )
    return float(read + math.prod(workload.output) * BYTES[dtype])


def input_bytes(case: Case, workload: Workload, names: Iterable[str]) -> int:
    """The bytes that the values of these operands take, in the case's layouts."""
    total = 0
    for operand in map(workload.operands.__getitem__, names):
        count = operand.spec.stored if layout_of(operand, case) in SPARSE_LAYOUTS else operand.spec.size
        total += count * BYTES[operand.spec.dtype or case.dtype]
    return total


def memory_needed(case: Case, workload: Workload, in_slices: bool = False) -> int:
    """An estimate of the worker's peak memory, in bytes. An unknown output is sized as the largest input.

    With a reference that runs `in_slices`, the gate holds little besides the drawn values.
    """
    per_input, per_output = (0, 0) if in_slices else (GATE_BYTES_PER_INPUT, GATE_BYTES_PER_OUTPUT)
    copies = 1 if in_slices else 2  # of each input as it is placed, and of each output
    needed = 0 if in_slices else workload.workspace * BYTES["float64"]
    for operand in workload.operands.values():
        spec, layout = operand.spec, layout_of(operand, case)
        placed = spec.stored if layout in SPARSE_LAYOUTS else spec.size
        if layout == "sparse_bsr" and spec.pattern != "block":
            placed = min(spec.size, spec.stored * spec.block_side**2)
        if spec.strides:
            placed = 1 + sum((size - 1) * step for size, step in zip(spec.shape, spec.strides, strict=True))
        needed += (copies * (placed + spec.storage_offset) + spec.stored) * BYTES[spec.dtype or case.dtype]
        needed += (spec.stored if operand.sparse_reference else spec.size) * per_input
        needed += spec.stored * INDEX_BYTES_PER_ENTRY if spec.sparse or layout in SPARSE_LAYOUTS else 0
    largest = max((operand.spec.size for operand in workload.operands.values()), default=0)
    outputs = largest if workload.output is None else math.prod(workload.output)
    if case.pass_ == "backward":  # each gradient is an output too, and is dense
        outputs += sum(operand.spec.size for operand in workload.operands.values() if operand.differentiable)
    return needed + outputs * (copies * BYTES[case.dtype] + per_output)


def require_memory(case: Case, needed: int, free: int) -> None:
    if needed > free:
        sizes = f"about {wording.memory(needed)}, and {wording.memory(free)} is free"
        advice = "; --shrink N makes a problem smaller" if case.op == "problem" else ""
        raise CaseFailure("error", f"too large for this machine's memory: checking it needs {sizes}{advice}")


def layout_conversions(workload: Workload) -> list[tuple[tuple[int, ...], str]]:
    """The shape and direction of each conversion that lets one layer of a dense model use another layout.

    An output of unknown shape is taken to have the first input's.
    """
    inputs = [o.spec.shape for o in workload.operands.values() if o.role == "activation" and o.takes_layout]
    return [*((shape, "to") for shape in inputs), (workload.output or workload.first.shape, "from")]
