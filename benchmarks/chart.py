"""Draws results as an SVG: a panel of bars for each figure, each on a linear scale of its own from zero."""

from collections.abc import Iterator
from html import escape

from benchmarks.contenders import FLOOR, WAKEFUL
from benchmarks.report import Result, number

COLUMNS, MARGIN = 3, 20
PANEL, HEADING, LINE = 300, 44, 19
NAMES, BARS = 92, 140
# It has its own background, since a page's theme need not be the system's.
STYLE = """
svg { --paper: #ffffff; --ink: #1b1c22; --faint: #5d6070; --peer: #b4b7c5; --ours: #4c56d6 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #16171b; --ink: #e7e8ed; --faint: #a2a5b4; --peer: #5b5f70; --ours: #9aa3ff }
}
text { font: 12px system-ui, sans-serif; fill: var(--ink) }
.paper { fill: var(--paper) }
.title, .wakeful text { font-weight: 600 }
.note, .floor text { fill: var(--faint) }
.peer rect { fill: var(--peer) }
.wakeful rect { fill: var(--ours) }
.floor rect { fill: none; stroke: var(--faint) }
line { stroke: var(--ink) }
"""


def draw(results: list[Result], caption: str) -> str:
    """A figure that only Wakeful has is left out."""
    shown = [result for result in results if len(result.contenders) > 1]
    width, top, panels = 2 * MARGIN + COLUMNS * PANEL, MARGIN, []
    for first in range(0, len(shown), COLUMNS):
        row = shown[first : first + COLUMNS]
        for column, result in enumerate(row):
            panels += [f'<g transform="translate({MARGIN + column * PANEL} {top})">', *_panel(result), "</g>"]
        top += HEADING + LINE * max(len(result.contenders) for result in row) + MARGIN
    height = top + LINE + MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img">',
        "<title>Wakeful's overhead beside that of other agent runtimes</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="paper" width="{width}" height="{height}" rx="8"/>',
        *panels,
        f'<text class="note" x="{MARGIN}" y="{height - MARGIN}">{escape(caption)}</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def _panel(result: Result) -> Iterator[str]:
    note = f"{result.unit}, {'more' if result.more_is_better else 'less'} is better"
    if result.ratio:
        note += f" · {result.ratio:.1f}x"
    yield f'<text class="title" y="12">{escape(result.label)}</text>'
    yield f'<text class="note" y="30">{escape(note)}</text>'
    scale = BARS / max(max(spread.rounds) for spread in result.contenders.values())
    names = sorted(result.contenders, key=lambda name: (name != WAKEFUL.name, name == FLOOR.name, name))
    for index, name in enumerate(names):
        spread = result.contenders[name]
        low, high = (NAMES + scale * end(spread.rounds) for end in (min, max))
        kind = name if name in (WAKEFUL.name, FLOOR.name) else "peer"
        yield (
            f'<g class="{kind}" transform="translate(0 {HEADING + index * LINE})"><text y="10">{escape(name)}</text>'
            f'<rect x="{NAMES}" width="{max(scale * spread.median, 1):.1f}" height="12" rx="2"/>'
            f'<line x1="{low:.1f}" x2="{high:.1f}" y1="6" y2="6"/>'
            f'<text x="{high + 6:.1f}" y="10">{number(spread.median)}</text></g>'
        )
