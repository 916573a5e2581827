"""Why a process ended, in words."""

import re
import signal
from pathlib import Path

from bench.environment import hide

MAX_QUOTE_CHARACTERS = 300  # characters of what it last printed

_HINTS = {"SIGKILL": ", as the system does when memory runs out"}
_FATAL = "Fatal Python error:"  # which begins faulthandler's report
# Windows has no signals, and gives an exception's code as the exit code.
_WINDOWS_EXCEPTIONS = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000374: "a corrupted heap",
    0xC0000409: "an abort",
}


def explain_exit(exit_code: int | None, output: str) -> str:
    """The cause, from the exit code and from the output, which may end in faulthandler's report."""
    printed, _, report = output.replace("Windows fatal exception:", _FATAL).partition(_FATAL)
    if exit_code is None:
        cause = "the worker that started the process ended"
    elif exit_code in _WINDOWS_EXCEPTIONS:
        cause = f"the process was ended by {_WINDOWS_EXCEPTIONS[exit_code]} (0x{exit_code:X})"
    elif exit_code >= 0:
        cause = f"the process exited with status {exit_code}"
    else:
        name = next((each.name for each in signal.Signals if each == -exit_code), f"signal {-exit_code}")
        cause = f"the process was killed by {name} ({signal.strsignal(-exit_code)}){_HINTS.get(name, '')}"
    frames = re.findall(
        r'File "(.+)", line (\d+)', report.partition("Current thread")[2].split('"<loop>"')[0]
    )
    if frames and "/bench/worker/" not in frames[0][0].replace("\\", "/"):
        cause += f" at {Path(frames[0][0]).name}:{frames[0][1]}"
    return cause + quote(printed)


def quote(output: str) -> str:
    printed = hide(output).splitlines()  # before any of it is cut off
    lines = [line.strip() for line in printed if line.strip() and not line.startswith("frame #")]
    return f"; it last printed: {' | '.join(lines[-3:])[-MAX_QUOTE_CHARACTERS:]}" if lines else ""
