"""What each kernel of this folder should compute."""

import torch
import torch.nn.functional as F


def rms_norm(x, w):
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * (wide.square().mean(-1, True) + 1e-6).rsqrt() * w).to(x.dtype)


def layer_norm(x, w, b):
    return F.layer_norm(x, x.shape[-1:], w, b)


def softmax(x):
    return x.softmax(-1)


def row_sum(x):
    return x.sum(-1)


def row_max(x):
    return x.amax(-1)


def row_mean(x):
    return x.mean(-1)


def variance(x):
    return x.var(-1, correction=0)


def logsumexp(x):
    return x.logsumexp(-1)


def cumsum(x):
    return x.cumsum(-1)


def add_bias(x, b):
    return x + b


def silu_and_mul(x):
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


def swiglu(a, b):
    return F.silu(a) * b


def gelu(x):
    return F.gelu(x, approximate="tanh")


def rope(x, cos, sin):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v)


def causal_attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def masked_attention(q, k, v, mask):
    return F.scaled_dot_product_attention(q, k, v, mask)


def grouped_attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, enable_gqa=True)


def losses(x, y):
    return F.cross_entropy(x, y, reduction="none")


def lookup(table, ids):
    return table[ids]


def scatter_rows(table, ids, rows):
    return table.index_add(0, ids, rows)


def masked_mean(x, lengths):
    kept = torch.arange(x.shape[1]) < lengths[:, None]
    return (x * kept).sum(1) / lengths


def fake_quantise(x):
    scale = x.abs().amax(-1, True).clamp(min=1e-10) / 127
    return (x / scale).round() * scale


def dequantise(q, scale):
    return q.to(scale.dtype) * scale


def causal_conv(x, w):
    return F.conv1d(F.pad(x, (w.shape[-1] - 1, 0)), w[:, None], groups=len(w))


def conv3x3(x, w):
    return F.conv2d(x, w, padding=1)


def top_values(x, k):
    return x.topk(k).values


def transposed(x):
    return x.t().contiguous()


def recurrence(gate, x):
    state, states = torch.zeros_like(x[:, 0]), []
    for a, b in zip(gate.sigmoid().unbind(1), x.unbind(1), strict=True):
        states.append(state := a * state + b)
    return torch.stack(states, 1)


def bucket(ids):
    return (ids * 40503 + 7) % 1009


def norms(x):
    return torch.linalg.vector_norm(x, dim=-1)


def doubled(x):
    return 2 * x


def difference(x):
    return x - F.pad(x, (1, 0))[:, :-1]
