"""Figures and columns for reports."""

from collections.abc import Sequence


def format_table(rows: Sequence[Sequence[object]], align: str) -> str:
    """Lay rows out in columns; `align` has "<" or ">" for each column."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(align, widths, strict=False)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)


def format_bytes(count: float) -> str:
    """A size for people to read, such as "4.7 MB"."""
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"
