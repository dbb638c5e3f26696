"""What the models are, straight from their declarations."""

import pandas as pd

from noisecog.core.declarations import FromData, Setting
from noisecog.core.model import Model
from noisecog.models import MODELS, get_model


def list_models(model: str | Model | None = None) -> pd.DataFrame:
    """A table of all models or, given one, of everything that it declares."""
    if model is None:
        rows = [(known.name, known.summary, known.citation) for known in MODELS.values()]
        return pd.DataFrame(rows, columns=["model", "summary", "citation"])
    found = get_model(model)
    columns = {
        "column": (*found.inputs, *found.responses),
        "signal": found.signals,
        "derived": found.derived,
    }
    declared = [
        *(
            ("parameter", p.name, p.prior_text, f"{p.doc}. {p.caveat}".strip())
            for p in found.parameters
        ),
        *(("setting", s.name, _default(s), f"{s.doc}.") for s in found.settings),
        *(("task setting", s.name, _default(s), f"{s.doc}.") for s in found.task.settings),
        *(("preset", p.name, "", f"{p.doc}.") for p in found.presets),
        *((kind, c.name, "", f"{c.doc}.") for kind, group in columns.items() for c in group),
    ]
    return pd.DataFrame(declared, columns=["kind", "name", "default", "meaning"])


def _default(setting: Setting) -> str:
    if isinstance(setting.default, FromData):
        return setting.default.text
    return "none" if setting.default is None else str(setting.default).strip("()")
