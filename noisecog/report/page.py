"""Filling the HTML templates. Everything that goes in is escaped."""

import base64
import io
import math
from dataclasses import dataclass, field
from typing import Any

import jinja2
from matplotlib.figure import Figure

from noisecog.workflows.folders import FIGURE, REPORT

Files = dict[str, bytes]
_DOTS_PER_INCH = 150


def number(value: Any, figures: int = 3) -> str:
    """A number to a few figures, a dash for none, and anything else as it is."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 10**figures <= abs(value) < 1e9 else f"{value:.{figures}g}"


@dataclass
class Page:
    """A report under way. Its figures go into the page, and beside it for use in a paper."""

    files: Files = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, figure: Figure) -> None:
        """The template finds the image's source in `figures`."""
        svg, png = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, pil_kwargs={"compress_level": 1})
        self.files |= {f"{FIGURE}{name}.svg": svg.getvalue(), f"{FIGURE}{name}.png": png.getvalue()}
        self.figures[name] = (
            "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
        )

    def render(self, template: str, **content: Any) -> Files:
        """The self-contained page, and its figures."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("noisecog.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.filters["number"] = number
        lines = environment.get_template(template).render(content, figures=self.figures).split("\n")
        return self.files | {REPORT: "\n".join(filter(str.strip, lines)).encode()}
