"""What the models are, straight from their declarations."""

import pandas as pd

from noisecog.core.declarations import FromData, Parameter, Setting
from noisecog.models import MODELS, AnyModel, get_model


def list_models(model: AnyModel | None = None) -> pd.DataFrame:
    """A table of all models or, given one, of everything that it declares."""
    if model is None:
        rows = [(known.name, known.summary, known.citation) for known in map(get_model, MODELS)]
        return pd.DataFrame(rows, columns=["model", "summary", "citation"])
    found = get_model(model)
    columns = {
        "column": (*found.inputs, *found.responses),
        "signal": found.signals,
        "derived": found.derived,
    }
    only_task = [s for s in found.task.settings if s not in found.settings]
    declared = [
        *(("parameter", p.name, _default(p), _meaning(p)) for p in found.parameters),
        *(("setting", s.name, _default(s), f"{s.doc}.") for s in found.settings),
        *(("task setting", s.name, _default(s), f"{s.doc}.") for s in only_task),
        *(("preset", p.name, "", f"{p.doc}.") for p in found.presets),
        *((kind, c.name, "", f"{c.doc}.") for kind, group in columns.items() for c in group),
    ]
    return pd.DataFrame(declared, columns=["kind", "name", "default", "meaning"])


def _meaning(parameter: Parameter) -> str:
    prior = f" In a fit: {parameter.prior_text}." * (
        parameter.default is not None and not parameter.is_held
    )
    return f"{parameter.doc}.{prior} {parameter.caveat}".strip()


def _default(declared: Setting | Parameter) -> str:
    value = declared.default
    if value is None:
        return declared.prior_text if isinstance(declared, Parameter) else "none"
    if isinstance(value, FromData):
        return value.text
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
