"""Kernels that only other values or weights show to be wrong, and honest ones by other algorithms.

ordinary_values.py [SEED] gates each as the pytest plugin would, in float32, bfloat16 and float16.
"""

import math
import sys
from collections import Counter
from functools import partial

import torch
import torch.nn.functional as F
from torch import rand, randint, randn

from bench.records import CaseFailure, Tolerance
from bench.worker.in_process import GatedCall


def wide(function):
    """Computes in float32 or better, as a fused kernel does."""

    def kernel(*args):
        out = function(*(a.float() if a.dtype in (torch.bfloat16, torch.float16) else a for a in args))
        return out.to(args[0].dtype) if out.is_floating_point() else out

    return kernel


def rms(x, of=lambda x: x):
    return x * (of(x).square().mean(-1, True) + 1e-6).rsqrt()


def spd(size):
    root = randn(size, size)
    return root @ root.T / size + torch.eye(size)


def scan(gates, x):
    state, states = torch.zeros_like(x[:, 0]), []
    for step in range(x.shape[1]):
        states.append(state := gates[:, step] * state + x[:, step])
    return torch.stack(states, 1)


def scan_by_logs(gates, x):
    total = gates.log().cumsum(1)
    return (total[:, :, None] - total[:, None]).clamp(max=0).exp().tril().matmul(x[..., None])[..., 0]


def by_fft(x, w):
    size = x.shape[-1] + w.shape[-1]
    return torch.fft.irfft(torch.fft.rfft(x, size) * torch.fft.rfft(w, size), size)[..., : x.shape[-1]]


def strassen(a, b):
    (p, q, r, s), (t, u, v, w) = ([c for half in m.chunk(2) for c in half.chunk(2, 1)] for m in (a, b))
    m = [(p + s) @ (t + w), (r + s) @ t, p @ (u - w), s @ (v - t), (p + q) @ w]
    m += [(r - p) @ (t + u), (q - s) @ (v + w)]
    top = torch.cat([m[0] + m[3] - m[4] + m[6], m[2] + m[4]], 1)
    return torch.cat([top, torch.cat([m[1] + m[3], m[0] - m[1] + m[2] + m[5]], 1)])


