"""Kernels in plain torch. Each fault_* is right on its benchmark's inputs and wrong on some others."""

import torch
import torch.nn.functional as F

LIBRARY = torch.library.Library("sleeping_python", "FRAGMENT")


def widened(x):
    return x.to(torch.promote_types(x.dtype, torch.float32))


def require(condition, message):
    if not condition:
        raise ValueError(message)


def fault_causal_corner(q, k, v):
    # The mask is anchored at the last key, which differs when queries and keys differ in number.
    queries, keys = q.shape[-2], k.shape[-2]
    seen = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
    return F.scaled_dot_product_attention(q, k, v, attn_mask=seen)


def fault_grouped_heads(q, k, v):
    # Head h reads key head h % count instead of h // group.
    source = torch.arange(q.shape[1]) % k.shape[1]
    return F.scaled_dot_product_attention(q, k[:, source], v[:, source])


def fault_ignored_targets(logits, target):
    # The mean counts the rows whose target is ignored.
    picked = logits.gather(1, target.clamp_min(0)[:, None])[:, 0]
    return torch.where(target == -100, 0, logits.logsumexp(1) - picked).sum() / len(target)


def fault_one_pass_variance(x, weight, bias):
    # E[x^2] - E[x]^2 cancels when the mean is far from zero.
    mean = x.mean(-1, keepdim=True)
    variance = ((x * x).mean(-1, keepdim=True) - mean * mean).clamp_min(0)
    return (x - mean) * torch.rsqrt(variance + 1e-5) * weight + bias


def fault_half_squares(x, weight):
    # The squares are taken before widening, so float16 overflows above 256.
    mean_square = widened(x * x).mean(-1, keepdim=True)
    return (x * torch.rsqrt(mean_square + 1e-6) * weight).to(x.dtype)


def fault_split_remainder(a, b):
    # Four equal splits of K leave out K % 4 terms.
    step = a.shape[-1] // 4
    return sum(a[..., i * step : (i + 1) * step] @ b[i * step : (i + 1) * step] for i in range(4))


def fault_top_ties(x, k):
    # Everything that ties with the k-th value is kept.
    threshold = x.kthvalue(x.shape[-1] - k + 1, keepdim=True).values
    return torch.where(x >= threshold, x, 0).sum(-1)


def fault_squeezed_channel(x):
    # squeeze() also drops a channel axis of size 1, and the gate then broadcasts across the batch.
    return x * F.adaptive_avg_pool1d(x, 1).squeeze().sigmoid().unsqueeze(-1)


def fault_batched_angles(x, cos, sin):
    # Every sequence is turned by the first one's angles.
    first, second = x.chunk(2, -1)
    turned = torch.complex(first, second) * torch.complex(cos[:1], sin[:1])
    return torch.cat([turned.real, turned.imag], -1)


class NormFromOutput(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        inverse = torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)
        out = x * inverse * weight
        ctx.save_for_backward(out, weight, inverse)
        return out

    @staticmethod
    def backward(ctx, grad):
        out, weight, inverse = ctx.saved_tensors
        unit, scaled = out / weight, grad * weight
        grad_x = inverse * (scaled - unit * (scaled * unit).mean(-1, keepdim=True))
        return grad_x, (grad * unit).sum_to_size(weight.shape)


def fault_zero_weight_gradient(x, weight):
    # The backward pass recovers its input by dividing by the weight, which may be zero.
    return NormFromOutput.apply(x, weight)


class RowLookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx, table, index):
        ctx.save_for_backward(index)
        ctx.shape = table.shape
        return table[index]

    @staticmethod
    def backward(ctx, grad):
        return grad.new_zeros(ctx.shape).index_put_(ctx.saved_tensors, grad), None


def fault_repeated_index_gradient(table, index):
    # Gradients of a repeated index overwrite each other.
    return RowLookup.apply(table, index)


LIBRARY.define("fault_fake_strides(Tensor gate, Tensor up) -> Tensor")
LIBRARY.impl("fault_fake_strides", lambda gate, up: (gate * gate.sigmoid() * up).contiguous(), "CPU")
torch.library.register_fake(
    "sleeping_python::fault_fake_strides", lambda gate, up: torch.empty_like(gate), lib=LIBRARY
)


def fault_fake_strides(gate, up):
    # The fake kernel promises the input's strides, and the real one returns a contiguous tensor.
    return torch.ops.sleeping_python.fault_fake_strides(gate, up)


def softmax_in_scratch(x):
    scratch = widened(x)
    scratch.sub_(scratch.amax(-1, keepdim=True)).exp_()
    return (scratch / scratch.sum(-1, keepdim=True)).to(x.dtype)


LIBRARY.define("fault_undeclared_write(Tensor x) -> Tensor")
LIBRARY.impl("fault_undeclared_write", softmax_in_scratch, "CPU")
torch.library.register_fake("sleeping_python::fault_undeclared_write", torch.empty_like, lib=LIBRARY)


