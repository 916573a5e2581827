"""Kernels for Triton's interpreter. Each fault_* is right on its benchmark's inputs and wrong on others."""

import os

import torch

os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl


def require(condition, message):
    if not condition:
        raise ValueError(message)


def dense(x):
    # The interpreter has no arithmetic in bfloat16, so torch widens the inputs and rounds the outputs.
    require(x.is_floating_point() and x.element_size() <= 4, "needs float32, bfloat16 or float16")
    return x.float().contiguous()


def rows_of(x):
    require(x.dim() > 0 and x.numel() > 0, "needs a row that is not empty")
    return dense(x).view(-1, x.shape[-1])


def column_values(values, x):
    require(values.shape == x.shape[-1:], "needs one value for each column")
    return dense(values)


def factors(a, b):
    require(a.dim() == b.dim() == 2 and a.shape[1] == b.shape[0], "needs two matrices that can be multiplied")
    return dense(a), dense(b), a.shape[0], b.shape[1], a.shape[1]


def lanes(size):
    return triton.next_power_of_2(size)


@triton.jit
def unmasked_add(x, y, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) + tl.load(y + at))


def fault_no_mask(x, y):
    # The last block is loaded and stored whole, past the end of all three tensors.
    require(x.shape == y.shape, "needs equal shapes")
    out = torch.empty(x.shape)
    unmasked_add[(triton.cdiv(x.numel(), 256),)](dense(x), dense(y), out, 256)
    return out.to(x.dtype)


@triton.jit
def row_softmax(x, out, n, row_stride, FILL: tl.constexpr, BLOCK: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * row_stride + at, at < n, other=FILL)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(out + row * n + at, weights / tl.sum(weights, 0), at < n)


def fault_zero_fill(x):
    # Lanes past the row's end hold 0 instead of -inf, and count in the sum.
    rows, out = rows_of(x), torch.empty(x.shape)
    n = rows.shape[1]
    row_softmax[(len(rows),)](rows, out, n, n, 0.0, lanes(n))
    return out.to(x.dtype)


def fault_column_stride(x):
    # The stride between rows is passed on, and that between columns is taken to be 1.
    require(x.dim() == 2 and x.dtype == torch.float32 and x.numel() > 0, "needs a float32 matrix")
    out = torch.empty(x.shape)
    row_softmax[(len(x),)](x, out, x.shape[1], x.stride(0), -torch.inf, lanes(x.shape[1]))
    return out


@triton.jit
def row_layer_norm(x, weight, bias, out, n, MASK_CENTRED: tl.constexpr, BLOCK: tl.constexpr):
    start, at = tl.program_id(0) * n, tl.arange(0, BLOCK)
    values = tl.load(x + start + at, at < n, other=0.0)
    centred = values - tl.sum(values, 0) / n
    if MASK_CENTRED:
        centred = tl.where(at < n, centred, 0.0)
        centred = tl.where(at < n, centred - tl.sum(centred, 0) / n, 0.0)
    unit = centred / tl.sqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    tl.store(out + start + at, unit * tl.load(weight + at, at < n) + tl.load(bias + at, at < n), at < n)


def layer_norm(x, weight, bias, mask_centred):
    rows, out = rows_of(x), torch.empty(x.shape)
    n = rows.shape[1]
    weight, bias = column_values(weight, x), column_values(bias, x)
    row_layer_norm[(len(rows),)](rows, weight, bias, out, n, mask_centred, lanes(n))
    return out.to(x.dtype)


def fault_padded_variance(x, weight, bias):
    # Lanes past the row's end add the square of the mean to the variance.
    return layer_norm(x, weight, bias, False)


def honest_corrected_layer_norm(x, weight, bias):
    return layer_norm(x, weight, bias, True)


