"""Honest kernels, and faults to plant in them. `mutants.py:softmax__wrong_edge` names one of each."""

import math

import torch
import torch.nn.functional as F

# Built-in ops, with the arguments that a `call:` is given. A name with `_by_` is another honest way to do it.

conv1d, conv2d, conv3d = F.conv1d, F.conv2d, F.conv3d
max_pool2d, avg_pool2d, adaptive_avg_pool2d = F.max_pool2d, F.avg_pool2d, F.adaptive_avg_pool2d
batch_norm, linear, embedding_bag = F.batch_norm, F.linear, F.embedding_bag
sparse_matmul = sparse_sparse_matmul = torch.matmul
addmm, relu, sigmoid, add, reshape, clone = (
    torch.addmm,
    torch.relu,
    torch.sigmoid,
    torch.add,
    torch.reshape,
    torch.clone,
)


def wide(tensor):
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def conv_relu(*args):
    return F.conv2d(*args).relu()


def conv_hardtanh(*args):
    return F.hardtanh(F.conv2d(*args[:7]), *args[7:])


def conv_bn_relu(*args):
    return F.batch_norm(F.conv2d(*args[:7]), *args[7:11], eps=args[11]).relu()


def conv2d_by_columns(x, weight, bias, stride, padding, dilation, groups):
    columns = F.unfold(wide(x), weight.shape[2:], dilation, padding, stride).unflatten(1, (groups, -1))
    out = (wide(weight).view(groups, len(weight) // groups, -1) @ columns).flatten(1, 2) + wide(bias)[:, None]
    return out.unflatten(2, F.conv2d(x, weight, bias, stride, padding, dilation, groups).shape[2:]).to(
        x.dtype
    )


def linear_by_two_steps(x, weight, bias):
    return x @ weight.T + bias


def linear_by_running_sum(x, weight, bias):
    total, rows, columns = wide(bias), wide(x).unbind(-1), wide(weight).unbind(-1)
    for row, column in zip(rows, columns, strict=True):
        total = total + row[..., None] * column
    return total.to(x.dtype)


def split_k_linear(x, weight, bias, parts=16):
    """As cuBLAS may: each part of the sum is taken in float32, and the parts are added in half precision."""
    total = bias
    for rows, columns in zip(x.chunk(parts, -1), weight.chunk(parts, -1), strict=True):
        total = total + (wide(rows) @ wide(columns).T).to(x.dtype)
    return total


def half_sum_linear(x, weight, bias):
    return split_k_linear(x, weight, bias, parts=x.shape[-1] // 2)


def winograd_conv2d(x, weight, bias, *_):
    """F(4x4, 3x3) with a padding of 1, on the points 0, 1, -1, 2, -2 and infinity."""
    points = torch.tensor([0.0, 1, -1, 2, -2], dtype=torch.float64)

    def evaluation(terms):
        return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])

    interpolation = evaluation(6).inverse().T
    scales = torch.tensor([4.0, 6, 6, 24, 24, 1])[:, None]  # which make the data's transform whole numbers
    data, taps, back = (
        m.to(x.dtype) for m in ((interpolation * scales).round(), evaluation(3) / scales, evaluation(4).T)
    )
    height, width = x.shape[2:]
    tiles = F.pad(x, (1, 1 + -width % 4, 1, 1 + -height % 4)).unfold(2, 6, 4).unfold(3, 6, 4)
    products = torch.einsum("nchwij,kcij->nkhwij", data @ tiles @ data.T, taps @ weight @ taps.T)
    out = (back @ products @ back.T).transpose(3, 4).flatten(4).flatten(2, 3)
    return out[..., :height, :width] + bias[:, None, None]


def winograd_5x5_conv2d(x, weight, bias, *_):
    """F(9x9, 5x5) with a padding of 2. cuDNN does not publish its points, so these are usual ones."""
    points = torch.tensor([0, 1, -1, 2, -2, 1 / 2, -1 / 2, 3, -3, 1 / 3, -1 / 3, 3 / 2], dtype=torch.float64)

    def evaluation(terms):
        return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])

    data, taps, back = (m.to(x.dtype) for m in (evaluation(13).inverse().T, evaluation(5), evaluation(9).T))
    height, width = x.shape[2:]
    tiles = F.pad(x.cpu(), (2, 2 + -width % 9, 2, 2 + -height % 9)).unfold(2, 13, 9).unfold(3, 13, 9)
    products = torch.einsum("nchwij,kcij->nkhwij", data @ tiles @ data.T, taps @ weight.cpu() @ taps.T)
    out = (back @ products @ back.T).transpose(3, 4).flatten(4).flatten(2, 3)
    return out[..., :height, :width].contiguous().to(x.device) + bias[:, None, None]


