"""Puts the allocator in the state that it has in a long-running process, and varies its layout."""

from collections.abc import Sequence

import torch

# glibc serves blocks from fresh pages until it has seen a larger one freed, up to 32 MiB. Freeing one first
# puts every visit in the same state, whatever the gate has or has not allocated.
HEAP_WARM_UP_BYTES = 31 * 2**20


def warm_up_heap() -> None:
    bytes(HEAP_WARM_UP_BYTES)


def padded(sizes: Sequence[int]) -> list[torch.UntypedStorage]:
    """While these blocks are held, what is allocated after them lies elsewhere."""
    return [torch.UntypedStorage(size, device="cpu") for size in sizes]
