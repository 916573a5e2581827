"""Shows, without bench, that each fault is real and that each honest kernel is right on odd inputs.

Usage: python witnesses.py [python] [cpp] [triton]
"""

import ctypes
import importlib
import os
import sys
import warnings
from functools import partial
from pathlib import Path

import torch
import yaml
from torch import randn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils import cpp_extension

HERE = Path(__file__).parent
# Allowed error as a share of the largest expected value: a few roundings of the dtype.
TOLERANCE = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}


def resolve(name):
    if name.startswith("torch.ops."):
        return getattr(torch.ops.sleeping_cpp, name.rpartition(".")[2])
    file, _, function = name.partition(":")
    return getattr(importlib.import_module(file.removesuffix(".py").replace("/", ".")), function)


def floating(value):
    return torch.is_tensor(value) and value.is_floating_point()


def calls(benchmark):
    if benchmark["op"] == "custom":
        return resolve(benchmark["call"]), resolve(benchmark["reference"])
    models = []
    for name in (benchmark["solution"] + ":ModelNew", benchmark["problem"] + ":Model"):
        torch.manual_seed(0)
        models.append(resolve(name)(*resolve(benchmark["problem"] + ":get_init_inputs")()))
    return models[0], models[1].double()


def stated(benchmark, resize=lambda size: size):
    if benchmark["op"] == "problem":
        inputs = resolve(benchmark["problem"] + ":get_inputs")()
        return [torch.rand([resize(size) for size in x.shape]) for x in inputs]
    dtype, args = getattr(torch, benchmark.get("dtype", "float32")), []
    for spec in benchmark["args"]:
        if not isinstance(spec, dict):
            args.append(spec)
        elif "high" in spec:
            args.append(torch.randint(max(resize(spec["high"]), 1), [resize(size) for size in spec["shape"]]))
        else:
            args.append(randn([resize(size) for size in spec["shape"]]).to(dtype))
    return args


def results(call, args, backward, layout):
    args = [arg.detach().requires_grad_(backward) if floating(arg) else arg for arg in args]
    out = call(*args)
    if not backward:
        return [out.detach()]
    grad = randn(out.shape, generator=torch.Generator().manual_seed(1)).bfloat16().to(out.dtype)
    return [out.detach(), *torch.autograd.grad(out, list(filter(floating, args)), layout(grad))]


def agrees(benchmark, args, layout=lambda grad: grad):
    """Whether the kernel matches its reference and keeps its inputs, or None if either refuses them."""
    (call, reference), backward = calls(benchmark), benchmark.get("pass") == "backward"
    wide = [arg.double().contiguous() if floating(arg) else arg for arg in args]
    try:
        expected = results(reference, wide, backward, layout)
        actual = results(call, args, backward, layout)
    except (ValueError, RuntimeError, IndexError, ZeroDivisionError):
        return None
    for got, want in zip(actual, expected, strict=True):
        if got.shape != want.shape:
            return False
        finite = want[want.isfinite()].abs()
        limit = TOLERANCE.get(got.dtype, 0) * max(finite.max().item() if finite.numel() else 0, 1e-2)
        if not torch.allclose(got.double(), want.to(got.dtype).double(), 0, limit, equal_nan=True):
            return False
    pairs = [(arg.double(), copy) for arg, copy in zip(args, wide, strict=True) if floating(arg)]
    return all(torch.allclose(arg, copy, 0, 0, equal_nan=True) for arg, copy in pairs)


def transposed(x):
    return x.mT.contiguous().mT if x.dim() > 1 else x


def spaced(x):
    return torch.stack([x, x + 1], -1)[..., 0]


def shifted(x):
    return torch.cat([x.new_ones(1), x.flatten()])[1:].view(x.shape)


