"""Plain definitions that the kernels of the three suites are held to."""

import torch
import torch.nn.functional as F


def add(x, y):
    return x + y


def axpy(x, y, alpha):
    return alpha * x + y


def scale(x, factor):
    return x * factor


def silu(x):
    return F.silu(x)


def swiglu(gate, up):
    return F.silu(gate) * up


def gelu_tanh(x):
    return F.gelu(x, approximate="tanh")


def bias_relu(x, bias):
    return torch.relu(x + bias)


def softplus(x):
    return torch.logaddexp(x, torch.zeros_like(x))


def softcap(x, cap):
    return cap * torch.tanh(x / cap)


def softmax(x):
    return x.softmax(-1)


def log_softmax(x):
    return x.log_softmax(-1)


def row_sum(x):
    return x.sum(-1)


def row_mean(x):
    return x.mean(-1)


def row_max(x):
    return x.amax(-1)


def row_argmax(x):
    return x.argmax(-1)


def row_variance(x):
    return x.var(-1, correction=0)


def cumsum(x):
    return x.cumsum(-1)


def top_sum(x, k):
    return x.topk(k).values.sum(-1)


def absmax_scale(x):
    return x / x.abs().amax(-1, keepdim=True).clamp_min(1e-6)


def layer_norm(x, weight, bias):
    return F.layer_norm(x, x.shape[-1:], weight, bias, 1e-5)


def rms_norm(x, weight, eps=1e-6):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * weight


def matmul(a, b):
    return a @ b


def transpose(x):
    return x.t().contiguous()


def take_rows(table, index):
    return table[index]


def pair_max(x):
    return F.max_pool1d(x, 2, ceil_mode=True)


def cross_entropy(logits, target):
    return F.cross_entropy(logits, target)


def conv3x3(x, weight):
    return F.conv2d(x, weight, padding=1)


def causal_conv(x, weight):
    return F.conv1d(F.pad(x, (weight.shape[-1] - 1, 0)), weight[:, None], groups=weight.shape[0])


def attention(q, k, v):
    return (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v


def biased_attention(q, k, v, bias):
    return (q @ k.mT * q.shape[-1] ** -0.5 + bias).softmax(-1) @ v


def causal_attention(q, k, v):
    hidden = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).triu(1)
    return (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(hidden, -torch.inf).softmax(-1) @ v


def grouped_attention(q, k, v):
    group = q.shape[1] // k.shape[1]
    return attention(q, k.repeat_interleave(group, 1), v.repeat_interleave(group, 1))


def channel_gate(x):
    return x * x.mean(-1, keepdim=True).sigmoid()


def rotary(x, cos, sin):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)
