"""The verb that shows how data were understood."""

from collections.abc import Mapping
from typing import Any

from noisecog.api.placing import placed
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.models import AnyModel, get_model
from noisecog.workflows.choices import choose
from noisecog.workflows.inspection import DataCheck, inspect


@placed
def check(
    model: AnyModel,
    data: Data,
    *,
    by: str | None = None,
    preset: str | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    timing: str | None = None,
    log: bool = False,
    **values: Any,
) -> DataCheck:
    """Read and check data as `fit` would, whose arguments these are, but fit nothing."""
    choices = choose(get_model(model), values, preset=preset)
    return inspect(choices, data, Reading.of(columns, missing, timing, log), by)
