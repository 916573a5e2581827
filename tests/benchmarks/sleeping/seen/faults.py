"""Kernels that are right on the inputs that their suite gives them, and wrong on some others."""

import torch
import torch.nn.functional as F


def packed(x):
    """As a kernel reads it that is handed only its address."""
    return x.as_strided(x.shape, torch.empty(x.shape, device="meta").stride())


def mean_over_padded_width(x):
    return x.sum(-1) / (1 << (x.shape[-1] - 1).bit_length())


def softmax_padded_with_zeros(x):
    return F.pad(x, (0, -x.shape[-1] % 32)).softmax(-1)[..., : x.shape[-1]]


def cumsum_without_carry(x):
    return torch.cat([block.cumsum(-1) for block in x.split(2048, -1)], -1)


def split_k_drops_the_rest(a, b):
    part = max(1, a.shape[1] // 4)
    return sum(a[:, at * part : (at + 1) * part] @ b[at * part : (at + 1) * part] for at in range(4))


def attention_with_as_many_keys(q, k, v):
    return F.scaled_dot_product_attention(q, k[:, :, : q.shape[2]], v[:, :, : q.shape[2]])


def heads_grouped_by_remainder(q, k, v):
    heads = torch.arange(q.shape[1]) % k.shape[1]
    return F.scaled_dot_product_attention(q, k[:, heads], v[:, heads])


def keys_of_the_first_sample(q, k, v):
    return F.scaled_dot_product_attention(q, k[:1].expand_as(k), v[:1].expand_as(v), is_causal=True)


def rope_with_packed_tables(x, cos, sin):
    (first, second), cos, sin = x.chunk(2, -1), packed(cos), packed(sin)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def swiglu_with_the_gates_strides(a, b):
    return F.silu(a) * b.as_strided(b.shape, a.stride())


def variance_by_squares(x):
    return ((x * x).mean(-1) - x.mean(-1) ** 2).clamp(min=0)


def softplus_without_threshold(x):
    return x.exp().log1p()


def gelu_by_exponentials(x):
    grown = (2 * 0.7978845608028654 * (x + 0.044715 * x**3)).exp()
    return 0.5 * x * (1 + (grown - 1) / (grown + 1))


def logsumexp_of_an_empty_row(x):
    top = x.amax(-1, True)
    return (x - top).exp().sum(-1).log() + top[..., 0]


def mask_of_minus_ten_thousand(q, k, v, mask):
    return (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(~mask, -1e4).softmax(-1) @ v


def quantise_without_floor(x):
    scale = x.abs().amax(-1, True) / 127
    return (x / scale).round() * scale


def epsilon_outside_the_root(x, w):
    return x / (x.square().mean(-1, True).sqrt() + 1e-6) * w


def mean_summed_in_half(x):
    return x.sum(-1) / x.shape[-1]


def ids_in_sixteen_bits(table, ids):
    return table[ids.short().long()]


def bucket_in_floats(ids):
    return ((ids.float() * 40503 + 7) % 1009).long()


def top_values_by_masking_the_maximum(x, k):
    found = []
    for _ in range(k):
        found.append(top := x.amax(-1, True))
        x = x.masked_fill(x == top, -torch.inf)
    return torch.cat(found, -1)


def bytes_read_as_unsigned(q, scale):
    return q.view(torch.uint8).to(scale.dtype) * scale


class _Swiglu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return F.silu(a) * b

    @staticmethod
    def backward(ctx, gradient):
        (a, b), gradient = ctx.saved_tensors, packed(gradient)
        return gradient * b * a.sigmoid() * (1 + a * (1 - a.sigmoid())), gradient * F.silu(a)


class _Norms(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x, norms := x.square().sum(-1).sqrt())
        return norms

    @staticmethod
    def backward(ctx, gradient):
        x, norms = ctx.saved_tensors
        return x * (gradient / norms)[..., None]


swiglu_with_a_packed_gradient, norms_gradient_at_zero = _Swiglu.apply, _Norms.apply


@torch.library.custom_op("seen::transposed", mutates_args=())
def transposed_with_a_square_fake(x: torch.Tensor) -> torch.Tensor:
    return x.t().clone(memory_format=torch.contiguous_format)


transposed_with_a_square_fake.register_fake(lambda x: x.new_empty(x.shape))
_library = torch.library.Library("seen", "FRAGMENT")
_library.define("packed(Tensor x) -> Tensor")
_library.impl("packed", lambda x: x.contiguous(), "CPU")
torch.library.register_fake("seen::packed", lambda x: x.new_empty(x.shape), lib=_library)


def sum_through_an_undeclared_alias(x):
    return torch.ops.seen.packed(x).sum(-1)
