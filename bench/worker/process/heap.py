"""Puts the allocator in the state that it has in a long-running process, and varies its layout."""

from collections.abc import Sequence

import torch

from bench.catalog.memory_cost import HEAP_BLOCK_BYTES


def warm_up_heap() -> None:
    """Puts every visit in the same state, whatever the gate has or has not allocated."""
    bytes(HEAP_BLOCK_BYTES)


def padded(sizes: Sequence[int]) -> list[torch.UntypedStorage]:
    """While these blocks are held, what is allocated after them lies elsewhere."""
    return [torch.UntypedStorage(size, device="cpu") for size in sizes]
