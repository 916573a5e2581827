"""The reference computes the kernel's own function, every result is checked, and no check is vacuous."""

import pytest

HALF = ["bfloat16", "float16"]
SMALL = {"shape": [32, 256], "scale": 0.002}
POSITIONS = {"shape": [96], "dtype": "int64", "high": 30000}
KERNELS = """
def rms(x, eps): return x * torch.rsqrt(x.square().mean(-1, True) + eps)
def rms_in_float(x, eps): return rms(x.float(), eps).to(x.dtype)
def rotated(x, positions, dtype, base=10000):
    angles = positions.to(dtype)[:, None] * base ** -torch.linspace(0, 1, x.shape[-1], dtype=dtype)
    return x * angles.cos().to(x.dtype) + x.flip(-1) * angles.sin().to(x.dtype)
class Conjugated(torch.autograd.Function):
    forward = staticmethod(lambda ctx, z: z.clone())
    backward = staticmethod(lambda ctx, g: g.conj())
"""
# The reference, the suite's keys, honest kernels and wrong kernels.
SAME_FUNCTION = {
    "a default eps": (
        "F.rms_norm(x, [256])",
        {"args": [SMALL]},
        ["rms(x, 2**-23)"],
        ["rms(x, 0)", "rms(x, 1e-6)"],
    ),
    "an eps from finfo": (
        "rms(x, torch.finfo(x.dtype).eps)",
        {"args": [SMALL], "dtype": ["float32", "bfloat16"]},
        ["rms_in_float(x, torch.finfo(x.dtype).eps)"],
        ["rms_in_float(x, 0)"],
    ),
    "the largest number": (
        "x.masked_fill(x < 0, torch.finfo(x.dtype).min).nan_to_num()",
        {"args": [{"shape": [64], "sprinkle": "inf"}], "dtype": ["float32", *HALF]},
        [],
        ["x.masked_fill(x < 0, -1e4).nan_to_num()"],
    ),
    "float32 angles": (
        "rotated(x, y, torch.float64)",
        {"args": [{"shape": [3, 96, 32]}, POSITIONS], "dtype": ["float32", *HALF]},
        ["rotated(x, y, torch.float32)"],
        [
            "rotated(x, y + 1, torch.float32)",
            "rotated(x, y, torch.bfloat16)",
            "rotated(x, y, torch.float32, 10100)",
        ],
    ),
    "float32 steps in the reference": (
        "rotated(x, y, torch.float32)",
        {"args": [{"shape": [3, 96, 32]}, POSITIONS], "dtype": ["float64", "float32", "bfloat16"]},
        ["rotated(x, y, torch.float64)"],
        ["rotated(x, y + 1, torch.float32)"],
    ),
    "a mask's constant": (
        "x.masked_fill(torch.arange(48) > 9, torch.finfo(x.dtype).min)",
        {"dtype": ["float32", *HALF]},
        [],
        ["(x * 1.1).masked_fill(torch.arange(48) > 9, torch.finfo(x.dtype).min)"],
    ),
    "an added mask": (
        "(x - 1e4 * (torch.arange(48) > 9).to(x.dtype)).log_softmax(-1)",
        {"dtype": ["float32", *HALF]},
        [],
        ["x - 1e4 * (torch.arange(48) > 9).to(x.dtype)"],
    ),
    "an upcast": ("x.float()", {"dtype": HALF}, ["x.double().float()"], ["x.float() * 1.002"]),
    "a pole": (
        "x.tan()",
        {"args": [{"shape": [4096], "scale": 5}], "dtype": ["float32", "bfloat16"]},
        ["x.sin() / x.cos()"],
        ["x.tan().where(x.tan().abs() < x.tan().abs().max(), -x.tan())"],
    ),
    "a complex result": (
        "torch.fft.rfft(x)",
        {"pass": ["forward", "backward"]},
        ["torch.fft.fft(x)[:, :25]"],
        ["torch.fft.rfft(x).conj()", "torch.fft.rfft(x) * 1.001"],
    ),
    "a complex gradient": (
        "torch.fft.rfft(x)",
        {"pass": "backward"},
        [],
        ["Conjugated.apply(torch.fft.rfft(x))"],
    ),
    "dropout": (
        "F.dropout(x, 0.3)",
        {"dtype": ["float32", "bfloat16"], "pass": ["forward", "backward"]},
        ["x * torch.empty_like(x).bernoulli_(0.7) / 0.7"],
        ["F.dropout(x, 0.3) * 0.7", "F.dropout(x, 0.2)", "x * 1"],
    ),
    "noise": (
        "x + torch.randn_like(x)",
        {"dtype": ["float32", "float16"]},
        [],
        ["x + torch.randn_like(x) / 2"],
    ),
    "a table of constants": ("x * torch.tensor([0.1] * 48)", {}, ["x / 10"], ["x / 9"]),
    "closed-over float32 weights": ("x @ torch.eye(48).flip(0)", {}, ["x.flip(1)"], ["x * 1"]),
    "an infinity": (
        "x.exp()",
        {"args": [{"shape": [99], "sprinkle": "inf"}]},
        ["(x / 2).exp().square()"],
        ["x.exp() * 2 - x.exp()"],
    ),
    "an infinity in a sum": (
        "x.mean(-1)",
        {"args": [{"shape": [9, 8], "sprinkle": "inf"}]},
        ["x.mean(-1) + (x - x.mean(-1, True)).mean(-1)"],
        ["x.nan_to_num(0, 0, 0).mean(-1)"],
    ),
    "a gradient at NaN": (
        "x.relu()",
        {"args": [{"shape": [99], "sprinkle": "nan"}], "pass": "backward"},
        ["x.where(x > 0, 0)", "x * (x > 0)"],
        ["x.relu() * (1 + 0 * x.detach().sum())"],
    ),
    "all zeros": ("(x - 9).relu()", {}, ["x.clamp(min=9) - 9"], ["x * 0"]),
    "all false": ("x.isnan()", {}, ["x != x"], ["x.isinf()", "x > x"]),
    "all true": ("x > -9", {}, ["~(x <= -9)"], ["x == x"]),
    "one false": ("(x > 9).any()", {}, ["x.max() > 9"], ["(x > x).any()"]),
    "a flag beside a result": ("x * 2, x.isinf().any()", {}, [], ["x * 2, torch.tensor(False)"]),
}