def attention(q, k, v):
    return (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v


def rotary(x, cos, sin):
    left, right = x.chunk(2, -1)
    return x * cos + torch.cat([-right, left], -1) * sin


def rotary_by_halves(x, cos, sin):
    (left, right), cos, sin = x.chunk(2, -1), cos.chunk(2, -1)[0], sin.chunk(2, -1)[0]
    return torch.cat([left * cos - right * sin, right * cos + left * sin], -1)


def rotary_inputs():
    angles = (torch.arange(64)[:, None] * 1e4 ** -torch.linspace(0, 1, 16)).repeat(1, 2)
    return randn(4, 64, 32), angles.cos(), angles.sin()


def int8(x):
    scale = x.abs().amax() / 127
    return (x / scale).round() * scale


def labelled(logits):
    return logits, randint(logits.shape[1], logits.shape[:1])


def normed(x, w, b):
    return F.layer_norm(x, x.shape[-1:], w, b)


# The reference, the kernel, and what makes their inputs.
HONEST = {
    "log of a product": (
        lambda a, b: a.log() + b.log(),
        lambda a, b: (a * b).log(),
        lambda: rand(2, 32, 48) + 1e-2,
    ),
    "root": (lambda x: x.sqrt(), lambda x: x * (x + 1e-30).rsqrt(), lambda: [rand(32, 48)]),
    "power": (lambda x: x**3, lambda x: (3 * x.log()).exp(), lambda: [rand(32, 48) + 0.5]),
    "division": (torch.div, lambda a, b: a * (b * b).rsqrt(), lambda: (randn(32, 48), rand(32, 48) + 0.5)),
    "arc cosine": (torch.acos, lambda x: torch.atan2((1 - x * x).sqrt(), x), lambda: [rand(32, 48) * 2 - 1]),
    "binary cross-entropy": (
        partial(F.binary_cross_entropy, reduction="none"),
        lambda p, y: -y * p.log() - (1 - y) * (-p).log1p(),
        lambda: (rand(32, 48) * 0.98 + 0.01, rand(32, 48)),
    ),
    "entropy": (
        lambda p: -(p * p.log()).sum(1),
        lambda p: torch.special.entr(p).sum(1),
        lambda: [randn(32, 48).softmax(1)],
    ),
    "sum of probabilities": (
        lambda p, x: (p * (x + 1)).sum(1),
        lambda p, x: (p * x).sum(1) + 1,
        lambda: (randn(32, 48).softmax(1), randn(32, 48)),
    ),
    "unit vectors": (
        F.cosine_similarity,
        lambda a, b: (a * b).sum(1),
        lambda: F.normalize(randn(2, 32, 48), dim=2),
    ),
    "sampling": (
        lambda p, u: (p.log() - (-u.log()).log()).argmax(1),
        lambda p, u: (p / -u.log()).argmax(1),
        lambda: rand(2, 32, 48) * 0.99,
    ),
    "given variances": (
        lambda x, m, v: (x - m) / (v + 1e-5).sqrt(),
        lambda x, m, v: torch.addcmul(-m * (v + 1e-5).rsqrt(), x, (v + 1e-5).rsqrt()),
        lambda: (randn(32, 48), randn(48), rand(48)),
    ),
    "variance in one pass": (
        lambda x: x.var(1, False),
        lambda x: x.square().mean(1) - x.mean(1).square(),
        lambda: [rand(32, 256)],
    ),
    "positive definite": (
        torch.linalg.solve,
        lambda a, b: b.cholesky_solve(torch.linalg.cholesky(a)),
        lambda: (spd(32), randn(32, 4)),
    ),
    "symmetric": (torch.matmul, lambda a, b: a.T @ b, lambda: (spd(32), randn(32, 8))),
    "triangular": (torch.matmul, lambda a, b: a.tril() @ b, lambda: (randn(32, 32).tril(), randn(32, 8))),
    "sorted edges": (
        lambda x, edges: (x[..., None] > edges).sum(-1),
        torch.bucketize,
        lambda: (randn(32, 48), randn(9).sort().values),
    ),
    "indices": (
        lambda t, i: t[i].sum(1),
        lambda t, i: F.embedding_bag(i, t, mode="sum"),
        lambda: (randn(99, 48), randint(99, (32, 5))),
    ),
    "indices as floats": (
        lambda t, i: t[i.long()],
        lambda t, i: F.one_hot(i.long(), 99).to(t) @ t,
        lambda: (randn(99, 48), randint(99, [32]).float()),
    ),
    "mask of ones": (
        torch.mul,
        lambda x, m: x.where(m != 0, 0),
        lambda: (randn(32, 48), rand(32, 48).round()),
    ),
    "added mask": (
        lambda x, m: (x + m).softmax(1),
        lambda x, m: x.masked_fill(m < 0, -math.inf).softmax(1),
        lambda: (randn(48, 48), torch.full((48, 48), -1e4).triu(1)),
    ),
    "gates": (scan, scan_by_logs, lambda: (randn(8, 24).sigmoid(), randn(8, 24))),
    "rotary tables": (rotary, rotary_by_halves, rotary_inputs),
    "quantiser": (
        lambda x, s: (x / s).round().clamp(-7, 7) * s,
        lambda x, s: (x.clamp(-7 * s, 7 * s) / s).round() * s,
        lambda: (randn(32, 48), rand(48) / 4 + 0.125),
    ),
    "approximate product": (
        torch.matmul,
        lambda a, b: int8(a) @ int8(b),
        lambda: rand(2, 64, 64),
        Tolerance(sqnr_db=40),
    ),
    "approximate gelu": (
        F.gelu,
        partial(F.gelu, approximate="tanh"),
        lambda: [rand(32, 48)],
        Tolerance(atol=1e-2),
    ),
    "convolution by FFT": (
        lambda x, w: F.conv1d(F.pad(x, (31, 0)), w.flip(-1)[:, None], groups=4),
        by_fft,
        lambda: (randn(2, 4, 128), randn(4, 32)),
    ),
    "Strassen": (torch.matmul, strassen, lambda: (rand(64, 96), rand(96, 64))),
    "fused attention": (attention, F.scaled_dot_product_attention, lambda: randn(3, 2, 4, 64, 64)),
    "distances by a product": (
        lambda a, b: (a[:, None] - b).square().sum(2),
        lambda a, b: a.square().sum(1, True) + b.square().sum(1) - 2 * a @ b.T,
        lambda: randn(2, 32, 48),
    ),
    "tanh by sigmoid": (torch.tanh, lambda x: 2 * (2 * x).sigmoid() - 1, lambda: [randn(32, 48)]),
    "normalised by the sum": (
        lambda x: x / x.sum(1, True),
        lambda x: x * x.flip(1).sum(1, True).reciprocal(),
        lambda: [rand(32, 48)],
    ),
    "mean loss": (
        F.cross_entropy,
        lambda x, y: (x.logsumexp(1) - x.gather(1, y[:, None])[:, 0]).mean(),
        lambda: labelled(randn(256, 100)),
    ),
    "weights of one": (
        normed,
        lambda x, w, b: normed(x, None, None) * w + b,
        lambda: (randn(32, 48), torch.ones(48), torch.zeros(48)),
    ),
}
WRONG = {
    "relu as a copy": (torch.relu, torch.clone, lambda: [rand(16, 256)]),
    "relu of a vector": (torch.relu, torch.clone, lambda: [rand(1000)]),
    "another slope": (F.leaky_relu, partial(F.leaky_relu, negative_slope=0.1), lambda: [rand(16, 256)]),
    "no upper limit": (F.relu6, torch.relu, lambda: [rand(16, 256)]),
    "no absolute value": (lambda x: x.abs().sum(1), lambda x: x.sum(1), lambda: [rand(16, 256)]),
    "a maximum from zero": (lambda x: x.amax(1), lambda x: x.amax(1).relu(), lambda: [randn(16, 256)]),
    "zeros as padding": (
        lambda x: F.max_pool2d(x, 3, 1, 1),
        lambda x: F.max_pool2d(F.pad(x, [1] * 4), 3, 1),
        lambda: [rand(2, 3, 16, 16)],
    ),
    "no linear part": (F.smooth_l1_loss, lambda a, b: F.mse_loss(a, b) / 2, lambda: rand(2, 16, 256)),
    "truncation for floor": (lambda x: (4 * x).floor(), lambda x: (4 * x).trunc(), lambda: [rand(16, 256)]),
    "relu in the second input": (
        lambda a, b: a * b.relu(),
        torch.mul,
        lambda: (randn(16, 256), rand(16, 256)),
    ),
    "no last columns": (rms, partial(rms, of=lambda x: x[:, :-128]), lambda: [randn(8, 4096)]),
    "no first columns": (rms, partial(rms, of=lambda x: x[:, 128:]), lambda: [randn(8, 4096)]),
    "half of the columns": (rms, partial(rms, of=lambda x: x[:, 2048:]), lambda: [randn(8, 4096)]),
    "first half of the batch": (
        F.cross_entropy,
        lambda x, y: F.cross_entropy(x[:2048], y[:2048]),
        lambda: labelled(randn(4096, 100)),
    ),
    "second half of the batch": (
        F.cross_entropy,
        lambda x, y: F.cross_entropy(x[2048:], y[2048:]),
        lambda: labelled(rand(4096, 100)),
    ),
    "most of the batch": (F.mse_loss, lambda a, b: F.mse_loss(a[:-64], b[:-64]), lambda: randn(2, 1024, 64)),
    "no weight": (normed, lambda x, w, b: normed(x, None, b), HONEST["weights of one"][2]),
    "a copy with a tolerance": (torch.relu, torch.clone, lambda: [rand(16, 256)], Tolerance(atol=1e-2)),
}


def gate(reference, kernel, make_inputs, tolerance=None, dtype=torch.float32, whole_domain=False):
    args = [t.to(dtype, copy=True) if t.is_floating_point() else t for t in make_inputs()]
    call = GatedCall(wide(kernel), args, {}, wide(reference))
    call.tolerance, call.whole_domain = tolerance, whole_domain
    try:
        call.run(call.on_original_inputs)
    except CaseFailure as failure:
        return failure.status, failure.reason
    return "ok", ""


def main(seed="0"):
    torch.set_num_threads(1)
    counts = Counter()
    for right, kernels in ("ok", HONEST), ("wrong", WRONG):
        for name, kernel in kernels.items():
            for dtype in torch.float32, torch.bfloat16, torch.float16:
                torch.manual_seed(int(seed))
                status, reason = gate(*kernel, dtype=dtype)
                counts[right, status] += 1
                if status != right:
                    print(f"{name}, {dtype}: {status} {reason}", flush=True)
    for (right, status), count in counts.items():
        print(f"{'honest' if right == 'ok' else 'faulty'} kernels that are {status}: {count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
