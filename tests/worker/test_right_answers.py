"""Steps, choices and factors: every right answer passes, and its wrong twin does not."""

import pytest

ROWS = {"shape": [128, 256]}
WIDE = {"shape": [256, 64], "scale": 0.0625}
ALL = ["float32", "bfloat16", "float16", "float64"]
HALF = ["bfloat16", "float16"]

KERNELS = """
import numpy as np

def wide(x): return x.to(torch.promote_types(x.dtype, torch.float32))

def int8(x, rounding=torch.round):
    scale = x.abs().amax(-1, keepdim=True) / 127
    return rounding(x / scale).clamp(-127, 127) * scale

def int8_by_reciprocal(x):
    scale = wide(x).abs().amax(-1, keepdim=True) / 127
    return ((wide(x) * (1 / scale)).round() * scale).to(x.dtype)

def codes(x, rounding=torch.round): return rounding(x / 0.3).to(torch.int8)

def by_numpy(x): return torch.from_numpy(np.floor(x.double().numpy() / 0.3)).to(x.dtype)

def last_argmax(x): return x.shape[-1] - 1 - x.flip(-1).argmax(-1)
def second(x, k=1): return x.topk(k + 1).indices[..., k]
def by_sort(x, k): return tuple(part[..., :k] for part in x.sort(descending=True, stable=True))
def from_the_end(x, k):
    values, indices = x.flip(-1).sort(descending=True, stable=True)
    return values[..., :k], x.shape[-1] - 1 - indices[..., :k]
def twice(x, k):
    values, indices = by_sort(x, k)
    return values, torch.where(values == values.roll(1, -1), indices.roll(1, -1), indices)
def skips_one(x, k):
    values, indices = x.topk(k + 1)
    return values[..., :k], torch.cat([indices[..., : k - 1], indices[..., k:]], -1)

def route(x, w, cast=lambda t: t, first=0):
    weights, experts = (cast(x) @ cast(w)).softmax(-1).topk(2 + first)
    weights, experts = weights[:, first:], experts[:, first:]
    return (weights / weights.sum(-1, keepdim=True)).to(x.dtype), experts.int()
def mixture(x, w, cast=lambda t: t, first=0):
    weights, experts = route(x, w, cast, first)
    return (w.T[experts.long()] * weights[..., None]).sum(1) * x
def keep_top(x, w, k=5, cast=lambda t: t):
    scores = cast(x) @ cast(w)
    return scores.masked_fill(scores < scores.topk(k).values[:, -1:], 0).to(x.dtype)

def flipped(count): return 1 - 2 * (torch.arange(count) % 3 == 0).float()
def svd_transposed(a):
    v, s, uh = torch.linalg.svd(a.double().mT)
    return uh.mT.to(a.dtype), s.to(a.dtype), v.mT.to(a.dtype)
def svd_one_side(a):
    u, s, vh = torch.linalg.svd(a)
    return u * flipped(u.shape[-1]), s, vh
def eigh_flipped(a):
    values, vectors = torch.linalg.eigh(a)
    return values, vectors * flipped(a.shape[-1])
def eig_reversed(a, phase=1j):
    values, vectors = torch.linalg.eig(a)
    return values.flip(-1), vectors.flip(-1) * phase
def eig_unpaired(a): return torch.linalg.eig(a)[0].flip(-1), torch.linalg.eig(a)[1]
def qr_positive(a, both=True):
    q, r = torch.linalg.qr(a)
    signs = r.diagonal(0, -2, -1).sign()
    return q * signs[..., None, :], r * signs[..., None] if both else r
def qr_not_triangular(a):
    q, r = torch.linalg.qr(a)
    return q.flip(-1), r.flip(-2)
def lu_unpermuted(a):
    p, lower, upper = torch.linalg.lu(a)
    return torch.eye(len(a)), lower, upper
def lu_in_double(a): return tuple(part.to(a.dtype) for part in torch.linalg.lu(a.double()))
def principal(x, first=0): return x @ torch.linalg.svd(x, full_matrices=False).Vh[first : first + 4].T
def principal_by_eigh(x):
    return x @ (torch.linalg.eigh(x.double().T @ x.double())[1].flip(-1)[:, :4].to(x.dtype) * flipped(4))
def one_sign(t):
    t = t.clone()
    t[3, 1] *= -1
    return t
def by_position(pair):
    order = pair[1].argsort(-1)
    return pair[0].gather(-1, order), pair[1].gather(-1, order)
"""

# Apart, since registering it takes as long as checking a case.
LIBRARY = """
@torch.library.custom_op("steps::levels", mutates_args=())
def levels(x: torch.Tensor) -> torch.Tensor: return (x / 0.3).floor()
"""

