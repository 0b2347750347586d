"""Draws predicted against measured time as an SVG file."""

import math
from html import escape

from programs import total
from scores import DISTINCT_TIMES, TIME, Pair

SIZE, MARGIN = 460, 56
LEAST_US, MOST_US = 1.5, 500
TICKS_US = [2, 5, 10, 20, 50, 100, 200, 500]
COLOURS = ["#2563eb", "#d97706", "#059669", "#9333ea", "#0891b2", "#dc2626"]


def along(microseconds: float) -> float:
    return (SIZE - MARGIN - 16) * math.log(microseconds / LEAST_US) / math.log(MOST_US / LEAST_US)


def place(measured: float, predicted: float) -> tuple[float, float]:
    return round(MARGIN + along(measured), 1), round(SIZE - MARGIN - along(predicted), 1)


def line(start: tuple[float, float], end: tuple[float, float], style: str) -> str:
    return f'<path d="M{start[0]} {start[1]}L{end[0]} {end[1]}" {style}/>'


def axes() -> list[str]:
    parts = []
    for tick in TICKS_US:
        x, y = place(tick, tick)
        parts += [
            line(place(tick, LEAST_US), place(tick, MOST_US), 'stroke="#e5e7eb"'),
            line(place(LEAST_US, tick), place(MOST_US, tick), 'stroke="#e5e7eb"'),
            f'<text x="{x}" y="{SIZE - MARGIN + 16}" text-anchor="middle">{tick}</text>',
            f'<text x="{MARGIN - 6}" y="{y + 4}" text-anchor="end">{tick}</text>',
        ]
    low, high, dashed = LEAST_US, MOST_US, 'stroke="#9ca3af" stroke-dasharray="3 3"'
    return [
        *parts,
        line(place(low, low), place(high, high), 'stroke="#6b7280"'),
        line(place(low * DISTINCT_TIMES, low), place(high, high / DISTINCT_TIMES), dashed),
        line(place(low, low * DISTINCT_TIMES), place(high / DISTINCT_TIMES, high), dashed),
        f'<text x="{SIZE / 2}" y="{SIZE - 14}" text-anchor="middle">Measured time (µs)</text>',
        f'<text transform="translate(18 {SIZE / 2}) rotate(-90)" text-anchor="middle">'
        "Predicted time (µs)</text>",
    ]


def draw(series: dict[str, list[Pair]]) -> str:
    parts = [f'<rect width="{SIZE}" height="{SIZE}" fill="#fff"/>', *axes()]
    for row, ((title, pairs), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        parts.append(f'<g fill="{colour}" fill-opacity="0.7">')
        parts.append(f'<circle cx="{MARGIN + 16}" cy="{32 + 18 * row}" r="3"/>')
        parts.append(f'<text x="{MARGIN + 26}" y="{36 + 18 * row}">{escape(title)}</text>')
        for pair in pairs:
            x, y = place(total(pair.real, TIME) / 1000, total(pair.model, TIME) / 1000)
            parts.append(f'<circle cx="{x}" cy="{y}" r="3"/>')
        parts.append("</g>")
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{SIZE}" height="{SIZE}" '
    return head + 'font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n"