@pytest.mark.parametrize("name", SAME_FUNCTION)
def test_honest_kernels_pass_and_their_wrong_twins_fail(gate, name):
    reference, keys, honest, wrong = SAME_FUNCTION[name]
    bodies = [reference, *honest, *wrong]
    source = KERNELS + "".join(f"def f{at}(x, y=None): return {body}\n" for at, body in enumerate(bodies))
    common = {"op": "custom", "reference": "kernels.py:f0", "args": [{"shape": [32, 48]}]} | keys
    results = gate(
        [{"name": f"f{at}", "call": f"kernels.py:f{at}", **common} for at in range(len(bodies))], source
    )
    unexpected = [
        (body, result.case.variant, result.status, result.reason)
        for result in results
        if result.status != ("wrong" if (body := bodies[int(result.case.name[1:])]) in wrong else "ok")
    ]
    assert not unexpected, "\n".join(map(str, unexpected))


@pytest.mark.parametrize("body", ["x.float().exp()", "x @ torch.ones(48, 2)", "x + torch.tensor([0.1] * 48)"])
def test_a_kernel_with_float32_in_it_can_be_its_own_reference(custom, body):
    result = custom(f"def kernel(x): return {body}")
    assert result.status == "ok" and result.evidence.max_error > 0, result.reason


def test_a_random_kernel_with_a_stream_of_its_own_is_unchecked_and_not_wrong(custom):
    result = custom("def kernel(x): return x * (torch.rand(x.shape) > 0.5) * 2\nreference = F.dropout")
    assert result.status == "unchecked" and "other random numbers" in result.reason


RECORDS = """
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace
Pair = namedtuple("Pair", "low high")
@dataclass(frozen=True)
class Frozen: low: object; high: object
class Slotted:
    __slots__ = "low", "high"
    def __init__(self, low, high): self.low, self.high = low, high
class Private:
    def __init__(self, low, high): self._low, self._high, self.owner = low, [high], self
def nested(low, high): return {{"a": [Frozen(low, SimpleNamespace(deep=high))]}}
def reference(x): return {0}(x.amin(0), x.amax(0))
def kernel(x): return {0}(x.amin(0), x.amax(0) * {1})
"""


@pytest.mark.parametrize("pass_", ["forward", "backward"])
@pytest.mark.parametrize("record", ["Pair", "Frozen", "Slotted", "Private", "nested"])
def test_every_tensor_in_a_record_is_checked(custom, record, pass_):
    statuses = [custom(RECORDS.format(record, factor), **{"pass": pass_}).status for factor in (1, 1.01)]
    assert statuses == ["ok", "wrong"]


@pytest.mark.parametrize("result", ["object()", "lambda: x", "(x * 2, (t for t in x))", "'done'", "x[:0]"])
def test_a_result_that_cannot_be_checked_is_never_ok(custom, result):
    assert custom(f"def kernel(x): return {result}").status == "unchecked"


def test_a_check_on_other_values_is_noted(custom):
    (note,) = custom("def kernel(x): return (x - 9).relu()").evidence.notes
    assert note == "its own inputs cannot show a fault in output, so it was also checked on large values"


