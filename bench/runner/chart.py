"""A bar chart of the one-server rows, as SVG."""

from .report import rows_of, times_the_faster_peer
from .results import Results
from .table import number
from .workers import IMPLEMENTATIONS

COLOURS = {"rust": "#d9541e", "curator": "#3b6ea5", "kazoo": "#8a939b"}
WIDTH, LEFT, LONGEST_BAR, TOP, BAR, GAP = 760, 190, 400, 48, 14, 14


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{text}</text>'


def _bar(x: float, y: float, length: float, name: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{COLOURS[name]}"/>'


def draw(results: Results) -> str:
    rows = rows_of(results, "one")
    rates = {(row, name): results.median("one", row, name, "rate") or 0 for row in rows for name in COLOURS}
    scale = LONGEST_BAR / max([1, *rates.values()])
    right, bold = ' text-anchor="end"', ' font-weight="bold"'

    shapes = [_text(LEFT - 10, 24, "Lock cycles a second", right + bold)]
    shapes.append(_text(WIDTH - 12, 24, "÷ faster peer", right + bold))
    for index, name in enumerate(COLOURS):
        x, title = LEFT + 110 * index, "zklock" if name == "rust" else IMPLEMENTATIONS[name].title
        shapes += [_bar(x, 14, BAR - 2, name), _text(x + 18, 24, title)]

    y = TOP
    for row in rows:
        shapes.append(_text(LEFT - 10, y + BAR + 10, row.title, right))
        shapes.append(
            _text(WIDTH - 12, y + BAR + 10, number(times_the_faster_peer(results, "one", row)), right + bold)
        )
        for name in COLOURS:
            length = rates[row, name] * scale
            shapes += [
                _bar(LEFT, y, length, name),
                _text(LEFT + length + 5, y + 10, number(rates[row, name])),
            ]
            y += BAR
        y += GAP

    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {y}"',
            ' font-family="sans-serif" font-size="12" fill="#24292f">',
            f'<rect width="{WIDTH}" height="{y}" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
