"""The contract of each registered op that a kernel calls, as `torch.library.opcheck` tests it.

`bench repro` copies this file, so it needs only torch.
"""

import re
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

MAX_CAUSE = 300  # characters of opcheck's message, which goes on with advice
_TORCHS = "aten", "prim", "prims", "profiler", "inductor", "mkl", "mkldnn", "onednn", "quantized"
_PARTS = {
    "test_schema": "the schema of {} is wrong about what it returns or writes to",
    "test_autograd_registration": "the autograd registration of {} is wrong",
    "test_faketensor": "the fake kernel of {} is wrong",
}
_NO_FAKE = re.compile(r"no fake impl|UnsupportedOperator|meta tensors|data pointer", re.IGNORECASE)


class RegisteredOps(TorchDispatchMode):
    """Keeps the first call of each op that is not torch's, with copies of its tensors."""

    def __init__(self) -> None:
        TorchDispatchMode.__init__(self)
        self._first: dict[Any, Any] = {}
        self.notes: list[str] = []  # of what could not be tested

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator would import torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def copied(tensor: torch.Tensor) -> torch.Tensor:
            # Inside an autograd.Function, an op needs no derivative of its own.
            return tensor.detach().clone().requires_grad_(tensor.requires_grad and torch.is_grad_enabled())

        if func.namespace not in _TORCHS and func not in self._first:
            self._first[func] = tree_map_only(torch.Tensor, copied, (tuple(args), kwargs or {}))
        return func(*args, **kwargs or {})

    def fault(self) -> str | None:
        for op, call in self._first.items():
            outcomes = torch.library.opcheck(op, *call, test_utils=tuple(_PARTS), raise_exception=False)
            for test, error in outcomes.items():
                if not isinstance(error, Exception):
                    continue
                cause = " ".join(str(error.__cause__ or error).split())
                if test != "test_faketensor" or not _NO_FAKE.search(f"{type(error).__name__} {cause}"):
                    return f"{_PARTS[test].format(op.name())}: {cause[:MAX_CAUSE]}"
                self.notes.append(f"{op.name()} has no fake kernel, which torch.compile needs")
        return None