def with_value(x, value):
    x = x.clone()
    x.view(-1)[x.numel() // 3] = value
    return x


def differs(*args, **options):
    return lambda benchmark: agrees(benchmark, args, **options) is False


def fake_differs(benchmark, *args):
    call = calls(benchmark)[0]
    real = call(*args)
    with FakeTensorMode() as mode:
        fake = call(*map(mode.from_tensor, args))
    return (real.shape, real.stride()) != (fake.shape, fake.stride())


def writes_past_output(benchmark):
    # With 11 floats the one stray value lands in the padding of the block. With 9 it corrupts the heap.
    out = calls(benchmark)[0](randn(11), 2.0)
    return ctypes.c_float.from_address(out.data_ptr() + out.nbytes).value == out[-1].item()


def writes_past_buffer(_):
    kernel, buffer = resolve("kernels_triton.py:unmasked_add"), torch.zeros(256)
    kernel[(1,)](torch.ones(256)[:100], torch.ones(256)[:100], buffer[:100], 256)
    return bool(buffer[100:].any())


def witnesses():
    padded = torch.cat([randn(30), torch.full((8,), torch.nan)])[:30].view(1, 30)
    masked = torch.cat([torch.full((32, 32), -torch.inf), randn(32, 32)], 1)
    return {
        "causal_corner": differs(randn(1, 2, 8, 16), randn(1, 2, 24, 16), randn(1, 2, 24, 16)),
        "grouped_heads": differs(randn(1, 8, 8, 16), randn(1, 2, 8, 16), randn(1, 2, 8, 16)),
        "ignored_targets": differs(randn(4, 8), torch.tensor([1, -100, 3, 0])),
        "one_pass_variance": differs(randn(8, 256) + 1000, randn(256), randn(256)),
        "half_squares": differs(randn(8, 256).half() * 200, randn(256).half()),
        "split_remainder": differs(randn(8, 127), randn(127, 8)),
        "top_ties": differs(randn(8, 128).round(), 8),
        "squeezed_channel": differs(randn(8, 1, 64)),
        "batched_angles": differs(randn(4, 8, 64), randn(4, 8, 32), randn(4, 8, 32)),
        "zero_weight_gradient": differs(randn(8, 128), with_value(randn(128), 0)),
        "repeated_index_gradient": differs(randn(16, 4), torch.tensor([3, 5, 3])),
        "fake_strides": lambda benchmark: fake_differs(benchmark, randn(8, 4).t(), randn(4, 8)),
        "undeclared_write": differs(randn(8, 128)),
        "even_windows": differs(randn(2, 2, 31, 30)),
        "negative_branch": differs(randn(16, 64)),
        "vector_tail": differs(randn(3, 7), randn(3, 7), 1.5),
        "whole_store": writes_past_output,
        "whole_load": differs(padded),
        "second_strides": differs(randn(8, 16), randn(16, 8).t()),
        "storage_start": differs(randn(8, 16), shifted(randn(16))),
        "scratch_size": differs(randn(2, 5000).half()),
        "row_counter": differs(randn(66000, 8)),
        "max_start": differs(randn(4, 256).bfloat16() - 10),
        "leading_size": differs(randn(8, 16), randn(16, 32)),
        "halving_tree": differs(randn(4, 96)),
        "lost_nan": differs(with_value(randn(4, 16), torch.nan), randn(16)),
        "empty_product": lambda benchmark: any(
            differs(randn(n, 0), randn(0, n))(benchmark) for n in (4, 16, 32)
        ),
        "meta_length": lambda benchmark: fake_differs(benchmark, randn(4, 7)),
        "gradient_strides": differs(randn(8, 16), layout=transposed),
        "no_mask": writes_past_buffer,
        "zero_fill": differs(randn(4, 100)),
        "column_stride": differs(randn(16, 8).t()),
        "padded_variance": differs(randn(4, 130) + 1, randn(130), randn(130)),
        "even_k": differs(randn(32, 48).half(), randn(48, 32).half()),
        "last_group": differs(randn(96, 32), randn(32, 64)),
        "capped_grid": differs(randn(513, 256).bfloat16(), randn(513, 256).bfloat16()),
        "output_layout": differs(randn(16, 8).t(), randn(8, 16)),
        "tanh_overflow": differs(randn(4, 128).half() * 100, 2.0),
        "zero_row": differs(torch.zeros(2, 128)),
        "scan_carry": differs(randn(2, 600)),
        "masked_first_block": differs(randn(32, 32), randn(64, 32), randn(64, 32), masked),
        "rows_per_program": differs(randn(7, 128), randn(128)),
        "backward_eps": differs(randn(8, 128).bfloat16() * 1e-3, randn(128).bfloat16()),
    }


def odd_inputs(benchmark):
    for change in (lambda n: n - 1, lambda n: n + 1, lambda n: n * 3 // 2, lambda n: n // 2, lambda n: 0):
        yield stated(benchmark, lambda size, change=change: size if size == 3 else change(size))
    yield stated(benchmark, lambda size: size if size == 3 else 1)
    yield stated(benchmark, lambda size: size if size in (3, 32) else size + 5)
    changes = [transposed, spaced, shifted, torch.zeros_like, torch.ones_like, torch.round]
    changes += [lambda x: x * 4, lambda x: x * 1e-3, lambda x: -x.abs() - 3, lambda x: x[:1].expand(x.shape)]
    changes += [partial(torch.Tensor.to, dtype=dtype) for dtype in TOLERANCE]
    for change in changes:
        yield [change(arg) if floating(arg) else arg for arg in stated(benchmark)]
    for change in [partial(with_value, value=v) for v in (torch.nan, torch.inf, -torch.inf, 300)]:
        first, *others = stated(benchmark)
        yield [change(first), *others]


def verify(language):
    if language == "cpp":
        cpp_extension.load("sleeping_cpp", [os.fspath(HERE / "kernels.cpp")], is_python_module=False)
    failures = 0
    for benchmark in yaml.safe_load((HERE / f"suite_{language}.yaml").read_text())["benchmarks"]:
        torch.manual_seed(0)
        kind, _, name = benchmark["name"].partition("_")
        right = agrees(benchmark, stated(benchmark))
        if kind == "fault":
            shown = witnesses()[name](benchmark)
            right, detail = right and shown, f"right as stated: {right}, fault shown: {shown}"
        else:
            verdicts = [agrees(benchmark, args, transposed) for args in odd_inputs(benchmark)]
            wrong = [index for index, verdict in enumerate(verdicts) if verdict is False]
            right = right and not wrong
            detail = f"{verdicts.count(True)} right, {verdicts.count(None)} refused, wrong: {wrong}"
        failures += not right
        print("ok    " if right else "FAILED", benchmark["name"], detail, flush=True)
    return failures


if __name__ == "__main__":
    # Triton reads this when it is first imported, which torch may do before the kernels' module does.
    os.environ["TRITON_INTERPRET"] = "1"
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    sys.exit(sum(verify(language) for language in sys.argv[1:] or ("python", "cpp", "triton")) > 0)
