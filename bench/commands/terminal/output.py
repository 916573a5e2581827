"""Writes results to stdout, and everything else to stderr."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from rich.console import Console

from bench.wording import printable

PIPED_WIDTH = 10_000  # columns where there is no terminal: a log or `grep` wants each row on one line


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would exit with 1, which is a finding's status."""
        raise BrokenPipeError


def console(stderr: bool = False) -> Console:
    """A console that reads no markup, so that users' text stays text."""
    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if on_terminal else PIPED_WIDTH
    return _Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def plain_console(file: TextIO) -> Console:
    """A console that writes only text to this file, even inside a notebook."""
    never: dict[str, Any] = dict.fromkeys(
        ("markup", "highlight", "emoji", "force_jupyter", "force_terminal"), False
    )
    return Console(file=file, width=PIPED_WIDTH, **never)


def line(out: Console, text: str, style: str = "") -> None:
    """Prints a line without wrapping it, so that it can be copied whole."""
    out.print(printable(text), style=style, soft_wrap=True)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def say_skipped(messages: Iterable[str]) -> None:
    for message in messages:
        say(f"skipped: {message}")


def print_json(document: Mapping[str, Any]) -> None:
    try:
        text = json.dumps(document, allow_nan=False)
    except ValueError:  # an argument such as .inf, which JSON can hold only as text
        text = json.dumps(json.loads(json.dumps(document), parse_constant=str))
    print(text)
