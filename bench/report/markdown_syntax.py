"""GitHub-flavoured Markdown: escaping users' text, tables, and keeping to a size limit."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Sequence

from bench.wording import printable

MAX_TEXT_CHARACTERS = 500  # characters: one long reason must not crowd out the other findings
MIN_ROW_BYTES = 15  # bytes in a row of a table, which bounds how many rows can fit

_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~#!$&]")
_LINKED = re.compile(r"[@#]|:(?=//|[\w\\+-]+:)|\bwww(?=\.)")  # a mention, an issue, an address or an emoji


def literal(text: str) -> str:
    """Escapes text as one line that cannot become markup, a table cell, a link, a mention or an issue."""
    line = printable(" ".join(text.split()))
    line = line if len(line) <= MAX_TEXT_CHARACTERS else f"{line[:MAX_TEXT_CHARACTERS]}…"
    # GitHub finds mentions and links after it has read the escapes, so only a joiner within them stops it.
    return _LINKED.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", line))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Container[int]) -> str:
    """The columns in `right` are aligned to the right."""
    rule = ["--:" if index in right else "---" for index in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def longest_within(limit: int, document: Callable[[int], str], rows: int) -> str:
    """`document(n)` for the largest n up to `rows` that fits `limit` bytes, or else for no rows."""
    most = min(rows, limit // MIN_ROW_BYTES)
    if len((whole := document(most)).encode()) <= limit:
        return whole
    return document(max(0, bisect_right(range(most), limit, key=lambda n: len(document(n).encode())) - 1))