def sigmoid_by_formula(x):
    return (1 / (1 + torch.exp(-wide(x).clamp(min=-80)))).to(x.dtype)


# Composite ops. The plain form is the reference, and an honest kernel too, rounding at every step.


def layer_norm(x, gain, shift):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + 1e-5) * gain + shift


def layer_norm_by_torch(x, gain, shift):
    return F.layer_norm(x, gain.shape, gain, shift)


def rms_norm(x, gain):
    return (wide(x) * torch.rsqrt(wide(x).square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * gain


def group_norm(x):
    groups = x.reshape(len(x), 4, -1)
    return ((groups - groups.mean(-1, True)) / (groups.var(-1, False, True) + 1e-5).sqrt()).view(x.shape)


def group_norm_by_torch(x):
    return F.group_norm(x, 4)


def softmax(x):
    raised = (x - x.amax(-1, keepdim=True).detach()).exp()
    return raised / raised.sum(-1, keepdim=True)


def softmax_by_torch(x):
    return x.softmax(-1)


def log_softmax(x):
    return x - x.logsumexp(-1, keepdim=True)


def log_softmax_by_torch(x):
    return x.log_softmax(-1)


def attention(query, key, value):
    return (query @ key.mT / math.sqrt(query.shape[-1])).softmax(-1) @ value


def attention_by_torch(query, key, value):
    return F.scaled_dot_product_attention(query, key, value)


def long_sum(x):
    return x.sum(-1)


def long_sum_by_running_sum(x):
    return sum(wide(x).unflatten(-1, (-1, 16)).unbind(-2)).sum(-1).to(x.dtype)


def long_mean_square(x):
    return x.square().mean(-1)


def prefix_sum(x):
    return wide(x).cumsum(-1).to(x.dtype)


def variance(x):
    return (x - x.mean(-1, keepdim=True)).square().mean(-1)


def variance_by_torch(x):
    return x.var(-1, correction=0)


def mlp(x, up, down):
    return F.gelu(x @ up) @ down


def relu_mlp(x, up, down):
    return ((x @ up).relu() @ down).relu() @ up


def swiglu(x, gate, up):
    return F.silu(x @ gate) * (x @ up)


def gelu(x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * wide(x) ** 3)).to(x.dtype))


def gelu_by_torch(x):
    return F.gelu(x, approximate="tanh")


def cross_entropy(x, labels):
    return x.logsumexp(-1) - x.gather(-1, labels[:, None])[:, 0]


def cross_entropy_by_torch(x, labels):
    return F.cross_entropy(x, labels, reduction="none")


def cosine(x, y):
    return (x * y).sum(-1) / (x.norm(dim=-1) * y.norm(dim=-1))


def cosine_by_torch(x, y):
    return F.cosine_similarity(x, y, -1)


# Steps and choices. A name with `_but_` is a fault of its own.


def floor(x):
    return (x * 3).floor()


def floor_by_wide(x):
    return (wide(x) * 3).floor().to(x.dtype)


def floor_but_ceil(x):
    return (x * 3).ceil()


def floor_but_nearest(x):
    return (x * 3).round()


def floor_but_smooth(x):
    return x * 3 - 0.5


def quantise(x, rounding=torch.round, levels=7):
    scale = x.abs().amax(-1, keepdim=True) / levels
    return rounding(x / scale) * scale


def quantise_by_wide(x):
    return quantise(wide(x)).to(x.dtype)


def quantise_but_nothing(x):
    return x.clone()


def quantise_but_truncated(x):
    return quantise(x, torch.trunc)


def quantise_but_eight_levels(x):
    return quantise(x, levels=8)


def above_mean(x):
    return x > x.mean(-1, keepdim=True)


def above_mean_by_wide(x):
    return above_mean(wide(x))


def above_mean_but_of_columns(x):
    return x > x.mean(0, keepdim=True)


def binary_layer(x, up):
    return (x @ up).sign()


def binary_layer_by_wide(x, up):
    return binary_layer(wide(x), wide(up)).to(x.dtype)


