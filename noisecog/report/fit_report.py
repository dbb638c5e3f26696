"""The report of a fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.circle import wrap
from noisecog.core.model import Model
from noisecog.report import (
    behaviour_figures,
    belief_view,
    choice_figures,
    fit_figures,
    group_figures,
    share_figures,
)
from noisecog.report.drawing import MOST_MARKS, printable, styled
from noisecog.report.page import Files, Page, number
from noisecog.statistics.recovery import rank, spearman
from noisecog.workflows.by_simulation import UNLIKE
from noisecog.workflows.results import FitResult
from noisecog.workflows.simulation import column_names

_SUMMARIES = (
    "group",
    "spread",
    "checks",
    "response_times",
    "differences",
    "reliability",
    "calibration",
    "shares",
    "separation",
)
_WORST_SHOWN = 4
_LONGEST_SERIES = 600
_MISFIT = 3.0  # Standard errors between people and their replicas.
_LEAST_GAP = 0.03  # In a frequency. With enough trials, any model misses by a little.
_HEAVY_TAILS = 4.0  # Mean kurtosis.


def write(result: FitResult, model: Model) -> Files:
    """The page: plain words, then the group, the estimates, checks of the model, and methods."""
    result = _one_name_each(result)
    participants, free = _worst_first(result.participants), _free_columns(result, model)
    fitted = participants.dropna(subset="misfit")
    content: dict[str, Any] = {
        "recovered": [],
        "kurtosis": None,
        "beliefs": None,
        "worst_bin": None,
    }
    page = Page()
    if len(fitted):
        with styled():
            content = _describe_fitted(page, result, model, fitted, list(free))
    return page.render(
        "fit.html",
        run=result.run,
        model=model,
        count=len(participants),
        tables={
            name: x.to_dict("records") for name, x in result.tables().items() if name in _SUMMARIES
        },
        phenotypes=_phenotypes(result, list(free)),
        has_usual_effects=_has_usual_effects(result.phenotypes),
        misfit=_MISFIT,
        oddities=_oddities(participants),
        n_trials=participants["n_trials"].sum(),
        statuses=participants["status"].value_counts().to_dict(),
        has_intervals=result.run["estimator"] == "posterior",
        parameters=[_summarize(fitted, name, doc) for name, doc in free.items()],
        derived=[_summarize(fitted, *item) for item in _derived_columns(fitted, model).items()],
        caveats=dict.fromkeys(
            p.caveat for p in model.parameters if p.caveat and p.name in result.run["priors"]
        ),
        participants=participants[:MOST_MARKS].to_dict("records"),
        is_learner=model.predict is not None,
        heavy_tails=_HEAVY_TAILS,
        **content,
    )


def _one_name_each(result: FitResult) -> FitResult:
    """With `by`, a person has several fits. The page treats each as a participant."""
    if not (by := result.run.get("by")):
        return result
    named = {
        name: x.assign(participant=x["participant"].astype("str") + ", " + x[by].astype("str"))
        for name, x in result.tables().items()
        if name in ("participants", "trials", "phenotypes", "learning_rates")
    }
    return replace(result, **named)


def _phenotypes(result: FitResult, names: list[str]) -> list[dict[str, Any]]:
    """Each group's size and mean estimates."""
    if result.phenotypes is None:
        return []
    people = result.participants.merge(result.phenotypes[["participant", "phenotype"]])
    groups = people.groupby("phenotype")
    return groups[names].mean().assign(count=groups.size()).reset_index().to_dict("records")


def _has_usual_effects(phenotypes: pd.DataFrame | None) -> bool:
    if phenotypes is None:
        return False
    gaps = phenotypes["volatility_effect"] - phenotypes["stochasticity_effect"]
    return bool(gaps.mean() > 2 * gaps.sem())


def _oddities(participants: pd.DataFrame) -> dict[str, int]:
    """In which summaries people are unlike a simulator, and how many."""
    unlike = participants[participants["status"] == UNLIKE]
    return unlike["least_typical_in"].value_counts()[:3].to_dict() if len(unlike) else {}


def _worst_first(participants: pd.DataFrame) -> pd.DataFrame:
    """`misfit` is the root mean squared error, the log loss per trial, or the oddness."""
    if "typicality" in participants:
        misfit = (1 - participants["typicality"]).where(
            ~participants["status"].str.startswith("no ")
        )
    elif "squared_error" in participants:
        misfit = np.sqrt(participants["squared_error"] / participants["n_trials"])
    else:
        misfit = -participants["log_likelihood"] / participants["n_trials"]
    ranked = participants.assign(misfit=misfit, is_ok=participants["status"] == "ok")
    return ranked.sort_values(["is_ok", "misfit"], ascending=[True, False], na_position="first")


def _free_columns(result: FitResult, model: Model) -> dict[str, str]:
    """The columns that hold estimates, with their meanings."""
    landmarks = model.summaries.landmarks if model.summaries else ()
    return {
        column: parameter.doc
        for parameter in model.parameters
        if parameter.name in result.run["priors"]
        for column in column_names(parameter.name, result.participants)
    } | {x.name: x.doc for x in landmarks if x.name in result.run["estimated"]}