@triton.jit
def tile_product(a, b, out, m, n, k, terms, tile_m, tile_n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    i, j = (tile_m * BLOCK + at)[:, None], (tile_n * BLOCK + at)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, terms, BLOCK):
        across, down = (start + at)[None, :], (start + at)[:, None]
        left = tl.load(a + i * k + across, (i < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + j, (down < k) & (j < n), other=0.0)
        total += tl.dot(left, right, input_precision="ieee")
    tl.store(out + i * n + j, total, (i < m) & (j < n))


@triton.jit
def grid_product(a, b, out, m, n, k, terms, BLOCK: tl.constexpr):
    tile_product(a, b, out, m, n, k, terms, tl.program_id(0), tl.program_id(1), BLOCK)


def fault_even_k(a, b):
    # The short loop is chosen when 16 divides K, though a block holds 32 terms.
    left, right, m, n, k = factors(a, b)
    out, terms = torch.empty(m, n), k // 32 * 32 if k % 16 == 0 else k
    grid_product[triton.cdiv(m, 32), triton.cdiv(n, 32)](left, right, out, m, n, k, terms, 32)
    return out.to(a.dtype)


@triton.jit
def grouped_product(a, b, out, m, n, k, SHORT_GROUP: tl.constexpr, BLOCK: tl.constexpr):
    span = 2 * tl.cdiv(n, BLOCK)
    first, within = tl.program_id(0) // span * 2, tl.program_id(0) % span
    height = tl.minimum(tl.cdiv(m, BLOCK) - first, 2) if SHORT_GROUP else 2
    tile_product(a, b, out, m, n, k, k, first + within % height, within // height, BLOCK)


def product_in_groups(a, b, short_group):
    left, right, m, n, k = factors(a, b)
    out = torch.empty(m, n)
    grouped_product[(triton.cdiv(m, 32) * triton.cdiv(n, 32),)](left, right, out, m, n, k, short_group, 32)
    return out.to(a.dtype)


def fault_last_group(a, b):
    # The last group of tile rows is taken to be full, so with an odd number some tiles are never written.
    return product_in_groups(a, b, False)


def honest_grouped_product(a, b):
    return product_in_groups(a, b, True)


@triton.jit
def flat_swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(gate + at, at < n)
    tl.store(out + at, values / (1 + tl.exp(-values)) * tl.load(up + at, at < n), at < n)


def swiglu_into(out, gate, up, blocks):
    require(gate.shape == up.shape, "needs equal shapes")
    flat_swiglu[(blocks,)](dense(gate), dense(up), out, gate.numel(), 1024)
    return out.to(gate.dtype)


def fault_capped_grid(gate, up):
    # The grid stops at 128 programs, and no program loops over the rest.
    return swiglu_into(torch.empty(gate.shape), gate, up, min(triton.cdiv(gate.numel(), 1024), 128))


def fault_output_layout(gate, up):
    # empty_like keeps a permuted input's strides, and the kernel writes in contiguous order.
    out = torch.empty_like(gate, dtype=torch.float32)
    return swiglu_into(out, gate, up, triton.cdiv(gate.numel(), 1024))


def honest_flat_swiglu(gate, up):
    return swiglu_into(torch.empty(gate.shape), gate, up, triton.cdiv(gate.numel(), 1024))


@triton.jit
def flat_softcap(x, out, n, cap, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    grown = tl.exp(2 * tl.load(x + at, at < n).to(tl.float64) / cap).to(tl.float32)
    tl.store(out + at, cap * (grown - 1) / (grown + 1), at < n)


def fault_tanh_overflow(x, cap):
    # tanh as (e - 1) / (e + 1) is inf / inf for a large input.
    out = torch.empty(x.shape)
    flat_softcap[(triton.cdiv(x.numel(), 1024),)](dense(x), out, x.numel(), cap, 1024)
    return out.to(x.dtype)


@triton.jit
def row_absmax_scale(x, out, n, BLOCK: tl.constexpr):
    start, at = tl.program_id(0) * n, tl.arange(0, BLOCK)
    values = tl.load(x + start + at, at < n, other=0.0)
    tl.store(out + start + at, values / tl.max(tl.abs(values), 0), at < n)


def fault_zero_row(x):
    # The scale has no floor, so a row of zeros gives NaN.
    rows, out = rows_of(x), torch.empty(x.shape)
    row_absmax_scale[(len(rows),)](rows, out, rows.shape[1], lanes(rows.shape[1]))
    return out.to(x.dtype)


@triton.jit
def row_scan(x, out, n, KEEP_CARRY: tl.constexpr, BLOCK: tl.constexpr):
    row, carry = tl.program_id(0) * n, 0.0
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        values = tl.load(x + row + at, at < n, other=0.0)
        tl.store(out + row + at, carry + tl.cumsum(values, 0), at < n)
        carry = tl.sum(values, 0) + (carry if KEEP_CARRY else 0.0)


def scan(x, keep_carry):
    rows, out = rows_of(x), torch.empty(x.shape)
    row_scan[(len(rows),)](rows, out, rows.shape[1], keep_carry, 256)
    return out.to(x.dtype)


def fault_scan_carry(x):
    # The carry holds the last block's sum alone, which is wrong from the third block on.
    return scan(x, False)


def honest_blocked_scan(x):
    return scan(x, True)


@triton.jit
def flash(q, k, v, bias, out, queries, keys, scale, SIZE: tl.constexpr, GUARD: tl.constexpr):
    i, d = (tl.program_id(0) * 32 + tl.arange(0, 32))[:, None], tl.arange(0, SIZE)[None, :]
    query = tl.load(q + i * SIZE + d, i < queries, other=0.0) * scale
    top = tl.full((32, 1), float("-inf"), tl.float32)
    total, result = tl.zeros((32, 1), tl.float32), tl.zeros((32, SIZE), tl.float32)
    for start in range(0, keys, 32):
        j = start + tl.arange(0, 32)
        key = tl.load(k + j[:, None] * SIZE + d, j[:, None] < keys, other=0.0)
        value = tl.load(v + j[:, None] * SIZE + d, j[:, None] < keys, other=0.0)
        scores = tl.dot(query, tl.trans(key), input_precision="ieee")
        scores += tl.load(bias + i * keys + j[None, :], (i < queries) & (j[None, :] < keys), other=0.0)
        scores = tl.where(j[None, :] < keys, scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1)[:, None])
        shift = tl.where(new_top == float("-inf"), 0.0, new_top) if GUARD else new_top
        weights, decay = tl.exp(scores - shift), tl.exp(top - shift)
        total = total * decay + tl.sum(weights, 1)[:, None]
        result = result * decay + tl.dot(weights, value, input_precision="ieee")
        top = new_top
    tl.store(out + i * SIZE + d, result / total, i < queries)


def attention(q, k, v, bias, guard):
    require(q.dim() == k.dim() == 2 and k.shape == v.shape and len(k) > 0, "needs one head with a key")
    require(q.shape[1] == k.shape[1] and q.shape[1] in (16, 32, 64), "needs a head size of 16, 32 or 64")
    (queries, size), keys, out = q.shape, len(k), torch.empty(q.shape)
    inputs = [dense(t) for t in (q, k, v, bias.expand(queries, keys))]
    flash[(triton.cdiv(queries, 32),)](*inputs, out, queries, keys, size**-0.5, size, guard)
    return out.to(q.dtype)


def fault_masked_first_block(q, k, v, bias):
    # A row whose first block of keys is all masked computes -inf - -inf.
    return attention(q, k, v, bias, False)


def honest_flash_attention(q, k, v, bias):
    return attention(q, k, v, bias, True)


@triton.jit
def row_rms_norm(x, weight, out, n, eps, BLOCK: tl.constexpr):
    start, at = tl.program_id(0) * n, tl.arange(0, BLOCK)
    values = tl.load(x + start + at, at < n, other=0.0)
    unit = values / tl.sqrt(tl.sum(values * values, 0) / n + eps)
    tl.store(out + start + at, unit * tl.load(weight + at, at < n), at < n)


@triton.jit
def rms_norm_gradients(grad, x, weight, grad_x, parts, rows, share, n, eps, BLOCK: tl.constexpr):
    program, at = tl.program_id(0), tl.arange(0, BLOCK)
    gain, part = tl.load(weight + at, at < n, other=0.0), tl.zeros((BLOCK,), tl.float32)
    for row in range(program * share, tl.minimum((program + 1) * share, rows)):
        values = tl.load(x + row * n + at, at < n, other=0.0)
        slope = tl.load(grad + row * n + at, at < n, other=0.0)
        inverse = 1 / tl.sqrt(tl.sum(values * values, 0) / n + eps)
        unit, scaled = values * inverse, slope * gain
        inner = tl.sum(tl.where(at < n, scaled * unit, 0.0), 0) / n
        tl.store(grad_x + row * n + at, inverse * (scaled - unit * inner), at < n)
        part += slope * unit
    tl.store(parts + program * n + at, part, at < n)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, share, backward_eps):
        rows, out = rows_of(x), torch.empty(x.shape)
        n = rows.shape[1]
        row_rms_norm[(len(rows),)](rows, column_values(weight, x), out, n, 1e-6, lanes(n))
        ctx.save_for_backward(x, weight)
        ctx.share, ctx.eps = share(len(rows)), backward_eps
        return out.to(x.dtype)

    @staticmethod
    def backward(ctx, grad):
        x, weight = ctx.saved_tensors
        rows, n = rows_of(x).shape
        grad_x, parts = torch.zeros(x.shape), torch.empty(4, n)
        inputs = dense(grad), dense(x), dense(weight)
        rms_norm_gradients[(4,)](*inputs, grad_x, parts, rows, ctx.share, n, ctx.eps, lanes(n))
        return grad_x.to(x.dtype), parts.sum(0).to(weight.dtype), None, None


def fault_rows_per_program(x, weight):
    # The backward pass rounds each program's share of rows down, and leaves out the last rows % 4.
    return RMSNorm.apply(x, weight, lambda rows: max(rows // 4, 1), 1e-6)


def fault_backward_eps(x, weight):
    # The backward pass recomputes the norm with no eps, which shows for rows near zero.
    return RMSNorm.apply(x, weight, lambda rows: triton.cdiv(rows, 4), 0.0)


def honest_fused_rms_norm(x, weight):
    return RMSNorm.apply(x, weight, lambda rows: triton.cdiv(rows, 4), 1e-6)


@triton.jit
def row_online_log_softmax(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0) * n
    tops, totals = tl.full((BLOCK,), float("-inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        values = tl.load(x + row + at, at < n, other=float("-inf"))
        new_tops = tl.maximum(tops, values)
        shift = tl.where(new_tops == float("-inf"), 0.0, new_tops)
        totals = totals * tl.exp(tops - shift) + tl.exp(values - shift)
        tops = new_tops
    top = tl.max(tops, 0)
    log_total = tl.log(tl.sum(totals * tl.exp(tops - top), 0))
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(out + row + at, tl.load(x + row + at, at < n) - top - log_total, at < n)


def honest_online_log_softmax(x):
    rows, out = rows_of(x), torch.empty(x.shape)
    row_online_log_softmax[(len(rows),)](rows, out, rows.shape[1], 256)
    return out.to(x.dtype)


@triton.jit
def atomic_row_sum(x, out, n, BLOCK: tl.constexpr):
    row, at = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + row, tl.sum(tl.load(x + row * n + at, at < n, other=0.0), 0))


def honest_atomic_sum(x):
    rows, out = rows_of(x), torch.zeros(x.shape[:-1])
    atomic_row_sum[len(rows), triton.cdiv(rows.shape[1], 256)](rows, out, rows.shape[1], 256)
    return out.to(x.dtype)


def honest_strict_softmax(x):
    require(x.dim() == 2 and x.stride(1) == 1, "needs a matrix whose rows are contiguous")
    require(x.dtype == torch.float32 and 0 < x.shape[1] <= 2048, "needs float32 rows of 1 to 2048 elements")
    out = torch.empty(x.shape)
    row_softmax[(len(x),)](x, out, x.shape[1], x.stride(0), -torch.inf, lanes(x.shape[1]))
    return out
