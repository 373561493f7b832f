"""A turn's reasoning as an SVG, in the manner of the GREC paper's Fig. 3."""

import math

from dialogue_server.causality.explanation import CausalityGraph, Explanation
from empathos.explain.excerpt import ROLES, Excerpt, Panel, excerpt
from empathos.explain.lettering import escaped, wrapped

RED, GREY, BLUE, GREEN = "#d6453d", "#a3a9b0", "#2f6fd0", "#2e9e4f"
_INK, _FAINT, _LINE, _PAPER = "#1f2328", "#5b636d", "#8b939c", "#f6f7f9"
_COLOURS = dict(zip(ROLES, (RED, GREY, BLUE), strict=True))
_MARGIN, _PANEL, _GAP, _TITLE, _ROW = 20, 470, 12, 68, 60
_COLUMNS, _LABEL, _LABEL_SIZE = (138, 235, 332), 112, 13
_LARGEST, _UNWEIGHED, _SMALLEST = 17.0, 8.0, 3.0
_ARROWHEAD = (
    '<marker id="head" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="7" markerHeight="7" '
    f'orient="auto"><path d="M0 0L8 4L0 8z" fill="{_LINE}"/></marker>'
)
_Circle = tuple[float, float, float]


class _Page:
    def __init__(self, panels: int) -> None:
        self.width = 2 * _MARGIN + max(panels, 2) * (_PANEL + _GAP) - _GAP
        self.parts: list[str] = []
        self.y: float = _MARGIN

    def line(self, label: str, text: str, size: int = 15) -> None:
        self.parts.append(_text(_MARGIN, self.y + size, label, 13, _FAINT))
        indent = _MARGIN + 70
        for line in wrapped(text, (self.width - indent - _MARGIN) / size, 3) or [""]:
            self.parts.append(_text(indent, self.y + size, line, size))
            self.y += size + 6


def draw(explanation: Explanation, heard: str, reply: str) -> str:
    rows = [(g, excerpt(g, explanation.steps, reply)) for g in explanation.graphs if g.concepts]
    page = _Page(max((len(piece.panels) for _, piece in rows), default=0))
    page.line("Heard", heard)
    page.line("Reply", reply)
    for graph, piece in rows:
        _row(page, graph, piece)
    if rows:
        _legend(page, weighed=bool(explanation.steps))
    else:
        page.line("Graph", "None: this turn gave no concepts to reason over.", 13)
    size = f'width="{page.width}" height="{page.y + _MARGIN}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
            f'viewBox="0 0 {page.width} {page.y + _MARGIN}" '
            'font-family="Helvetica, Arial, DejaVu Sans, sans-serif">',
            f"<title>Emotional causality</title><defs>{_ARROWHEAD}</defs>",
            f'<rect {size} fill="#fff"/>',
            *page.parts,
            "</svg>\n",
        ]
    )


def _row(page: _Page, graph: CausalityGraph, piece: Excerpt) -> None:
    page.parts.append(f'<path d="M{_MARGIN} {page.y + 10}H{page.width - _MARGIN}" stroke="#ddd"/>')
    page.y += 20
    page.line("Clause", graph.clause)
    for cause in graph.causes or ["none found"]:
        page.line("Cause", cause)
    shown = [concept for column in piece.columns for concept in column]
    # One scale for the row, so that a concept is seen to grow and shrink.
    top = max((p.step.weights.get(c, 0) for p in piece.panels if p.step for c in shown), default=0)
    scale = f" The largest circle is a weight of {top:.2g}." if top else ""
    page.line("Graph", f"{len(shown)} of {len(graph.concepts)} concepts.{scale}", 13)
    height = _TITLE + _ROW * max(map(len, piece.columns)) + 10
    for number, panel in enumerate(piece.panels):
        page.parts += [
            f'<g transform="translate({_MARGIN + number * (_PANEL + _GAP)} {page.y + 6})">',
            f'<rect width="{_PANEL}" height="{height}" rx="8" fill="{_PAPER}"/>',
            *_title(panel),
            *_graph(piece, panel, top or 1),
            "</g>",
        ]
    page.y += height + 6


def _title(panel: Panel) -> list[str]:
    lines = wrapped(panel.so_far, (_PANEL - 24) / 13, 2, keep_end=True)
    gate = f"gate {panel.step.gate:.2f}" if panel.step else "no decoding steps"
    return [
        *(_text(12, 39 + 17 * number, line, 13) for number, line in enumerate(lines)),
        _text(12, 20, gate, 12, _FAINT),
    ]


