"""Follows Triton's autotuner, which compiles and times each configuration inside a kernel's first call."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bench.worker.kernels.build_cache import replaced


@contextmanager
def following_autotuner(step: Callable[[str], None], notes: list[str]) -> Iterator[None]:
    """Makes each configuration a step, so that the timeout applies to one of them and not to all."""
    tuner = getattr(sys.modules.get("triton.runtime.autotuner"), "Autotuner", None)
    if tuner is None or not hasattr(tuner, "_bench"):
        yield
        return
    try_configuration = tuner._bench

    def announced(self: Any, *args: Any, **kwargs: Any) -> Any:
        name = self.base_fn.__name__
        step(f"the autotuning of {name}")
        notes.append(f"Triton autotunes {name} in each round, before the timing")
        return try_configuration(self, *args, **kwargs)

    with replaced(tuner, "_bench", announced):
        yield
