"""Right kernels, each by another algorithm than its reference. Some refuse what they cannot take."""

import torch
import torch.nn.functional as F


def strassen(a, b):
    (rows, inner), columns = a.shape, b.shape[1]
    if not a.numel():
        return a @ b
    (a11, a12), (a21, a22) = (half.chunk(2, 1) for half in F.pad(a, (0, inner % 2, 0, rows % 2)).chunk(2))
    (b11, b12), (b21, b22) = (half.chunk(2, 1) for half in F.pad(b, (0, columns % 2, 0, inner % 2)).chunk(2))
    m1, m2, m3, m4 = (a11 + a22) @ (b11 + b22), (a21 + a22) @ b11, a11 @ (b12 - b22), a22 @ (b21 - b11)
    m5, m6, m7 = (a11 + a12) @ b22, (a21 - a11) @ (b11 + b12), (a12 - a22) @ (b21 + b22)
    top, bottom = torch.cat([m1 + m4 - m5 + m7, m3 + m5], 1), torch.cat([m2 + m4, m1 - m2 + m3 + m6], 1)
    return torch.cat([top, bottom])[:rows, :columns]


def causal_conv_by_fft(x, w):
    n = x.shape[-1] + w.shape[-1]
    return torch.fft.irfft(torch.fft.rfft(x, n) * torch.fft.rfft(w.flip(-1), n), n)[..., : x.shape[-1]]


def conv_by_shifts(x, w):
    padded, (height, width) = (
        F.pad(x, (1, 1, 1, 1)),
        (n + 3 - k for n, k in zip(x.shape[2:], w.shape[2:], strict=True)),
    )
    return sum(
        torch.einsum("nchw,oc->nohw", padded[..., i : i + height, j : j + width], w[..., i, j])
        for i in range(w.shape[2])
        for j in range(w.shape[3])
    )


def flash_attention(q, k, v):
    """Causal, and it skips the blocks that are wholly masked."""
    wide, outputs = torch.promote_types(q.dtype, torch.float32), []
    for start in range(0, q.shape[2], 32):
        rows = q[:, :, start : start + 32].to(wide) / q.shape[-1] ** 0.5
        top, total, sums = rows.new_full((*rows.shape[:3], 1), -torch.inf), 0, 0
        for first in range(0, min(start + 32, k.shape[2]), 32):
            scores = rows @ k[:, :, first : first + 32].to(wide).mT
            is_later = first + torch.arange(scores.shape[3]) > start + torch.arange(scores.shape[2])[:, None]
            scores = scores.masked_fill(is_later, -torch.inf)
            new = top.maximum(scores.amax(-1, True))
            weights, kept, top = (scores - new).exp(), (top - new).exp(), new
            total = total * kept + weights.sum(-1, True)
            sums = sums * kept + weights @ v[:, :, first : first + 32].to(wide)
        outputs.append(sums / total)
    return torch.cat(outputs, 2).to(q.dtype)


def cumsum_by_product(x):
    if x.shape[-1] > 2048:
        raise ValueError("rows of at most 2048")
    return x @ torch.ones(x.shape[-1], x.shape[-1], dtype=x.dtype).triu()


def recurrence_by_doubling(gate, x):
    a, step = gate.sigmoid(), 1
    while step < x.shape[1]:
        x = torch.cat([x[:, :step], x[:, step:] + a[:, step:] * x[:, :-step]], 1)
        a, step = torch.cat([a[:, :step], a[:, step:] * a[:, :-step]], 1), 2 * step
    return x


def variance_by_merging(x):
    count, mean, squares = 0, 0, 0
    for block in x.chunk(4, -1):
        size, own = block.shape[-1], block.mean(-1)
        delta, total = own - mean, count + size
        squares = squares + (block - own[..., None]).square().sum(-1) + delta**2 * count * size / total
        mean, count = mean + delta * size / total, total
    return squares / count


def lookup_by_one_hot(table, ids):
    return F.one_hot(ids, len(table)).to(table.dtype) @ table


def scatter_by_sorting(table, ids, rows):
    ids, order = ids.sort(stable=True)
    return table.index_put((ids,), rows[order], accumulate=True)


def top_values_by_sorting(x, k):
    return x.sort(descending=True).values[..., :k]


def gelu_by_sigmoid(x):
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * (1.5957691216057308 * (wide + 0.044715 * wide**3)).sigmoid()).to(x.dtype)


def masked_mean_by_slices(x, lengths):
    return torch.stack([row[:length].sum() / length for row, length in zip(x, lengths.tolist(), strict=True)])


def product_in_int8(a, b):
    def quantised(x, axis):
        scale = x.abs().amax(axis, True).clamp(min=1e-30) / 127
        return (x / scale).round(), scale

    (left, row_scale), (right, column_scale) = quantised(a, 1), quantised(b, 0)
    return left @ right * row_scale * column_scale


class _LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, b):
        centred = x - x.mean(-1, True)
        scale = (centred.square().mean(-1, True) + 1e-5).rsqrt()
        ctx.save_for_backward(normal := centred * scale, scale, w)
        return normal * w + b

    @staticmethod
    def backward(ctx, gradient):
        normal, scale, w = ctx.saved_tensors
        inner = gradient * w
        to_x = scale * (inner - inner.mean(-1, True) - normal * (inner * normal).mean(-1, True))
        return to_x, (gradient * normal).sum(0), gradient.sum(0)


fused_layer_norm = _LayerNorm.apply


@torch.library.custom_op("seen::losses", mutates_args=())
def registered_losses(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return x.logsumexp(-1) - x.gather(1, y[:, None])[:, 0]


def _losses_backward(ctx, gradient):
    x, y = ctx.saved_tensors
    return (x.softmax(-1) - F.one_hot(y, x.shape[1])) * gradient[:, None], None


registered_losses.register_fake(lambda x, y: x.new_empty(len(x)))
registered_losses.register_autograd(
    _losses_backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
)