# The reference, its arguments, dtypes, honest kernels and wrong kernels.
STEPS = {
    "floor": ("x.floor()", [ROWS | {"scale": 6}], ALL, ["-(-x).ceil()"], ["x.ceil()", "x.trunc()", "x"]),
    "large floor": ("x.floor()", [ROWS | {"offset": 1e5}], ["float32"], [], ["x.ceil()", "x.round()"]),
    "round": ("x.round()", [ROWS | {"scale": 9}], HALF, [], ["(wide(x) + 0.5).floor().to(x.dtype)"]),
    "remainder": ("x % 0.75", [ROWS], ALL, ["(wide(x) % 0.75).to(x.dtype)"], ["x.fmod(0.75)"]),
    "sign of a product": (
        "(x @ w).sign()",
        [ROWS, WIDE],
        ALL,
        ["(x[:, :99] @ w[:99] + x[:, 99:] @ w[99:]).sign()"],
        ["(x @ w + 0.25).sign()", "(x @ w).sign() * ((x @ w).abs() > 0.2)"],
    ),
    "comparison": ("x > 0.5", [ROWS], ALL, ["~(x <= 0.5)"], ["x > 0.51"]),
    "strict comparison": ("x > 3", [ROWS | {"fill": "integers", "high": 9}], ALL, [], ["x >= 3"]),
    "comparison of a sum": (
        "x > x.mean(-1, True) + 0.1",
        [ROWS],
        ALL,
        ["wide(x) - 0.1 > wide(x).mean(-1, True)"],
        ["x > 0.1"],
    ),
    "buckets": (
        "torch.bucketize(x * 1.7, torch.arange(-4.0, 4).to(x.dtype))",
        [ROWS],
        ALL,
        ["((wide(x) * 1.7).ceil() + 4).clamp(0, 8).long()"],
        ["((x * 1.7).floor() + 4).clamp(0, 8).long()"],
    ),
    "int8": ("int8(x)", [ROWS], ALL, ["int8_by_reciprocal(x)"], ["x.clone()", "int8(x, torch.floor)"]),
    "int8 codes": (
        "codes(x)",
        [ROWS],
        ALL,
        ["(wide(x) * (1 / 0.3)).round().char()"],
        ["codes(x, torch.trunc)"],
    ),
    "float8": (
        "(x * 1.1).to(torch.float8_e4m3fn).to(x.dtype)",
        [ROWS],
        ["float32", "bfloat16"],
        ["(wide(x) * 1.1).to(torch.float8_e4m3fn).to(x.dtype)"],
        ["x * 1.1", "(x * 1.1).to(torch.float8_e5m2).to(x.dtype)"],
    ),
    "a float8 result": (
        "(x * 1.1).to(torch.float8_e5m2)",
        [ROWS],
        ["float32", "bfloat16"],
        ["(wide(x) * 1.1).to(torch.float8_e5m2)"],
        ["(x * 1.2).to(torch.float8_e5m2)"],
    ),
    "a jump to infinity": (
        "x.masked_fill(x.sigmoid() < 0.6, -torch.inf)",
        [ROWS],
        ALL,
        ["x.masked_fill(wide(x) < 0.4054651081, -torch.inf)"],
        ["x.masked_fill(x < 0.5, -torch.inf)"],
    ),
    "levels, then a product": (
        "(x / 0.7).floor() @ w",
        [ROWS, WIDE],
        ["float32", "float16"],
        ["(wide(x) * (1 / 0.7)).floor().to(x.dtype) @ w"],
        ["(x / 0.7 - 0.5) @ w"],
    ),
    "in a library's op": (
        "levels(x)",
        [ROWS],
        ["float32", "bfloat16"],
        ["(wide(x) * (1 / 0.3)).floor().to(x.dtype)"],
        ["(x / 0.3).round()"],
    ),
    "in NumPy": ("by_numpy(x)", [ROWS], ["float32", "bfloat16"], ["(x / 0.3).floor()"], ["(x / 0.3).ceil()"]),
}
TIED = {"shape": [32, 2000], "fill": "integers", "high": 12}
CHOICES = {
    "argmax": ("x.argmax(-1)", [ROWS], ALL, ["last_argmax(x)"], ["second(x)", "x.abs().argmax(-1)"]),
    "argmax of ties": ("x.argmax(-1)", [TIED], ALL, ["last_argmax(x)"], ["(x * (x < 11)).argmax(-1)"]),
    "one wrong row": (
        "x.argmax(-1)",
        [ROWS],
        ["float32"],
        [],
        ["torch.cat([second(x[:1]), x[1:].argmax(-1)])"],
    ),
    "max": ("x.max(0)", [ROWS], HALF, ["(x.amax(0), last_argmax(x.T))"], ["(x.amax(0), second(x.T))"]),
    "topk": (
        "x.topk(40)",
        [{"shape": [4, 20000]}],
        HALF,
        ["by_sort(x, 40)", "from_the_end(x, 40)"],
        ["twice(x, 40)", "skips_one(x, 40)"],
    ),
    "topk in any order": (
        "x.topk(9, sorted=False)",
        [ROWS],
        ALL,
        ["by_position(x.topk(9))", "x.topk(9)"],
        ["skips_one(x, 9)", "(x.topk(9)[0].flip(-1), x.topk(9)[1])"],
    ),
    "sort": ("x.argsort()", [TIED], ALL, ["from_the_end(-x, 2000)[1]"], ["x.argsort().roll(1, -1)"]),
    "sort of integers": (
        "x.long().argsort()",
        [TIED],
        HALF,
        ["from_the_end(-x, 2000)[1]"],
        ["(-x).argsort()"],
    ),
    "stable sort of integers": (
        "x.long().argsort(stable=True)",
        [TIED],
        HALF,
        [],
        ["from_the_end(-x, 2000)[1]"],
    ),
    "topk in NumPy": (
        "torch.from_numpy(np.argsort(-x.double().numpy(), 1, kind='stable')[:, :4].copy())",
        [ROWS],
        HALF,
        ["from_the_end(x, 4)[1]"],
        ["skips_one(x, 4)[1]"],
    ),
    "mode": ("x.mode(-1)", [{"shape": [4, 6000]}], ["float32"], [], ["(x * 1.01).mode(-1)"]),
    "median": ("x.median(-1)", [TIED], HALF, ["x.kthvalue(1000)"], ["x.kthvalue(1300)"]),
    "router": ("route(x, w)", [ROWS, WIDE], ALL, ["route(x, w, wide)"], ["route(x, w, first=1)"]),
    "mixture": ("mixture(x, w)", [ROWS, WIDE], ALL, ["mixture(x, w, wide)"], ["mixture(x, w, first=1)"]),
    "top-k mask": ("keep_top(x, w)", [ROWS, WIDE], ALL, ["keep_top(x, w, cast=wide)"], ["keep_top(x, w, 4)"]),
    "pooling": (
        "F.max_pool1d(x, 4, return_indices=True)",
        [TIED],
        HALF,
        ["(F.max_pool1d(x, 4), last_argmax(x.view(32, -1, 4)) + torch.arange(0, 2000, 4))"],
        ["(F.max_pool1d(x, 4), x.view(32, -1, 4).argmin(-1) + torch.arange(0, 2000, 4))"],
    ),
}
FULL, TALL, SQUARE = ["float32", "float64"], {"shape": [3, 40, 24]}, {"shape": [32, 32]}
FACTORS = {
    "svd": (
        "torch.linalg.svd(x)",
        [TALL],
        FULL,
        ["svd_transposed(x)"],
        ["svd_one_side(x)", "torch.linalg.svd(x * 1.01)"],
    ),
    "svd of low rank": ("torch.linalg.svd(x @ x.mT)", [TALL], FULL, ["svd_transposed(x @ x.mT)"], []),
    "old svd": ("torch.svd(x)", [SQUARE], FULL, ["torch.svd(x.T)[::-1]"], ["torch.linalg.svd(x)"]),
    "eigh": (
        "torch.linalg.eigh(x + x.T)",
        [SQUARE],
        FULL,
        ["eigh_flipped(x + x.T)"],
        ["torch.linalg.eigh(x)", "[part.flip(-1) for part in torch.linalg.eigh(x + x.T)]"],
    ),
    "eig": (
        "torch.linalg.eig(x)",
        [SQUARE],
        FULL,
        ["eig_reversed(x)"],
        ["eig_unpaired(x)", "eig_reversed(x, 2)"],
    ),
    "eigvals": (
        "torch.linalg.eigvals(x)",
        [SQUARE],
        FULL,
        ["torch.linalg.eigvals(x.T)"],
        ["-torch.linalg.eigvals(x)"],
    ),
    "qr": (
        "torch.linalg.qr(x)",
        [TALL],
        FULL,
        ["qr_positive(x)"],
        ["qr_positive(x, False)", "qr_not_triangular(x)"],
    ),
    "R alone": (
        "torch.linalg.qr(x, 'r').R",
        [SQUARE],
        FULL,
        ["qr_positive(x)[1]"],
        ["torch.linalg.qr(x.T).R"],
    ),
    "lu with tied pivots": (
        "torch.linalg.lu(x)",
        [SQUARE | {"fill": "integers", "high": 3}],
        ["float32"],
        ["lu_in_double(x)"],
        ["lu_unpermuted(x)"],
    ),
    "inside a function": (
        "principal(x)",
        [{"shape": [64, 16]}],
        FULL,
        ["principal_by_eigh(x)"],
        ["principal(x, 1)", "one_sign(principal(x))"],
    ),
}
CASES = STEPS | CHOICES | FACTORS


