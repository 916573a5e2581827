"""Writes results to stdout, and everything else to stderr."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bench.wording import printable

PIPED_WIDTH = 10_000  # columns where there is no terminal: a log or `grep` wants each row on one line
GAP = "  "  # between columns, and before a line that continues another


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would exit with 1, which is a finding's status."""
        raise BrokenPipeError


def console(stderr: bool = False) -> Console:
    """A console that reads no markup, so that users' text stays text."""
    has_width = (sys.stderr if stderr else sys.stdout).isatty() or os.environ.get("COLUMNS", "").isdigit()
    width = None if has_width else PIPED_WIDTH
    return _Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def plain_console(file: TextIO) -> Console:
    """A console that writes only text to this file, even inside a notebook."""
    never: dict[str, Any] = dict.fromkeys(
        ("markup", "highlight", "emoji", "force_jupyter", "force_terminal"), False
    )
    return Console(file=file, width=console().width, **never)


def line(out: Console, text: str, style: str = "") -> None:
    """Prints a line without wrapping it, so that it can be copied whole."""
    out.print(printable(text), style=style, soft_wrap=True)


def paragraph(out: Console, text: str, style: str = "") -> None:
    """Prints sentences, wrapped between words. Later lines are indented."""
    first, *rest = wrapped(out, printable(text), out.width - len(GAP))
    line(out, f"\n{GAP}".join([first, *rest]), style)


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


def length(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def wrapped(out: Console, text: str, width: int) -> list[str]:
    if length(text) <= width:
        return [text]
    return [part.plain.rstrip() for part in Text(text).wrap(out, max(width, 1), overflow="fold")]
