"""Figures as inline SVG. Shape and dash tell things apart, so none needs colour."""

from html import escape

from markupsafe import Markup

from grader.model.result import Figure
from grader.report.text import clip

Series = dict[str, list[float | None]]
_WIDTH, _HEIGHT, _LEFT = 340, 130, 52
_MOST_ROWS, _MOST_COLUMNS, _MOST_LINES, _MOST_POINTS = 24, 32, 4, 60


def draw(figure: Figure) -> Markup:
    series = {label: values for label, values in figure["series"].items() if values}
    kind, title = figure["type"], escape(clip(figure["title"], 200))
    if not series or (kind == "map" and len(set().union(*series.values())) == 1):
        return Markup()  # a map that is the same all over says no more than the words
    drawers = {"map": _map, "series": _series, "bars": _bars, "curves": _curves}
    height, shapes, legend = drawers[kind](series)
    return Markup(
        f'<figure><figcaption>{title}</figcaption><svg role="img" aria-label="{title}" '
        f'viewBox="0 0 {_WIDTH} {height}">{shapes}</svg><p class=legend>{legend}</p></figure>'
    )


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(clip(text, 48))}</text>'


def _path(style: str, steps: str) -> str:
    return f'<path class="{style}" d="{steps}"/>'


def _key(style: str, steps: str, label: str) -> str:
    sample = f'<svg viewBox="0 0 24 12" aria-hidden="true">{_path(style, steps)}</svg>'
    return f"<span>{sample}{escape(clip(label, 48))}</span>"


def _map(series: Series) -> tuple[int, str, str]:
    rows = [row[:_MOST_COLUMNS] for row in list(series.values())[:_MOST_ROWS]]
    size = min(18, _WIDTH // max(map(len, rows)), 240 // len(rows))
    side = size - 3
    square, cross = f"h{side}v{side}h-{side}z", f"l{side} {side}m0-{side}l-{side} {side}"
    styles = {0: ("right", square), 1: ("wrong", square), None: ("void", cross)}
    shapes = legend = ""
    for value, label in ((0, "right"), (1, "wrong"), (None, "not finite")):
        style, shape = styles[value]
        cells = [
            f"M{x * size + 1} {y * size + 1}{shape}"
            for y, row in enumerate(rows)
            for x, cell in enumerate(row)
            if cell == value
        ]
        if cells:
            shapes += _path(style, "".join(cells))
            legend += _key(
                style, "M7 1l10 10m0-10L7 11" if value is None else "M7 1h10v10H7z", label
            )
    if rows != list(series.values()):
        legend += "<span>top left corner only</span>"
    return size * len(rows), shapes, legend


def _plot(series: Series, unit: str) -> tuple[str, dict[str, list[str]]]:
    """The axes, and each label's finite values as "x y"."""
    series = dict(list(series.items())[:_MOST_LINES])
    length = max(map(len, series.values()))
    finite = [value for values in series.values() for value in values if value is not None]
    low, high = min(finite, default=0), max(finite, default=0)
    span = high / 2 - low / 2 or 1  # halved, since the whole may overflow
    top, bottom, right = 8, _HEIGHT - 24, _WIDTH - 8
    across = (right - _LEFT - 10) / max(length - 1, 1)
    places = {
        label: [
            f"{_LEFT + 10 + index * across:.0f} "
            f"{bottom - (value / 2 - low / 2) / span * (bottom - top):.1f}"
            for index, value in list(enumerate(values))[:: -(-length // _MOST_POINTS)]
            if value is not None
        ]
        for label, values in series.items()
    }
    axes = (
        _path("axis", f"M{_LEFT} 0V{bottom + 7}H{_WIDTH}")
        + _text(_LEFT - 4, top + 4, f"{high:.3g}" if high > low else "", "end")
        + _text(_LEFT - 4, bottom + 4, f"{low:.3g}", "end")
        + _text(_LEFT + 10, _HEIGHT - 3, "0", "middle")
        + _text((_LEFT + _WIDTH) / 2, _HEIGHT - 3, unit, "middle")
        + _text(right + 4, _HEIGHT - 3, str(length - 1), "end")
    )
    return axes, places


def _series(series: Series) -> tuple[int, str, str]:
    shapes, places = _plot(series, "element")
    legend = ""
    for label, spots in places.items():
        ring, cross = "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "m-3-3l6 6m0-6l-6 6"
        style, mark = ("expected", ring) if label == "expected" else ("yours", cross)
        shapes += _path(style, "".join(f"M{spot}{mark}" for spot in spots))
        legend += _key(style, f"M12 6{mark}", label + _gaps(series[label]))
    return _HEIGHT, shapes, legend


def _curves(series: Series) -> tuple[int, str, str]:
    shapes, places = _plot(series, "step")
    legend = ""
    for index, (label, spots) in enumerate(places.items()):
        shapes += _path(f"line line{index}", "M" + " ".join(spots)) if spots else ""
        legend += _key(f"line line{index}", "M0 6h24", label + _gaps(series[label]))
    return _HEIGHT, shapes, legend


def _gaps(values: list[float | None]) -> str:
    return f" ({values.count(None)} not finite)" if None in values else ""


def _bars(series: Series) -> tuple[int, str, str]:
    bars = {label: values[0] for label, values in list(series.items())[:_MOST_ROWS]}
    longest = max(0, *(value or 0 for value in bars.values())) or 1
    limit = bars.pop("limit", None)
    shapes, legend = "", "<span>less is better</span>"
    for row, (label, value) in enumerate(bars.items()):
        width, y = max(value or 0, 0) / longest * (_WIDTH - 2), 36 * row
        shapes += _text(0, y + 12, f"{label}: " + ("unknown" if value is None else f"{value:.3g}"))
        shapes += _path("bar", f"M0 {y + 17}h{width:.0f}v12H0z")
        if limit is not None:
            shapes += _path("limit", f"M{max(limit, 0) / longest * (_WIDTH - 2):.0f} {y + 14}v18")
    if limit is not None:
        legend += _key("limit", "M12 0v12", f"the most that passes: {limit:.3g}")
    return 36 * len(bars), shapes, legend
