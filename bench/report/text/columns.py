"""Tables that fit the terminal's width. In a pipe, each row stays on one line."""

from collections.abc import Collection, Sequence

from rich.console import Console
from rich.text import Text

from bench.report.text.output import GAP, length, line, paragraph, wrapped
from bench.wording import printable

LEAST_WIDTH = 16  # columns of wrapped text: a case's id stays whole

Cell = str | tuple[str, str]  # text, or text and its style
GridRow = Sequence[Cell]  # cells, or a heading over the rows that follow


def fits(out: Console, header: Sequence[str], rows: Sequence[GridRow]) -> bool:
    return _total(_widths(header, rows)) <= out.width


def print_grid(
    out: Console,
    header: Sequence[str],
    rows: Sequence[GridRow],
    right: Collection[int] = (),
    optional: Sequence[str] = (),
) -> None:
    """Aligned columns, without those that are empty. A rich Table would take a millisecond for each row.

    Those in `right` are aligned to the right. Where the terminal is too narrow, a last column with no title
    moves under its row, and the `optional` columns are left out, from the first. Then a long first cell
    moves above its row, other text is wrapped, and last of all columns are left out from the right.
    """
    widths, last, left_out = _widths(header, rows), len(header) - 1, []
    has_remarks = not header[last] and len(widths) > 1 and widths.pop(last, 0)
    for name in optional:
        if _total(widths) > out.width and widths.pop(header.index(name), 0):
            left_out.append(name)
    least = {index: width if index in right else min(width, LEAST_WIDTH) for index, width in widths.items()}
    least |= {0: length(header[0])} if 0 in least and 0 not in right else {}
    while _total(least) > out.width and len(least) > 1:
        del widths[index := least.popitem()[0]]
        left_out.append(header[index])
    while _total(widths) > max(out.width, _total(least)):
        widths[max((index for index in widths if widths[index] > least[index]), key=widths.__getitem__)] -= 1
    room = out.width - _total(widths) - len(GAP)
    for row in [[(name, "dim") for name in header], *rows]:
        if isinstance(row, str):
            paragraph(out, row)
            continue
        cells = [_styled(cell) for cell in row]
        if length(cells[0][0]) > widths.get(0, out.width):
            paragraph(out, *cells[0])
            cells[0] = "", ""
        remark, style = cells[last] if has_remarks else ("", "")
        is_beside = length(remark) <= room
        _print_row(out, cells, widths, right, (remark * is_beside, style))
        for part in wrapped(out, remark, out.width - 2 * len(GAP)) if remark and not is_beside else ():
            line(out, 2 * GAP + part, style)
    if left_out:
        paragraph(out, f"A wider terminal, or a pipe, also shows: {', '.join(left_out)}.", "dim")


def _print_row(
    out: Console,
    cells: Sequence[tuple[str, str]],
    widths: dict[int, int],
    right: Collection[int],
    end: tuple[str, str],
) -> None:
    texts = {index: wrapped(out, cells[index][0], width) for index, width in widths.items()}
    for number in range(max(map(len, texts.values()), default=0)):
        parts = []
        for index, own in texts.items():
            text = own[number] if number < len(own) else ""
            space = " " * (widths[index] - length(text))
            parts.append(((space + text if index in right else text + space) + GAP, cells[index][1]))
        parts += [end] * (number == 0)
        if out.is_terminal and any(style for _, style in parts):
            styled = Text.assemble(*parts)
            styled.rstrip()
            out.print(styled, soft_wrap=True)
        else:
            print("".join(text for text, _ in parts).rstrip(), file=out.file)


def _widths(header: Sequence[str], rows: Sequence[GridRow]) -> dict[int, int]:
    """Of each column that is not empty, by its index."""
    columns = zip(*(row for row in rows if not isinstance(row, str)), strict=True)
    widest = (max(length(_styled(cell)[0]) for cell in set(column)) for column in columns)
    return {index: max(width, length(header[index])) for index, width in enumerate(widest) if width}


def _total(widths: dict[int, int]) -> int:
    return sum(widths.values()) + len(GAP) * (len(widths) - 1)


def _styled(cell: Cell) -> tuple[str, str]:
    return (printable(cell), "") if isinstance(cell, str) else (printable(cell[0]), cell[1])
