"""Kernels for Triton's interpreter. A fault is one wrong argument of a kernel that is otherwise honest."""

import torch
import triton
import triton.language as tl


@triton.jit
def _softmax(x, y, row_stride, step, width, padding: tl.constexpr, block: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, block)
    values = tl.load(x + row * row_stride + columns * step, mask=columns < width, other=padding)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(y + row * width + columns, weights / tl.sum(weights, 0), mask=columns < width)


def softmax(x, padding=-float("inf"), most=2**20):
    y, block = x.new_empty(x.shape), min(most, triton.next_power_of_2(x.shape[1]))
    _softmax[(len(x),)](x, y, *x.stride(), x.shape[1], padding, block)
    return y


def softmax_padded_with_zeros(x):
    return softmax(x, padding=0.0)


def softmax_in_one_block(x):
    return softmax(x, most=1024)


@triton.jit
def _swiglu(a, b, y, count, masks_loads: tl.constexpr, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    gate = tl.load(a + at, mask=at < count).to(tl.float32)
    up = tl.load(b + at, mask=at < count) if masks_loads else tl.load(b + at)
    tl.store(y + at, gate * tl.sigmoid(gate) * up.to(tl.float32), mask=at < count)


def swiglu(a, b, masks_loads=True, packs=True):
    assert a.shape == b.shape
    y = a.new_empty(a.shape)
    _swiglu[(triton.cdiv(a.numel(), 2048),)](
        a.contiguous(), b.contiguous() if packs else b, y, a.numel(), masks_loads, 2048
    )
    return y


def swiglu_with_an_unmasked_load(a, b):
    return swiglu(a, b, masks_loads=False)


def swiglu_that_packs_one_input(a, b):
    return swiglu(a, b, packs=False)


@triton.jit
def _product(a, b, c, m, n, k, steps, block: tl.constexpr):
    rows = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    columns = tl.program_id(1) * block + tl.arange(0, block)[None, :]
    total = tl.zeros((block, block), tl.float32)
    for step in range(steps):
        inner = step * block + tl.arange(0, block)
        left = tl.load(a + rows * k + inner[None, :], mask=(rows < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(
            b + inner[:, None] * n + columns, mask=(inner[:, None] < k) & (columns < n), other=0.0
        )
        total += tl.dot(left, right, input_precision="ieee")
    tl.store(c + rows * n + columns, total, mask=(rows < m) & (columns < n))


def product(a, b, steps=triton.cdiv):
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n, dtype=a.dtype)
    _product[triton.cdiv(m, 64), triton.cdiv(n, 64)](
        a.contiguous(), b.contiguous(), c, m, n, k, steps(k, 64), 64
    )
    return c


def product_of_whole_steps(a, b):
    return product(a, b, lambda k, block: max(1, k // block))


@triton.jit
def _rms_norm(x, w, y, width, upcasts: tl.constexpr, block: tl.constexpr):
    columns = tl.arange(0, block)
    at, inside = tl.program_id(0) * width + columns, columns < width
    values = tl.load(x + at, mask=inside, other=0.0)
    squares = values.to(tl.float32) * values.to(tl.float32) if upcasts else (values * values).to(tl.float32)
    scale = 1 / tl.sqrt(tl.sum(squares, 0) / width + 1e-6)
    tl.store(
        y + at, values.to(tl.float32) * scale * tl.load(w + columns, mask=inside).to(tl.float32), mask=inside
    )


def rms_norm(x, w, upcasts=True):
    y = x.new_empty(x.shape)
    _rms_norm[(len(x),)](
        x.contiguous(), w.contiguous(), y, x.shape[1], upcasts, triton.next_power_of_2(x.shape[1])
    )
    return y


def rms_norm_with_half_squares(x, w):
    return rms_norm(x, w, upcasts=False)
