"""Draws time against the number of files as SVG, on logarithmic axes."""

import math
from html import escape

Lines = dict[str, list[tuple[int, float]]]  # By name: files and seconds.
COLOURS = ["2f7ed8", "d9730d", "1f9d6b", "b455c2", "d6455d", "7d8896", "a38a00", "169db3", "a5694f", "7b6fe0"]
WIDTH, HEIGHT = 340, 270  # Of a panel.
LEFT, RIGHT, TOP, BOTTOM = 62, 305, 34, 226
KEY_HEIGHT, KEY_WIDTH = 30, 122


def label(x: float, y: float, text: str, anchor: str = "middle", colour: str = "333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="#{colour}">{escape(text)}</text>'


def decades(values: list[float]) -> range:
    low = math.floor(math.log10(min(values)))
    return range(low, max(math.ceil(math.log10(max(values))), low + 1) + 1)


def panel(title: str, lines: Lines, across: range, up: range, colours: dict[str, str]) -> list[str]:
    def x(files: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(files) - across[0]) / (len(across) - 1)

    def y(seconds: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (math.log10(seconds) - up[0]) / (len(up) - 1)

    parts = [label((LEFT + RIGHT) / 2, TOP - 14, title), label((LEFT + RIGHT) / 2, BOTTOM + 34, "files")]
    parts += [label(x(10**power), BOTTOM + 18, f"{10**power:,}") for power in across]
    for seconds in (10.0**power for power in up):
        parts.append(f'<path d="M{LEFT} {y(seconds):.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(label(LEFT - 8, y(seconds) + 4, f"{seconds:g} s", "end"))
    for name, points in lines.items():
        path = " ".join(f"{x(files):.0f},{y(seconds):.0f}" for files, seconds in sorted(points))
        parts.append(f'<polyline points="{path}" fill="none" stroke="#{colours[name]}" stroke-width="2"/>')
        parts += [f'<circle cx="{x(f):.0f}" cy="{y(s):.0f}" r="3" fill="#{colours[name]}"/>' for f, s in points]
    return parts


def draw(rows: list[dict[str, Lines]]) -> str:
    """Each row has panels by title, and all share their axes."""
    panels = [lines for row in rows for lines in row.values()]
    points = [point for lines in panels for line in lines.values() for point in line]
    across, up = decades([files for files, _ in points]), decades([seconds for _, seconds in points])
    colours = dict(zip(dict.fromkeys(name for lines in panels for name in lines), COLOURS, strict=False))
    width = WIDTH * max(map(len, rows))
    parts = ['<rect width="100%" height="100%" fill="#fff"/>']
    for down, row in enumerate(rows):
        for along, (title, lines) in enumerate(row.items()):
            moved = f'<g transform="translate({along * WIDTH} {down * HEIGHT})">'
            parts += [moved, *panel(title, lines, across, up, colours), "</g>"]
    columns, bottom = (width - LEFT) // KEY_WIDTH, HEIGHT * len(rows)
    for i, (name, colour) in enumerate(colours.items()):
        parts.append(
            label(LEFT + i % columns * KEY_WIDTH, bottom + 16 + i // columns * 18, f"● {name}", "start", colour)
        )
    height = bottom + KEY_HEIGHT + (len(colours) - 1) // columns * 18
    font = 'font-family="sans-serif" font-size="13"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {font}>'
    return "\n".join([start, *parts, "</svg>\n"])