def _derived_columns(fitted: pd.DataFrame, model: Model) -> dict[str, str]:
    """Those that anyone has. A learner's are shown in sections of their own."""
    return {
        name: column.doc
        for column in (() if model.predict else model.derived)
        for name in column_names(column.name, fitted)
        if fitted[name].notna().any()
    }


def _summarize(fitted: pd.DataFrame, name: str, doc: str) -> dict[str, Any]:
    low, median, high = fitted[name].quantile([0.25, 0.5, 0.75])
    summary = {"name": name, "doc": doc, "median": median, "low": low, "high": high}
    if f"{name}_low" in fitted:
        summary["width"] = (fitted[f"{name}_high"] - fitted[f"{name}_low"]).median()
    if f"{name}_randomness" in fitted:
        summary["randomness"] = fitted[f"{name}_randomness"].median()
    return summary


def _describe_fitted(
    page: Page, result: FitResult, model: Model, fitted: pd.DataFrame, names: list[str]
) -> dict[str, Any]:
    trials, truth = result.trials, _known_truth(result.trials, fitted, names)
    figures, kurtosis, beliefs, worst_bin = {}, None, None, None
    if model.shares and result.shares is not None and len(result.shares):
        figures["shares"] = share_figures.shares(fitted, result.shares, model.shares)
    response, codings = model.responses[0].name, result.run.get("codings", {})
    if response in codings and "prediction" in result.run["signals"]:
        chosen, code = choice_figures.observed(trials, response, codings), codings[response][1]
        predicted = trials["prediction"]
        figures["choices"] = choice_figures.calibration(
            chosen, predicted, trials["participant"], code
        )
        worst_bin = _worst_bin(choice_figures.frequencies(chosen, predicted))
    if model.curves and model.log_likelihood:
        figures["curves"] = choice_figures.curves(trials, model.curves, response, codings)
    if result.group is not None:
        figures["group"] = group_figures.effects(result.group)
    if result.checks is not None and len(result.checks):
        figures["checks"] = behaviour_figures.checks(result.checks)
    if result.phenotypes is not None:
        figures["phenotypes"] = behaviour_figures.phenotypes(result.phenotypes)
    if names:
        figures["estimates"] = fit_figures.estimates(fitted, names)
    if not truth.empty:
        figures["recovery"] = fit_figures.recovery(fitted, truth)
    if model.predict is not None:
        period, kurtosis = result.settings.get("period"), fitted["residual_kurtosis"].mean()
        figures["series"] = fit_figures.series(_examples(fitted, trials), period is not None)
        figures["residuals"] = fit_figures.residuals(
            trials, wrap(trials["response"] - trials["prediction"], period)
        )
    if model.panels and model.log_likelihood:
        figures["signals"] = fit_figures.signals(trials, model.panels)
    if model.grid:
        views = belief_view.compute(result, model, fitted)
        figures["beliefs"], beliefs = belief_view.draw(views[0], model), belief_view.as_data(views)
    for name, figure in figures.items():
        page.add(name, figure)
    return {
        "recovered": [_recovery(fitted, truth[name]) for name in truth],
        "kurtosis": kurtosis,
        "beliefs": beliefs,
        "worst_bin": worst_bin,
    }


def _worst_bin(frequencies: pd.DataFrame) -> dict[str, Any] | None:
    """Where choices stray most clearly from the predictions, and whether that is a misfit."""
    is_missed = (frequencies["z"].abs() > _MISFIT) & (frequencies["gap"].abs() > _LEAST_GAP)
    ranked = frequencies.assign(is_missed=is_missed, z=frequencies["z"].abs())
    return next(reversed(ranked.sort_values(["is_missed", "z"]).to_dict("records")), None)


def _examples(fitted: pd.DataFrame, trials: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The worst few participants, the middle one and the best."""
    ranked = fitted.sort_values("misfit", ascending=False)
    ranks = {*range(min(_WORST_SHOWN, len(ranked))), len(ranked) // 2, len(ranked) - 1}
    examples = []
    for row in sorted(ranks):
        name, misfit = ranked["participant"].iloc[row], ranked["misfit"].iloc[row]
        place = f"rank {len(ranked) - row} of {len(ranked)}"
        title = f"Participant {printable(name)[:24]}: error {number(misfit)}, {place}"
        own = trials[trials["participant"] == name].sort_values(["block", "trial"])
        examples.append((title, own[:_LONGEST_SERIES]))
    return examples


def _known_truth(trials: pd.DataFrame, fitted: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """True parameters, which simulated data carry as columns. Aligned with `fitted`."""
    carried = [name for name in names if name in trials and trials[name].dtype.kind in "if"]
    people = trials.groupby("participant")
    # Another model's signal may have the same name, but that changes from trial to trial.
    carried = [name for name in carried if (people[name].nunique() <= 1).all()]
    truth = people[carried].first().loc[fitted["participant"]]
    return truth.set_axis(fitted.index).dropna(axis=1)


def _recovery(fitted: pd.DataFrame, truth: pd.Series) -> dict[str, Any]:
    name = str(truth.name)
    correlation = spearman(rank(truth.to_numpy()), rank(fitted[name].to_numpy()))
    row = {"name": name, "spearman": correlation.value}
    if f"{name}_low" in fitted:
        row["coverage"] = truth.between(fitted[f"{name}_low"], fitted[f"{name}_high"]).mean()
    return row
