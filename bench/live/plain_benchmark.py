"""--bench-check: a plain `benchmark` runs as it always did, and then the gate checks its call on copies."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.environment import hide
from bench.live.session_results import WHY_UNGATED, conclude, watch
from bench.records import CaseFailure
from bench.runner.hardware.machine import free_memory

if TYPE_CHECKING:
    from bench.worker.plain_call import PlainCall


def add_gate(item: pytest.Item, benchmark: Any) -> None:
    """Another plugin's fixture of that name is left alone."""
    if type(benchmark) is BenchmarkFixture:
        benchmark.__class__ = _PlainBenchmark  # since pytest and other fixtures already hold this object
        vars(benchmark).update(_item=item, _call=None)
        watch(item, benchmark)


class _PlainBenchmark(BenchmarkFixture):
    _item: pytest.Item
    _call: "PlainCall | None"

    def __call__(self, function_to_benchmark: Any, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        self._remember(function_to_benchmark, args, kwargs)
        return self._checked(BenchmarkFixture.__call__(self, function_to_benchmark, *args, **kwargs))

    def pedantic(self, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        given = inspect.signature(BenchmarkFixture.pedantic).bind(self, *args, **kwargs).arguments
        own, setup = (given.get("args", ()), given.get("kwargs") or {}), given.get("setup")

        def remembering_setup() -> Any:
            made = setup() if setup else None
            if not (self._call or WHY_UNGATED in self._item.stash):
                self._remember(given["target"], *(made or own))
            return made

        if given.get("teardown"):
            self._item.stash[WHY_UNGATED] = "its `teardown` may have freed what another call would need"
        elif setup:
            given["setup"] = remembering_setup
        else:
            remembering_setup()
        return self._checked(BenchmarkFixture.pedantic(**given))

    def _remember(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        if self._item.get_closest_marker("skip_bench_check"):
            self._item.stash[WHY_UNGATED] = "it has the mark `skip_bench_check`"
        elif "torch" not in sys.modules:  # which the project may lack
            self._item.stash[WHY_UNGATED] = "it is passed no tensor"
        else:
            with self._never_failing():
                from bench.worker.plain_call import PlainCall

                self._call = PlainCall(function, args, kwargs)

    def _checked(self, result: Any) -> Any:
        __tracebackhide__ = True
        call, self._call, found = self._call, None, None
        if call:
            with self._never_failing():
                from bench.live.fixture import gate

                untimed = partial(gate, self._item, time=lambda gated: gated.on_original_inputs())
                found = call.check(result, untimed, free_memory())
        if found and found.status in ("ok", "wrong"):
            conclude(self._item, found)
        elif found:
            self._item.stash[WHY_UNGATED] = str(found.reason)
        return result

    @contextmanager
    def _never_failing(self) -> Iterator[None]:
        """The call itself may assert, skip or exit on the gate's values."""
        state = random.getstate()  # the test's, from which rich draws as it is imported
        try:
            yield
        except CaseFailure as failure:
            self._item.stash[WHY_UNGATED] = failure.reason
        except (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception) as error:
            first_line = hide(str(error)).partition("\n")[0]
            self._item.stash[WHY_UNGATED] = f"its check raised {type(error).__name__}: {first_line}"
        finally:
            random.setstate(state)
