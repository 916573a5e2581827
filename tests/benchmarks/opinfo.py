"""The gate on torch's operators: opinfo.py [--backward] [--thorough] [--seed N] [--part I N] [PATTERN]

Each op's largest sample is gated as the pytest plugin would gate it, in float32 and bfloat16, with the op as
its own reference. Then two faults are planted in its first floating result: a scale of 1% (50% in 16 bits),
and the sign of its largest element. A fault that changes nothing is not counted.

With --thorough no fault is planted, and each op is varied in one of those dtypes, which the seed picks.
An op is `noted` if it loses digits or crashes by itself, which is not held against a kernel that calls it.
"""

import argparse
import multiprocessing
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from random import Random

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from bench.plans.thorough.search import search
from bench.records import Case, CaseFailure, GateResult
from bench.worker.in_process import GatedCall

DTYPES = torch.float32, torch.bfloat16
# These return memory that nothing has written.
UNSPECIFIED = re.compile(r"(new_)?empty\w*|resize_(as_)?")


def scaled(tensor):
    return tensor * (1.5 if tensor.dtype.to_real().itemsize <= 2 else 1.01)


def sign_turned(tensor):
    flat = tensor.flatten().clone()
    flat[flat.abs().float().nan_to_num(0, 0).argmax()] *= -1
    return flat.view(tensor.shape)


def is_floating(value):
    return torch.is_tensor(value) and (value.is_floating_point() or value.is_complex()) and value.numel() > 0


def with_fault(function, fault):
    def faulty(*args, **kwargs):
        leaves, structure = tree_flatten(function(*args, **kwargs))
        at = next(at for at, leaf in enumerate(leaves) if is_floating(leaf))
        leaves[at] = fault(leaves[at].to_dense())
        return tree_unflatten(leaves, structure)

    return faulty


def gradients_of(op):
    def gradients(*args, incoming, **kwargs):
        outputs = [out for out in tree_leaves(op(*args, **kwargs)) if is_floating(out) and out.requires_grad]
        outputs = [output.to_dense() for output in outputs]
        seeds = [incoming[torch.arange(o.numel()) % len(incoming)].view(o.shape).to(o) / 32 for o in outputs]
        leaves = [
            leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf) and leaf.requires_grad
        ]
        return torch.autograd.grad(outputs, leaves, seeds, materialize_grads=True)

    return gradients


def gate(kernel, args, kwargs, reference=None, thorough=()):
    """With `thorough`, it tries all variations but those."""
    try:
        call = GatedCall(kernel, args, kwargs, reference)
        call.run(call.on_original_inputs)
        if thorough:
            with call.gate_settings(), call.asking(kernel) as ask:
                found = search(Case("", "", "", "custom", skip_variations=thorough), GateResult("ok"), ask)
            if excuses := [note for note in found.evidence.notes if "in torch's" in note or "digits" in note]:
                return found.status.replace("ok", "noted"), f"{found.reason or ''} {excuses}"
            return found.status, found.evidence.explained(found.reason)
    except CaseFailure as failure:
        return failure.status, failure.reason
    except Exception as error:
        return "raised", f"{type(error).__name__}: {error}"[:300]
    return "ok", ""


def size(op, sample):
    """The elements of its inputs and its results, since a factory has no input."""
    try:
        result = op(sample.input, *sample.args, **sample.kwargs)
    except Exception:
        return -1
    leaves = tree_leaves((sample.input, sample.args, sample.kwargs, result))
    return sum(leaf.numel() for leaf in leaves if torch.is_tensor(leaf))


def outcomes(index, dtype, backward, seed, thorough):
    """(what was gated, its status, the reason), for the honest op and each fault."""
    op = op_db[index]

    def samples():
        torch.manual_seed(seed)
        return list(op.sample_inputs("cpu", dtype, requires_grad=backward, set_seed=False))

    if not (sizes := [size(op, sample) for sample in samples()]):
        return []
    sample = samples()[sizes.index(max(sizes))]  # drawn again, since an op may have written to it
    args, kwargs = (sample.input, *sample.args), sample.kwargs
    kernel = gradients_of(op.op) if backward else op.op
    if backward:  # as an input, or a linear op's gradient would depend on none
        kwargs = kwargs | {"incoming": torch.randint(-64, 64, [4099])}

    def first_result(function):
        copies = torch.utils._pytree.tree_map_only(
            torch.Tensor, lambda t: t.detach().clone().requires_grad_(t.requires_grad), (args, kwargs)
        )
        torch.manual_seed(0)
        results = tree_leaves(function(*copies[0], **copies[1]))
        return next((t.to_dense().to(torch.complex128).nan_to_num() for t in results if is_floating(t)), None)

    try:
        honest = first_result(kernel)
    except Exception:  # torch cannot run its own sample here
        return []
    # The threads would run in this process, which is a fork. as_strided reads memory by definition.
    skipped = ("threads", "strides", "bounds") if op.name.startswith("as_strided") else ("threads",)
    found = [("honest", *gate(kernel, args, kwargs, thorough=skipped * thorough))]
    if thorough:
        return found
    for fault in (scaled, sign_turned) if honest is not None and found[0][1] == "ok" else ():
        faulty = with_fault(kernel, fault)
        if not first_result(faulty).equal(honest):
            found.append((fault.__name__, *gate(faulty, args, kwargs, kernel)))
    return found


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--backward", action="store_true")
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--part", type=int, nargs=2, default=(0, 1), help="every Nth op, from the Ith")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    counts, pool = Counter(), None
    for index, op in list(enumerate(op_db))[options.part[0] :: options.part[1]]:
        if UNSPECIFIED.fullmatch(op.name) or not re.search(options.pattern, op.full_name):
            continue
        supported = op.supported_backward_dtypes("cpu") if options.backward else op.supported_dtypes("cpu")
        dtypes = [dtype for dtype in DTYPES if dtype in supported]
        if options.thorough and dtypes:
            dtypes = [Random(f"{options.seed} {op.full_name}").choice(dtypes)]
        for dtype in dtypes:
            pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
            try:
                found = pool.submit(
                    outcomes, index, dtype, options.backward, options.seed, options.thorough
                ).result()
            except BrokenProcessPool:
                found, pool = [("honest", "crashed", "")], None
            for kind, status, reason in found:
                honest = kind == "honest"
                counts["honest" if honest else "fault", status] += 1
                if status != ("ok" if honest else "wrong"):
                    print(f"{kind} {op.full_name} {str(dtype)[6:]}: {status} {reason}", flush=True)
        print(f"{counts.total()} so far, to {op.full_name}", file=sys.stderr, flush=True)
    for kind in "honest", "fault":
        own = {status: count for (each, status), count in counts.items() if each == kind}
        print(f"{sum(own.values())} {kind}: {own}")


if __name__ == "__main__":
    main()
