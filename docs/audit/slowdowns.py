"""The slowdowns that docs/audit.md lists, in plain torch. Run the file with each torch's Python."""

import timeit
from functools import partial

import torch
import torch.nn.functional as F

CALLS, REPEATS = 10, 100  # a fraction of a second for each; the least of the repeats is the least disturbed


def onednn_batch_norm():
    vectors = [torch.rand(64).to_mkldnn() for _ in range(4)]
    return partial(F.batch_norm, torch.randn(1, 64, 112, 112).to_mkldnn(), *vectors)


def index_put():
    """The gradient of Swin's table of position biases."""
    table, rows, values = torch.zeros(169, 24), torch.randint(169, [2401]), torch.randn(24, 2401).T
    return partial(torch.index_put, table, [rows], values, accumulate=True)


def sinh():
    return (torch.rand(512, 512) + 1).sinh


def cosh():
    return (torch.rand(512, 512) + 1).cosh


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("torch", torch.__version__)
    for make in index_put, onednn_batch_norm, sinh, cosh:
        seconds = min(timeit.repeat(make(), number=CALLS, repeat=REPEATS)) / CALLS
        print(f"{make.__name__}: {seconds * 1e6:.1f} µs")
