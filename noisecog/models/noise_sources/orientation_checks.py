"""Making sure that orientations, and the responses to them, are what the settings say."""

import math
from typing import Any

import numpy as np
from scipy import optimize, special

from noisecog.core.errors import InputError
from noisecog.core.model import Troubles
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows
from noisecog.models.noise_sources import cue_parts as parts
from noisecog.models.noise_sources.orientations import HALF_TURN, conditions, phases
from noisecog.statistics.coding import suspects, totals

_KAPPA_GAP = 0.1  # As a share of κ.
_MEAN_GAP, _CODE_GAP = math.radians(4), math.radians(60)  # In phase.
_CHECKED_ROWS = 50_000


def check(settings: Settings, fixed: Params, rows: Rows) -> None:
    """Refuse data that the settings misdescribe, as they would look like noise."""
    has_cues = parts.are_shown(rows["orientation"], settings).any(1)
    for setting, column in (("categories", "n_categories"), ("concentration", "kappa")):
        stated, own = settings[setting] or (), rows[column][has_cues]
        if stated and not np.isclose(own[~np.isnan(own), None], stated).any(1).all():
            raise InputError(f"{setting} is set to {list(stated)}, but {column} has other values.")
        if np.isnan(own).any() and (len(stated) > 1 or not (stated or np.isnan(own).all())):
            raise InputError(f"{column} is needed on every trial, unless {setting} has one value.")
    count, kappa = conditions(rows, settings, np)
    response = rows.get("response", np.full(len(count), np.nan))
    if (response >= count).any():
        raise InputError(
            "A response names a third category on a trial that has two. If a code marks a missing "
            "value, see --missing."
        )
    kept = slice(None, None, 1 + len(count) // _CHECKED_ROWS)
    cues = np.nan_to_num(np.exp(1j * phases({k: x[kept] for k, x in rows.items()}, settings, np)))
    if settings["concentration"] is None and np.isnan(rows["kappa"]).all():
        _check_kappa(cues, kappa[kept])
    if settings["first_mean"] is None:
        _check_means(np.sign(cues.sum(1)), count[kept], settings)


def screen(settings: Settings, fixed: Params, rows: Rows, owners: np.ndarray) -> Troubles:
    """On average, a trial's evidence must point at the category that was chosen."""
    pieces = range(0, len(owners), _CHECKED_ROWS)
    cut = ({name: x[at : at + _CHECKED_ROWS] for name, x in rows.items()} for at in pieces)
    directions = np.concatenate([_direction(piece, settings) for piece in cut])
    chosen = np.float32(2 * math.pi * rows["response"] / conditions(rows, settings, np)[0])
    waves = [wave(directions + x) for x in (-chosen, chosen) for wave in (np.cos, np.sin)]
    return {
        "the responses go against the orientations. The first code must name the category whose "
        f"mean is {settings['first_mean'] or 0:g}, and the next ones those at larger angles. Give "
        "that mean with --set first_mean=…, or list the codes in this order, as in "
        "--column response=response:1,0": suspects(
            _is_miscoded, totals(owners, *waves, ~np.isnan(waves[0]))
        )
    }


def _direction(rows: Rows, settings: Settings) -> np.ndarray:
    """The phase of each trial's evidence."""
    cues = phases(rows, settings, np).astype(np.float32)
    shown = ~np.isnan(cues)
    cues[~shown] = 0.0
    x, y = ((shown * wave(cues)).sum(1) for wave in (np.cos, np.sin))
    return np.where(shown.any(1), np.arctan2(y, x), np.nan)


def _mean_cosine(kappa: Any) -> Any:
    return special.i1e(kappa) / special.i0e(kappa)


def _check_kappa(cues: np.ndarray, kappa: np.ndarray) -> None:
    """Two cues of one trial agree by the square of the mean cosine, whatever its category."""
    count = np.count_nonzero(cues, axis=1)
    pairs = count * (count - 1)
    agreement = np.abs(cues.sum(1)) ** 2 - count
    gaps = agreement - pairs * _mean_cosine(kappa) ** 2
    if not pairs.any() or abs(gaps.sum()) <= parts.SURE * np.sqrt(len(gaps)) * gaps.std():
        return
    cosine = np.sqrt(np.clip(agreement.sum() / pairs.sum(), 1e-8, 0.998))
    likely = optimize.brentq(lambda x: _mean_cosine(x) - cosine, 0, 1000)
    if abs(likely / kappa.mean() - 1) > _KAPPA_GAP:
        raise InputError(
            f"The orientations have a concentration near {likely:.2g}, and not the default "
            f"{kappa.mean():.2g}. Noise is measured against it, so pass the true one with "
            "--set concentration=…, or in a column kappa."
        )


def _check_means(directions: np.ndarray, count: np.ndarray, settings: Settings) -> None:
    """K times the phase of a trial's evidence is near 0, whatever its category."""
    for categories in np.unique(count):
        own = directions[count == categories] ** categories
        if _points_away(own.sum(), len(own), _MEAN_GAP * categories):
            first = _as_orientation(np.angle(own.sum()) / categories, settings)
            raise InputError(
                f"The orientations gather round {first}, and not round 0. Pass the mean of the "
                "first category with --set first_mean=…"
            )


def _is_miscoded(x: Any, y: Any, mirrored_x: Any, mirrored_y: Any, count: Any) -> Any:
    lead = np.hypot(mirrored_x, mirrored_y) - np.hypot(x, y)
    return (lead > parts.SURE * np.sqrt(count / 2)) | _points_away(x + 1j * y, count, _CODE_GAP)


def _points_away(total: Any, count: Any, tolerance: float) -> Any:
    """Whether the sum of so many directions surely lies further than this from the phase 0."""
    beyond = np.clip(np.abs(np.angle(total)) - tolerance, 0, math.pi / 2)
    return np.abs(total) * np.sin(beyond) > parts.SURE * np.sqrt(count / 2)


def _as_orientation(phase: float, settings: Settings) -> str:
    return f"{phase / (2 * math.pi) * HALF_TURN[settings['angles']]:.3g} {settings['angles']}"
