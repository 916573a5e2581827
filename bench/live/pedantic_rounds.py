"""The rounds of `checked_benchmark.pedantic`. The last is on the values that the gate has a reference for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bench.worker.in_process import GatedCall


@dataclass(frozen=True)
class PedanticRounds:
    """Its fields after `benchmark` are the arguments of pytest-benchmark's `pedantic`."""

    benchmark: Any
    setup: Callable[[], Any] | None
    teardown: Callable[..., Any] | None
    rounds: int
    warmup_rounds: int
    iterations: int

    def __call__(self, call: GatedCall) -> Any:
        """Times the call, and gives its last output."""
        counts = {"rounds": self.rounds, "warmup_rounds": self.warmup_rounds, "iterations": self.iterations}
        if call.written and self.iterations != 1:
            raise ValueError(
                f"the call writes to {call.written[0]}, so it can be timed only with iterations=1"
            )
        checked = own = call.args, call.kwargs
        left = 1 if self.benchmark.disabled else self.warmup_rounds + self.rounds

        def before_round() -> Any:
            nonlocal own, left
            call.undo_writes()
            own, left = (self.setup and self.setup()) or checked, left - 1
            # `setup` may have changed the checked tensors in place. Restoring waits for the device too.
            call.restore([] if left > 0 else list(call.inputs), [])
            return own if left > 0 else checked

        def after_round(*args: Any, **kwargs: Any) -> None:
            if self.teardown:
                self.teardown(*own[0], **own[1])

        hooks = {"teardown": after_round} if self.teardown else {}  # older versions do not take it
        if self.setup or call.written:
            return self.benchmark.pedantic(call.timed, setup=before_round, **hooks, **counts)
        call.wait()
        return self.benchmark.pedantic(call.timed, *checked, **hooks, **counts)
