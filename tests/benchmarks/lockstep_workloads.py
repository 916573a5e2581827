"""The workloads of lockstep.py, which every tool imports from here.

A call runs its op ROUNDS times, so that a slowdown can be planted as real work: one round more in 20 is
5%, and one more in 33 is 3%. EXTRA_ROUNDS, from the environment, is the only thing that the sides differ in.
"""

import os

import torch
import torch.nn.functional as F

EXTRA_ROUNDS = int(os.environ.get("EXTRA_ROUNDS", "0"))

OPS = {
    "add": lambda x: x + x,
    "matmul": lambda x: x @ x,
    "softmax": lambda x: x.softmax(-1),
    "gelu": F.gelu,
    "layer_norm": lambda x: F.layer_norm(x, x.shape[-1:]),
    "sum": lambda x: x.sum(0),
    "conv2d": lambda x: F.conv2d(x.view(1, 16, len(x) // 4, -1), x.view(-1)[:576].view(4, 16, 3, 3)),
    "avg_pool2d": lambda x: F.avg_pool2d(x.view(1, 4, len(x) // 2, -1), 2),
}
# The side of each op's square input: calls of tens of microseconds to tens of milliseconds.
SIZES = {
    "add": (8, 96, 384),
    "matmul": (16, 96, 384),
    "softmax": (8, 64, 256),
    "gelu": (8, 64, 256),
    "layer_norm": (8, 64, 256),
    "sum": (8, 128, 1024),
    "conv2d": (24, 64, 192),
    "avg_pool2d": (8, 64, 320),
}


def repeated(x, op, rounds, planted):
    function = OPS[op]
    for _ in range(rounds - 1 + planted * EXTRA_ROUNDS):
        function(x)
    return function(x)


def once(x, op, rounds, planted):
    return OPS[op](x)


def input_of(size):
    return torch.randn(size, size, generator=torch.Generator().manual_seed(size))
