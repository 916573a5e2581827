"""Aligned columns of styled text. A rich Table would take a millisecond for each row."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bench.wording import printable

Cell = str | tuple[str, str]  # text, or text and its style
GAP = "  "


def print_grid(
    out: Console, header: Sequence[str], rows: Sequence[Sequence[Cell]], right: Collection[int] = ()
) -> None:
    """Columns that are empty in every row are left out. Those in `right` are aligned to the right."""
    styled = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    shown = [index for index in range(len(header)) if any(row[index][0] for row in styled)]
    table = [[(name, "dim") for name in header], *styled]
    padded = {index: _padded({row[index][0] for row in table}, index in right) for index in shown}
    on_terminal = out.is_terminal
    for row in table:
        cells = [(padded[index][row[index][0]], row[index][1]) for index in shown]
        if on_terminal and any(style for _, style in cells):
            line = Text.assemble(*cells)
            line.rstrip()
            out.print(line, soft_wrap=True)
        else:
            print("".join(text for text, _ in cells).rstrip(), file=out.file)


def _padded(texts: Collection[str], right: bool) -> dict[str, str]:
    """Each text of a column as it is printed, at the width of the widest."""
    shown = {text: printable(text) for text in texts}
    widths = {text: len(each) if each.isascii() else cell_len(each) for text, each in shown.items()}
    widest = max(widths.values())
    spaces = {text: " " * (widest - width) for text, width in widths.items()}
    return {
        text: (spaces[text] + each if right else each + spaces[text]) + GAP for text, each in shown.items()
    }
