"""Elements that escape what is put in them, and the look that all the views share."""

from collections.abc import Iterable, Sequence
from html import escape

# Text takes the page's colour and every fill is translucent, so one style suits any theme.
_STYLE = """
.pyvcl { font: 13px/1.5 system-ui, sans-serif; width: fit-content; max-width: 100%;
  box-sizing: border-box; padding: 10px 14px; border: 1px solid #8885; border-radius: 8px; }
.pyvcl > * + * { margin-top: 8px; }
.pyvcl .heading > * { margin-right: 12px; }
.pyvcl .faint { opacity: .7; }
.pyvcl .scrolls { overflow-x: auto; }
div.pyvcl table { border: 0; border-collapse: collapse; margin: 0; table-layout: auto;
  font: inherit; font-variant-numeric: tabular-nums; color: inherit; }
div.pyvcl table tbody tr:nth-child(n) { background: none; }
div.pyvcl table :is(td, th) { border: 0; padding: 2px 9px; text-align: right; vertical-align: top;
  white-space: nowrap; }
div.pyvcl table th { font-weight: normal; opacity: .7; }
div.pyvcl table thead { border-bottom: 1px solid #8885; }
div.pyvcl table .words { text-align: left; white-space: normal; }
.pyvcl summary { cursor: pointer; }
div.pyvcl pre { max-height: 24em; overflow: auto; margin: 4px 0; padding: 8px; font-size: 12px;
  white-space: pre; color: inherit; background: #8882; border-radius: 4px; }
div.pyvcl svg { display: block; max-width: none; font-size: 12px; }
.pyvcl svg text { fill: currentColor; dominant-baseline: central; }
.pyvcl .swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px;
  border-radius: 2px; }
"""

# These show on white and on black, and differ with the common kinds of colour vision.
_COLOURS = ("#3b8fd9", "#e69f00", "#12a579", "#cc79a7", "#d9622b", "#8d7be0", "#56c1d6", "#9aa832")


class Markup(str):
    """Text that is already HTML. Any other is escaped on its way into an element."""


def colour_of(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """`class_` gives the attribute "class", and `stroke_width` "stroke-width". None is left out."""
    opening = name + "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    inside = "".join(
        child if isinstance(child, Markup) else escape(str(child)) for child in children
    )
    return Markup(f"<{opening}>{inside}</{name}>")


def _attribute(value: object) -> str:
    return f"{value:.5g}" if type(value) is float else escape(str(value))


def faint(text: object) -> Markup:
    return tag("span", text, class_="faint")


def with_swatch(colour: str, text: object) -> Markup:
    swatch = tag("span", class_="swatch", style=f"background: {colour}")
    return tag("span", swatch, text, style="white-space: nowrap")


def scrolling(content: Markup) -> Markup:
    return tag("div", content, class_="scrolls")


def picture(label: str, width: float, height: float, parts: Iterable[Markup]) -> Markup:
    return scrolling(tag("svg", *parts, width=width, height=height, role="img", aria_label=label))


def grid(headings: Iterable[Markup], rows: Iterable[Iterable[Markup]]) -> Markup:
    """A table of cells that are already elements."""
    body = tag("tbody", *(tag("tr", *row) for row in rows))
    return scrolling(tag("table", tag("thead", tag("tr", *headings)), body))


def table(rows: Sequence[Sequence[object]], numbers: range) -> Markup:
    """The first row holds the headings. Columns in `numbers` are aligned to the right."""

    def cells(name: str, row: Sequence[object]) -> list[Markup]:
        return [
            tag(name, cell, class_=None if column in numbers else "words")
            for column, cell in enumerate(row)
        ]

    return grid(cells("th", rows[0]), (cells("td", row) for row in rows[1:]))


def card(title: str, facts: Iterable[str], *parts: Markup) -> str:
    heading = tag("div", tag("b", title), *map(faint, facts), class_="heading")
    return tag("style", Markup(_STYLE)) + tag("div", heading, *parts, class_="pyvcl")


def shape_text(shape: Sequence[int]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
