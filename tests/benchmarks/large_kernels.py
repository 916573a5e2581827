"""Pairs of rivals at the sizes that people use, for large.py. The first of each is the reference."""

import torch
import torch.nn.functional as F


def matmul(a, b):
    return a @ b


def matmul_by_halves(a, b):
    half = len(b) // 2
    return torch.addmm(a[:, :half] @ b[:half], a[:, half:], b[half:])


def rms_norm(x, w):
    return x * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6).to(x.dtype) * w


def fused_rms_norm(x, w):
    return F.rms_norm(x, w.shape, w, 1e-6)


def relu(x):
    return x.relu()


def clamp(x):
    return x.clamp_min(0)


def attention(q, k, v):
    scores = q @ k.mT * q.shape[-1] ** -0.5
    return scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf).softmax(-1) @ v


def flash(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def conv(x, w):
    return F.conv2d(x, w, padding=1)


def conv_channels_last(x, w):
    return F.conv2d(x.contiguous(memory_format=torch.channels_last), w, padding=1)


def layer_norm(x, w, b):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + 1e-5) * w + b


def fused_layer_norm(x, w, b):
    return F.layer_norm(x, w.shape, w, b)


def quantise(x):
    scale = x.abs().amax(-1, keepdim=True) / 127
    return (x / scale).round() * scale


def quantise_by_reciprocal(x):
    peak = x.abs().amax(-1, keepdim=True)
    return (x * (127 / peak)).round_().mul_(peak / 127)


def _spoil(tensor):
    """One element, two thirds of the way through, is off by half of the root mean square."""
    tensor = tensor.contiguous()
    flat = tensor.view(-1)
    flat[len(flat) * 2 // 3 + 7] += flat[:: len(flat) // 4096 | 1].float().square().mean().sqrt() / 2
    return tensor


def _with_bad_element(kernel):
    def spoilt(x, *rest):
        if not x.requires_grad:
            return _spoil(kernel(x, *rest))
        (x := x.view_as(x)).register_hook(lambda gradient: _spoil(gradient.clone()))
        return kernel(x, *rest)

    return spoilt


def __getattr__(name):
    """`bad_relu` is `relu` with one bad element in its result, or in its input's gradient."""
    if not name.startswith("bad_"):
        raise AttributeError(name)
    return _with_bad_element(globals()[name.removeprefix("bad_")])