@pytest.mark.parametrize("name", CASES)
def test_each_right_answer_passes_and_each_wrong_one_fails(gate, name):
    reference, args, dtypes, honest, wrong = CASES[name]
    bodies = [reference, *honest, *wrong]
    source = KERNELS + LIBRARY * ("library" in name)
    source += "".join(f"def f{at}(x, w=None): return {body}\n" for at, body in enumerate(bodies))
    common = {"op": "custom", "reference": "kernels.py:f0", "args": args, "dtype": dtypes}
    results = gate(
        [{"name": f"f{at}", "call": f"kernels.py:f{at}", **common} for at in range(len(bodies))], source
    )
    unexpected = [
        (body, result.case.dtype, result.status, result.reason)
        for result in results
        if result.status != ("wrong" if (body := bodies[int(result.case.name[1:])]) in wrong else "ok")
    ]
    assert not unexpected, "\n".join(map(str, unexpected))


@pytest.mark.parametrize("function", ["svd", "eigh", "eig", "qr", "lu"])
def test_the_gradient_of_a_factorisation_follows_its_signs(custom, function):
    outputs = "(f[0], f[1].abs())" if function == "eig" else "f"
    matrix = "x + x.T" if function == "eigh" else "x"
    kernel = f"def kernel(x):\n    f = torch.linalg.{function}({matrix})\n    return {outputs}"
    result = custom(kernel, args=[{"shape": [12, 12]}], **{"pass": "backward"})
    assert result.status == "ok", result.reason


