"""HTML in which text stays text: whatever is not `Html` is escaped on its way in."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape

_METRES = ("m", "metre", "meter")


class Html(str):
    """Markup of our own."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Children may be lists. In an attribute's name, `_` stands for `-` and a last one is cut."""
    pairs = ((key.rstrip("_").replace("_", "-"), value) for key, value in attributes.items())
    start = name + "".join(f' {key}="{escape(str(value))}"' for key, value in pairs)
    if name in ("img", "meta"):
        return Html(f"<{start}>")
    return Html(f"<{start}>{joined(children)}</{name}>")


def joined(children: Iterable[object]) -> Html:
    parts = (joined(child) if isinstance(child, list) else child for child in children)
    return Html("".join(p if isinstance(p, Html) else escape(str(p)) for p in parts))


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """Nothing if there are no rows. A table with heads is one of figures."""
    body = [tag("tr", [tag("td", cell) for cell in row]) for row in rows]
    head = tag("tr", [tag("th", cell) for cell in heads]) if heads else ""
    return tag("table", head, body, class_="figures" if heads else "facts") if body else Html()


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"


def length(value: float, unit: str | None, digits: int = 2) -> str:
    """Rounded, and with its unit if that is known. Small lengths in metres become cm or mm."""
    if unit in _METRES:
        factor, unit = (1, "m") if value >= 1 else (100, "cm") if value >= 0.01 else (1000, "mm")
        value *= factor
    return f"{float(f'{value:.{digits}g}'):g} {unit or ''}".strip()