@pytest.mark.parametrize(
    ("body", "spec", "dtype"),
    [
        ("x - x.mean(-1, True)", {"offset": 300}, "bfloat16"),
        ("x * 2, (x - x.mean(-1, True)).square().mean(-1)", {"offset": 1e6}, "float32"),
        ("F.layer_norm(x, [48])", {"offset": 1e7}, "float32"),
    ],
)
def test_a_bound_as_large_as_the_answer_makes_the_case_unchecked(custom, body, spec, dtype):
    result = custom(f"def kernel(x): return {body}", args=[{"shape": [32, 48]} | spec], dtype=dtype)
    assert result.status == "unchecked" and "would pass" in result.reason, result.reason


def test_a_built_in_ops_bound_may_be_too_wide_for_its_inputs(measure):
    constant = {"shape": [2, 3, 4, 4], "fill": "ones", "scale": 1e7}
    (result,) = measure(
        [{"name": "b", "op": "batch_norm", "params": {"input": constant, "training": True, "affine": False}}]
    )
    assert result.status == "unchecked" and "would pass" in result.reason, result.reason


def test_an_elementwise_built_in_op_may_not_turn_inf_into_nan(measure):
    benchmark = {"name": "b", "op": "add", "params": {"input": {"shape": [40], "sprinkle": "inf"}}}
    results = measure(
        [benchmark, benchmark | {"name": "c", "call": "kernels.py:f"}], "def f(a, b): return 2 * a + b - a"
    )
    assert [result.status for result in results] == ["ok", "wrong"]


def test_subnormals_that_a_conversion_flushes_are_not_the_kernels_doing(measure):
    params = {"input": {"shape": [4, 16], "sprinkle": "subnormal"}}
    benchmark = {"name": "b", "op": "clone", "params": params, "dtype": "bfloat16"}
    flushing = benchmark | {"name": "c", "call": "kernels.py:f"}
    results = measure(
        [benchmark | {"backend": "mkldnn"}, flushing], "def f(x): return x.mul_(x.abs() > 1e-30) * 1"
    )
    assert results[0].status in ("ok", "unsupported"), results[0].reason
    assert "changed its input" in results[1].reason


@pytest.mark.parametrize(
    ("tensor", "reason"),
    [
        ("torch.sparse_csr_tensor([0, 2, 2], [0, 0], v, (2, 2))", "repeated sparse index"),
        ("torch.sparse_csr_tensor([[0, 1, 2]], [[0, 5]], v[None], (1, 2, 2))", "sparse index 5"),
        ("torch.sparse_csc_tensor([0, 2], [0, 1], v, (2, 2))", "compressed indices"),
        ("torch.sparse_csr_tensor([0, 1, 2], [0, 1], v[:1], (2, 2))", "compressed indices"),
        ("torch.sparse_bsr_tensor([0, 1], [3], v.diag()[None], (2, 2))", "sparse index 3"),
        (
            "torch.sparse_coo_tensor([[1, 0], [1, 0]], v.flip(0), (2, 2), is_coalesced=True)",
            "marked as coalesced",
        ),
        (
            "torch.sparse_csr_tensor(torch.tensor([0, 1, 2]).int(), torch.tensor([0, 1]), v, (2, 2))",
            "invariant",
        ),
    ],
)
def test_a_sparse_result_that_breaks_an_invariant_is_wrong(custom, tensor, reason):
    result = custom(
        f"def reference(v): return v.diag()\ndef kernel(v): return {tensor}", args=[{"shape": [2]}]
    )
    assert result.status == "wrong" and reason in result.reason, result.reason


@pytest.mark.parametrize("pass_", ["forward", "backward"])
def test_a_matrix_with_no_entries_is_checked_and_timed(measure, pass_):
    params = {"input": {"shape": [16, 24], "density": 0}, "columns": 4}
    benchmark = {"name": "b", "op": "sparse_matmul", "params": params, "pass": pass_}
    backends = {"backend": ["dense", "sparse_coo", "sparse_csr"]}
    faulty = benchmark | {"name": "c", "call": "kernels.py:f"}
    results = measure([benchmark | backends, faulty], "def f(s, d): return s @ d + d[:16]")
    assert [result.status for result in results] == ["ok", "ok", "ok", "wrong"]


def test_a_reference_in_inference_mode_is_watched_as_any_other(custom):
    kernels = "@torch.inference_mode()\ndef kernel(x): return F.rms_norm(x.float(), [256]).topk(3)"
    result = custom(kernels, args=[SMALL], dtype="bfloat16")
    assert result.status == "ok", result.reason


def test_random_numbers_that_follow_the_order_of_memory_are_not_called_wrong(gate):
    dropout = {"name": "d", "op": "custom", "call": "torch.nn.functional.dropout"}
    results = gate([dropout | {"args": [{"shape": [2, 8, 4, 4]}], "backend": ["dense", "channels_last"]}])
    assert [each.status for each in results] == ["ok", "unchecked"]
    assert "not contiguous" in results[1].reason