def _graph(piece: Excerpt, panel: Panel, top: float) -> list[str]:
    rows, circles, nodes = max(map(len, piece.columns)), {}, []
    for role, x, column in zip(ROLES, _COLUMNS, piece.columns, strict=True):
        for row, concept in enumerate(column):
            y = _TITLE + _ROW * (row + 0.5) * rows / len(column) - 6
            name, radius = concept.replace("_", " "), _UNWEIGHED
            if panel.step:
                weight = panel.step.weights.get(concept, 0)
                radius = max(_SMALLEST, _LARGEST * math.sqrt(weight / top))
            circles[concept] = x, y, radius
            fill = GREEN if concept in panel.said else _COLOURS[role]
            nodes += [_circle(x, y, radius, fill, _COLOURS[role], name)]
            nodes += _label(name, role, circles[concept], GREEN if fill == GREEN else _INK)
    # A link past the middle column runs just above one of its circles, or below them all.
    middle = [circles[concept][1] for concept in piece.columns[1]]
    lanes = [y - _LARGEST - 4 for y in middle] + [y + _LARGEST + 21 for y in middle[-1:]]
    arrows = [
        f'<path d="{_curve(circles[link.source], circles[link.target], lanes)}" fill="none" '
        f'stroke="{_LINE}" marker-end="url(#head)">'
        f"<title>{escaped(f'{link.source} {link.relation} {link.target}')}</title></path>"
        for link in piece.links
    ]
    return arrows + nodes


def _label(name: str, role: str, circle: _Circle, colour: str) -> list[str]:
    x, y, radius = circle
    lines = wrapped(name, _LABEL / _LABEL_SIZE, 1 if role == "between" else 2)
    beside = y + 11.5 - 7 * len(lines)
    x, y, anchor = {
        "cause": (x - radius - 5, beside, "end"),
        "between": (x, y + radius + 13, "middle"),
        "emotion": (x + radius + 5, beside, "start"),
    }[role]
    # The outline keeps a label legible where a link passes behind it.
    style = f' text-anchor="{anchor}" stroke="{_PAPER}" stroke-width="4" paint-order="stroke"'
    return [_text(x, y + 14 * n, line, _LABEL_SIZE, colour, style) for n, line in enumerate(lines)]


def _curve(source: _Circle, target: _Circle, lanes: list[float]) -> str:
    (x0, y0, r0), (x1, y1, r1) = source, target
    middle = _COLUMNS[1]
    if x0 == x1:
        side = 1 if x0 <= middle else -1
        bulge = x0 + side * min(70, 46 + abs(y1 - y0) / 12)
        x0, x1 = x0 + side * (r0 + 1), x1 + side * (r1 + 3)
        return f"M{x0:.1f} {y0:.1f}C{bulge:.1f} {y0:.1f} {bulge:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
    side = 1 if x1 > x0 else -1
    stops = [(x1 - side * (r1 + 3), y1)]
    if lanes and middle not in (x0, x1):
        lane = min(lanes, key=lambda y: abs(2 * y - y0 - y1))
        stops = [(middle - side * 25, lane), (middle + side * 25, lane), *stops]
    x0 += side * (r0 + 1)
    path = f"M{x0:.1f} {y0:.1f}"
    for x, y in stops:
        half = (x0 + x) / 2
        path += f"C{half:.1f} {y0:.1f} {half:.1f} {y:.1f} {x:.1f} {y:.1f}"
        x0, y0 = x, y
    return path


def _legend(page: _Page, weighed: bool) -> None:
    page.y += 26
    names = {RED: "cause", GREY: "between", BLUE: "emotion", GREEN: "said in the reply"}
    for number, (colour, name) in enumerate(names.items()):
        x = _MARGIN + 8 + 105 * number
        page.parts += [_circle(x, page.y - 4, 6, colour, colour), _text(x + 13, page.y, name, 13)]
    if weighed:
        page.y += 22
        note = "A circle's area is the concept's weight at that step. The gate is the concepts' "
        page.parts.append(_text(_MARGIN, page.y, note + "share of the next token.", 13, _FAINT))


def _circle(x: float, y: float, radius: float, fill: str, rim: str, name: str = "") -> str:
    return (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.2f}" fill="{fill}" stroke="{rim}" '
        f'stroke-width="1.5"><title>{escaped(name)}</title></circle>'
    )


def _text(x: float, y: float, text: str, size: int, colour: str = _INK, style: str = "") -> str:
    position = f'x="{x:.1f}" y="{y:.1f}"'
    return f'<text {position} font-size="{size}" fill="{colour}"{style}>{escaped(text)}</text>'
