"""Lays out text, tables and numbers, for terminals and for notebooks."""

import html
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

_SHOWN_ROWS = 10


class Grid(NamedTuple):
    """A table whose first columns name its rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    naming_columns: int = 1


# Lines of text and tables. An empty line separates paragraphs.
Document = list[str | Grid]


def as_text(document: Document) -> str:
    lines = []
    for block in document:
        if isinstance(block, str):
            lines.append(_printable(block))
            continue
        rows = [[_printable(cell) for cell in row] for row in (block.header, *block.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust if i < block.naming_columns else str.rjust for i in range(len(widths))]
        for row in rows:
            cells = (align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True))
            lines.append(" ".join(cells).rstrip())
    return "\n".join(lines)


def as_html(document: Document) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    parts = [
        f"<div>{html.escape(block) or '<br>'}</div>"
        if isinstance(block, str)
        else f"<table>{row('th', block.header)}{''.join(row('td', cells) for cells in block.rows)}</table>"
        for block in document
    ]
    # The classes keep MathJax from typesetting names with dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def rows_document(table: Any) -> Document:
    """Shows the first rows of an Arrow table."""
    rows = [
        [str(position), *(number(v, 7) if isinstance(v, float) else "" if v is None else str(v) for v in row.values())]
        for position, row in enumerate(table.slice(0, _SHOWN_ROWS).to_pylist())
    ]
    hidden = table.num_rows - len(rows)
    return [Grid(["", *table.column_names], rows), *([f"... and {hidden:,} more rows"] if hidden else [])]


def number(value: float, digits: int = 5) -> str:
    return "NA" if math.isnan(value) else f"{value:.{digits}g}"


def _printable(text: str) -> str:
    """Keeps a name from moving the cursor or starting a line."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
