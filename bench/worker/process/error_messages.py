"""Turns an exception into a case's status and reason."""

import traceback
from pathlib import Path

import torch

from bench.environment import hide
from bench.records import CaseFailure

MAX_MESSAGE_LENGTH = 600  # characters: torch's own can run to pages of dispatch keys
MAX_READ_LENGTH = 20_000  # characters: far more, so that a value that is cut off below is still recognised
_NOT_THE_USERS = (str(Path(__file__).parents[1]), str(Path(torch.__file__).parent), "<")


def explain(error: BaseException) -> CaseFailure:
    if isinstance(error, SystemExit):
        return CaseFailure("crashed", f"it exited, through sys.exit({error.code!r}){_place(error)}")
    return CaseFailure("error", describe(error))


def describe(error: BaseException) -> str:
    message = " ".join(hide(str(error)[:MAX_READ_LENGTH]).split()).encode(errors="replace").decode()
    if len(message) > MAX_MESSAGE_LENGTH:
        message = f"{message[:MAX_MESSAGE_LENGTH]}..."
    cause = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return f"{'out of memory: ' if is_out_of_memory(error) else ''}{cause}{_place(error)}"


def is_out_of_memory(error: BaseException) -> bool:
    """On the CPU torch raises a plain RuntimeError, whose words differ on Windows."""
    signs = "can't allocate memory", "not enough memory", "std::bad_alloc"
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def _place(error: BaseException) -> str:
    """The innermost line of the user's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
    return f" ({Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else ""