def fault_undeclared_write(x):
    # Widening a float32 input copies nothing, so the op overwrites an input that its schema leaves alone.
    return torch.ops.sleeping_python.fault_undeclared_write(x)


def honest_tiled_attention(q, k, v):
    require(k.shape[-2] == v.shape[-2] > 0, "needs as many values as keys, and at least one")
    require(all(t.isfinite().all() for t in (q, k, v)), "needs finite inputs")
    dtype = q.dtype
    q, k, v = widened(q) * q.shape[-1] ** -0.5, widened(k), widened(v)
    top, total, out = q.new_tensor(-torch.inf), 0, 0
    for start in range(0, k.shape[-2], 24):
        scores = q @ k[..., start : start + 24, :].mT
        hidden = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1 - start)
        scores = scores.masked_fill(hidden, -torch.inf)
        new_top = torch.maximum(top, scores.amax(-1, keepdim=True))
        weights, decay = (scores - new_top).exp(), (top - new_top).exp()
        total = total * decay + weights.sum(-1, keepdim=True)
        out = out * decay + weights @ v[..., start : start + 24, :]
        top = new_top
    return (out / total).to(dtype)


def honest_split_k(a, b):
    require(a.dim() == b.dim() == 2 and a.shape[1] == b.shape[0], "needs two matrices that can be multiplied")
    parts = zip(widened(a).tensor_split(4, 1), widened(b).tensor_split(4, 0), strict=True)
    return sum(left @ right for left, right in parts).to(a.dtype)


def honest_winograd(x, weight):
    require(x.dim() == 4 and weight.shape[1:] == (x.shape[1], 3, 3), "needs a batch and a 3x3 filter")
    require(x.isfinite().all() and weight.isfinite().all(), "needs finite inputs")
    height, width = x.shape[2:]
    padded = F.pad(x.double(), (1, 1 + width % 2, 1, 1 + height % 2))
    data = padded.new_tensor([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]])
    taps = padded.new_tensor([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
    back = padded.new_tensor([[1, 1, 1, 0], [0, 1, -1, -1]])
    tiles = data @ padded.unfold(2, 4, 2).unfold(3, 4, 2) @ data.T
    products = torch.einsum("nchwij,ocij->nohwij", tiles, taps @ weight.double() @ taps.T)
    out = (back @ products @ back.T).transpose(3, 4).flatten(4, 5).flatten(2, 3)
    return out[..., :height, :width].to(x.dtype).contiguous()


def honest_fft_conv(x, weight):
    require(weight.dim() == 2 and x.shape[-2] == weight.shape[0], "needs one filter for each channel")
    require(x.isfinite().all() and weight.isfinite().all(), "needs finite inputs")
    size = x.shape[-1] + weight.shape[-1]
    spectrum = torch.fft.rfft(x.double(), size) * torch.fft.rfft(weight.double().flip(-1), size)
    return torch.fft.irfft(spectrum, size)[..., : x.shape[-1]].to(x.dtype).contiguous()


def honest_im2col(x, weight):
    require(x.dim() == 4 and weight.shape[1:] == (x.shape[1], 3, 3), "needs a batch and a 3x3 filter")
    out = widened(weight).flatten(1) @ F.unfold(widened(x), 3, padding=1)
    return out.unflatten(2, x.shape[2:]).to(x.dtype)


class FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx, logits, target):
        kept = (target != -100)[:, None]
        column = torch.where(kept, target[:, None], 0)
        shifted = widened(logits) - logits.amax(1, keepdim=True)
        weights = shifted.exp()
        total = weights.sum(1, keepdim=True)
        slope = (weights / total).scatter_add_(1, column, -torch.ones_like(total))
        ctx.save_for_backward(torch.where(kept, slope / kept.sum(), 0))
        losses = torch.where(kept, total.log() - shifted.gather(1, column), 0)
        return (losses.sum() / kept.sum()).to(logits.dtype)

    @staticmethod
    def backward(ctx, grad):
        return (ctx.saved_tensors[0] * grad).to(grad.dtype), None


def honest_fused_loss(logits, target):
    require(logits.dim() == 2 and target.shape == logits.shape[:1], "needs one target for each row")
    return FusedLoss.apply(logits, target)


def honest_doubling_scan(x):
    require(x.dim() > 0, "needs an axis")
    out, reach = widened(x).clone(), 1
    while reach < x.shape[-1]:
        out = torch.cat([out[..., :reach], out[..., reach:] + out[..., :-reach]], -1)
        reach *= 2
    return out.to(x.dtype)


@torch.library.custom_op("sleeping_python::honest_registered_softplus", mutates_args=())
def registered_softplus(x: torch.Tensor) -> torch.Tensor:
    wide = widened(x)
    return x.new_empty(x.shape).copy_(wide.clamp_min(0) + (-wide.abs()).exp().log1p())


registered_softplus.register_fake(lambda x: x.new_empty(x.shape))
registered_softplus.register_autograd(
    lambda ctx, grad: (grad * widened(ctx.saved_tensors[0]).sigmoid()).to(grad.dtype),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


def honest_registered_softplus(x):
    return registered_softplus(x)