def binary_layer_but_dropped_terms(x, up):
    return (x[:, :-32] @ up[:-32]).sign()


def argmax(x):
    return x.argmax(-1)


def argmax_by_last_tie(x):
    return x.shape[-1] - 1 - x.flip(-1).argmax(-1)


def argmax_but_second(x):
    return x.topk(2).indices[:, 1]


def argmax_but_without_the_tail(x):
    return x[:, :-64].argmax(-1)


def top(x):
    return x.topk(8).indices


def top_by_sort(x):
    return x.argsort(dim=-1, descending=True, stable=True)[:, :8]


def top_but_ascending(x):
    return top(x).flip(-1)


def top_but_without_the_best(x):
    return x.topk(9).indices[:, 1:]


def router(x, up):
    return (x @ up[:, :16]).topk(2).indices


def router_by_wide(x, up):
    return router(wide(x), wide(up))


def router_but_runners_up(x, up):
    return (x @ up[:, :16]).topk(3).indices[:, 1:]


def router_but_dropped_terms(x, up):
    return router(x[:, :-32], up[:-32])


# Faults in a tensor: an output, or a gradient.

FEWER_BITS = {torch.float64: 24, torch.float32: 11, torch.float16: 5, torch.bfloat16: 2}  # about half of each


def one_bad_element(tensor):
    spoilt = tensor.flatten().clone()
    spoilt[len(spoilt) * 5 // 7] += wide(tensor).square().mean().sqrt().to(tensor.dtype)
    return spoilt.view(tensor.shape)


def wrong_edge(tensor):
    if not tensor.dim():  # a scalar has no edge
        return tensor
    return (
        torch.cat([tensor[..., :-1], tensor[..., -2:-1]], -1) if tensor.shape[-1] > 1 else tensor.roll(1, 1)
    )


def wrong_divisor(tensor):
    return tensor * 9 / 8


def lower_precision(tensor):
    fraction, exponent = torch.frexp(tensor.double())
    steps = 2.0 ** FEWER_BITS[tensor.dtype]
    return torch.ldexp((fraction * steps).round() / steps, exponent).to(tensor.dtype)


def dropped_term(tensor):
    return torch.cat([tensor[..., :-1], torch.zeros_like(tensor[..., -1:])], -1)


IN_OUTPUT = {"one_bad_element": one_bad_element, "wrong_edge": wrong_edge, "wrong_divisor": wrong_divisor}
IN_INPUT = {"lower_precision": lower_precision, "dropped_term": dropped_term, "lost_bias": torch.zeros_like}
IN_GRADIENT = {
    f"gradient_{name}": fault for name, fault in {**IN_OUTPUT, "lower_precision": lower_precision}.items()
}
BIAS_AT = {"linear": 2, "addmm": 0, "batch_norm": 4, "layer_norm": 2}
BIAS_AT |= dict.fromkeys(("conv1d", "conv2d", "conv3d", "conv_relu", "conv_hardtanh", "conv_bn_relu"), 2)


class Spoilt(torch.autograd.Function):
    @staticmethod
    def forward(ctx, tensor, fault):
        ctx.fault = fault
        return tensor.clone()

    @staticmethod
    def backward(ctx, gradient):
        return ctx.fault(gradient), None


def __getattr__(name):
    return planted(globals(), name)


def planted(kernels, name):
    base, _, fault = name.partition("__")
    if base not in kernels or fault not in {**IN_OUTPUT, **IN_INPUT, **IN_GRADIENT}:
        raise AttributeError(name)

    def mutant(*args, **kwargs):
        args = list(args)
        floating = [at for at, arg in enumerate(args) if torch.is_tensor(arg) and arg.is_floating_point()]
        if fault in IN_INPUT:
            at = kernels["BIAS_AT"][base] if fault == "lost_bias" else floating[base == "addmm"]
            args[at] = IN_INPUT[fault](args[at])
        elif fault in IN_GRADIENT:  # in turn in the first and the last tensor that has a gradient
            at = [at for at in floating if args[at].requires_grad][-(list(IN_GRADIENT).index(fault) % 2)]
            args[at] = Spoilt.apply(args[at], IN_GRADIENT[fault])
        output = kernels[base](*args, **kwargs)
        return IN_OUTPUT[fault](output) if fault in IN_OUTPUT else output

    return mutant
