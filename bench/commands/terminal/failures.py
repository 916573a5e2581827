"""From an exception to a message and an exit status. None of them may end with a finding's status."""

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator

from bench.environment import hide
from bench.errors import BenchError, NothingToMeasure, cause_of


@contextlib.contextmanager
def ending_on_errors() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # a full disk shows only now, if the output was short
    except (BenchError, OSError, MemoryError) as error:
        raise SystemExit(_explain(error)) from None


@contextlib.contextmanager
def ending_on_bugs() -> Iterator[None]:
    try:
        yield
    except Exception:
        from bench.commands.terminal import exit_status

        trace = hide(traceback.format_exc())
        _say(f"{trace}error: this is a bug in bench, and says nothing about your kernels")
        raise SystemExit(exit_status.BUG) from None


def _explain(error: Exception) -> int:
    from bench.commands.terminal import exit_status

    if isinstance(error, NothingToMeasure):
        _say(str(error))
        return exit_status.NOTHING_MEASURED
    unwritten = _drop_unwritten_output()
    if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has all that it wants
        return exit_status.PIPE_CLOSED
    if isinstance(error, OSError):
        _say(f"error: {'cannot write the output: ' if unwritten else ''}{cause_of(error)}")
    else:
        _say(f"error: {error if isinstance(error, BenchError) else 'bench ran out of memory'}")
    return exit_status.BAD_INPUT


def _drop_unwritten_output() -> bool:
    """Python would try to write it once more as it exits, and then exit with 120."""
    try:
        sys.stdout.flush()
    except OSError:
        _discard(sys.stdout.fileno())
        return True
    return False


def _say(message: str) -> None:
    from bench.report.text.output import say

    try:
        say(message)
    except OSError:
        _discard(sys.stderr.fileno())


def _discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
