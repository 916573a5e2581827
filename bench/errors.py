"""The errors that a user can mend. Anything else that is raised is a bug in bench."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.environment import hide_passwords


class BenchError(Exception):
    """Bad input or an unusable environment. The command prints the message and exits with 2."""

    def __str__(self) -> str:
        return hide_passwords(super().__str__())


class NothingToMeasure(BenchError):
    """The selection leaves no case. The command exits with 3."""


class UnreadableInput(Exception):
    """A file, or a part of one, cannot be read. The callers add its line and its name to the message."""


@contextmanager
def explaining_os_errors(action: str, target: object = None) -> Iterator[None]:
    """Turns an OSError into "cannot ACTION TARGET: cause". The default target is the error's own file."""
    try:
        yield
    except OSError as error:
        raise BenchError(f"cannot {action} {target or error.filename}: {error.strerror}") from error


def cause_of(error: OSError) -> str:
    """Such as "results/a: Permission denied"."""
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


@contextmanager
def as_bench_errors() -> Iterator[None]:
    """Around a function of the API: an OSError comes from the surroundings, wherever it is raised."""
    try:
        yield
    except OSError as error:
        raise BenchError(cause_of(error)) from error


@contextmanager
def reraising(caught: type[Exception], raised: type[Exception], prefix: str = "") -> Iterator[None]:
    """Raises `raised` in place of `caught`, with the same message after `prefix`."""
    try:
        yield
    except caught as error:
        raise raised(f"{prefix}{error}") from None
