"""Filling the HTML templates. Everything that goes in is escaped."""

import math
from typing import Any

import jinja2


def number(value: Any, figures: int = 3) -> str:
    """A number to a few figures, a dash for none, and anything else as it is."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 10**figures <= abs(value) < 1e9 else f"{value:.{figures}g}"


def render(template: str, **content: Any) -> str:
    """One self-contained page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("noisecog.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["number"] = number
    lines = environment.get_template(template).render(content).splitlines()
    return "\n".join(filter(str.strip, lines))