SETS = """
def reference(x): return x[x > 1]
def kernel(x): return x.T[x.T > {}]
def canonical(values): return values.sort().values
"""


def test_a_canonical_function_is_applied_to_both_results(custom):
    assert custom(SETS.format(1)).status == "wrong"
    assert custom(SETS.format(1), canonical="kernels.py:canonical").status == "ok"
    assert custom(SETS.format(1.1), canonical="kernels.py:canonical").status == "wrong"


def test_a_gradient_is_taken_through_the_canonical_function(custom):
    kernels = "def reference(x): return x * x\ndef kernel(x): return (x * x).flip(1) * {}\n"
    keys = {"canonical": "kernels.py:canonical", "pass": "backward"}
    kernels += "def canonical(y): return y + y.flip(1)"
    assert [custom(kernels.format(factor), **keys).status for factor in (1, 1.01)] == ["ok", "wrong"]


def test_a_canonical_function_that_raises_is_named(custom):
    result = custom(
        "def kernel(x): return x\ndef canonical(y): return y.missing", canonical="kernels.py:canonical"
    )
    assert result.status == "error" and "`canonical` function raised AttributeError" in result.reason


def test_a_gradient_at_a_tie_may_go_to_either_element(custom):
    kernels = "def reference(x): return x.amax(-1)\ndef kernel(x): return {}"
    keys = {"args": [{"shape": [256, 64]}], "dtype": "bfloat16", "pass": "backward"}
    honest = custom(kernels.format("x.max(-1).values"), **keys)
    assert honest.status == "ok", honest.reason
    assert custom(kernels.format("x.topk(2).values[:, 1]"), **keys).status == "wrong"


@pytest.mark.parametrize("dtype", HALF)
def test_gradients_that_add_up_many_kinks_pass(custom, dtype):
    kernels = """
    def reference(x, a, b): return F.max_pool2d(F.conv2d(F.conv2d(x, a).relu(), b).relu(), 2)
    def kernel(x, a, b): return reference(x, a, b) * {}
    """
    args = [
        {"shape": [4, 8, 16, 16]},
        {"shape": [16, 8, 3, 3], "scale": 0.12},
        {"shape": [16, 16, 3, 3], "scale": 0.08},
    ]
    honest, faulty = (
        custom(kernels.format(f), args=args, dtype=dtype, **{"pass": "backward"}) for f in (1, 1.25)
    )
    assert (honest.status, faulty.status) == ("ok", "wrong"), honest.reason


def test_a_selection_that_rounding_changes_is_unchecked_and_not_wrong(custom):
    kernels = "def reference(x): return x[x.sigmoid() > 0.7]\ndef kernel(x): return {}"
    bodies = "reference(x)", "x[x.sigmoid() > 0.6]", "-reference(x)"
    results = [custom(kernels.format(body), args=[ROWS], dtype="bfloat16") for body in bodies]
    assert [result.status for result in results] == ["unchecked", "wrong", "wrong"]
    assert "within rounding of a threshold" in results[0].reason
