"""The group stage of a fit: a hierarchy over everyone's own fits, and its tables."""

import jax
import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.engine.batch import join, put, take
from noisecog.engine.hardware import float_type
from noisecog.engine.keys import keys_for
from noisecog.inference import bank, pooling
from noisecog.inference.fitter import Estimates, Fitter
from noisecog.inference.hierarchy import Chains, Population
from noisecog.inference.summary import INTERVAL, Case, Posterior
from noisecog.inference.target import Normal, Target
from noisecog.workflows.choices import Setup
from noisecog.workflows.draws import RELIABILITY, SD
from noisecog.workflows.estimation import Batch, Estimated, free_columns, tabulate
from noisecog.workflows.phenotyping.covariates import Covariates

TABLES = ("group", "spread", "draws")
_FEWEST_SHRUNKEN_DRAWS = 50


def pool(
    setup: Setup, batches: list[Batch], covariates: Covariates, participants: pd.Index
) -> tuple[list[Batch], dict[str, pd.DataFrame]]:
    """The batches with shrunken estimates, and the group's tables."""
    members = np.concatenate([batch.members for batch in batches])
    alone = join([batch.found.estimates.posterior for batch in batches])
    unfitted = np.concatenate([batch.found.unfitted for batch in batches])
    lacking = covariates.missing()[members]
    rows = np.flatnonzero(~unfitted & (lacking == ""))
    rows = rows[np.argsort(members[rows])]
    if not rows.size:
        raise InputError("No participant has usable data and every covariate.")
    matrix, target = covariates.design(members[rows]), batches[0].fitter.target
    population, to_terms = _population(target, matrix, participants[members[rows]])

    def refit(target: Target, chosen: np.ndarray, prior: Normal) -> Posterior:
        return _refit(batches, target, members[rows[chosen]], prior)

    pooled = pooling.pool(target, population, take(alone, rows), refit, setup.choices.seed)
    tables = _tables(setup, pooled.chains, matrix, to_terms)
    troubles = [x for x in (*tables["group"]["status"], *tables["spread"]["status"]) if x != "ok"]

    quality = pooled.posterior.quality
    status = np.concatenate([batch.found.status for batch in batches])
    status = np.where(unfitted, status, "left out of the group: " + lacking + " is missing")
    status[rows] = np.select(
        [
            ~(quality.effective_draws >= _FEWEST_SHRUNKEN_DRAWS),
            ~quality.halves_agree,
            np.full(len(rows), bool(troubles)),
        ],
        [
            "too few effective draws",
            "independent halves of the draws disagree",
            f"group model: {''.join(troubles[:1])}",
        ],
        "ok",
    )
    shrunken = jax.tree.map(np.copy, alone)
    # The evidence stays that of the person alone, which is what `compare` would give.
    quality = quality._replace(log_evidence=alone.quality.log_evidence[rows])
    put(shrunken, rows, pooled.posterior._replace(quality=quality))
    parts = np.split(np.arange(len(members)), np.cumsum([len(x.members) for x in batches])[:-1])
    return [
        batch._replace(found=_shrink(setup, batch, take(shrunken, part), status[part]))
        for batch, part in zip(batches, parts, strict=True)
    ], tables


def _population(
    target: Target, matrix: pd.DataFrame, participants: pd.Index
) -> tuple[Population, np.ndarray]:
    """With the matrix that turns its effects into the formula's."""
    basis, triangle = np.linalg.qr(matrix.to_numpy())
    person, people = pd.factorize(participants)
    design, root = basis.astype(float_type()), len(matrix) ** 0.5
    population = Population(root * design, np.asarray(target.centre), np.asarray(target.scale))
    if len(people) < len(person):
        population = population._replace(person=person, people=np.zeros(len(people)))
    return population, root * np.linalg.inv(triangle)


def _refit(batches: list[Batch], target: Target, members: np.ndarray, prior: Normal) -> Posterior:
    """`members` are in order."""
    parts, places = [], []
    for batch in batches:
        chosen = np.flatnonzero(np.isin(batch.members, members))
        if chosen.size:
            places.append(np.searchsorted(members, batch.members[chosen]))
            group = batch.fitter.group
            group = group._replace(shared=None) if chosen.size < bank.FEWEST_MEMBERS else group
            keys = keys_for(int(target.problem.key[0]), "renewal", batch.names[chosen])
            cases = Case(take(batch.trials, chosen), keys, {}, take(prior, places[-1]))
            parts.append(Fitter(target, "posterior", group, with_mode=False)(cases).posterior)
    return take(join(parts), np.argsort(np.concatenate(places)))


def _shrink(setup: Setup, batch: Batch, posterior: Posterior, status: np.ndarray) -> Estimated:
    own = batch.found
    found = tabulate(setup, Estimates(posterior, None), batch.trials)
    alone = {f"{name}_alone": own.columns[name] for name in free_columns(setup)}
    return found._replace(columns=own.columns | found.columns | alone, status=status)


def _tables(
    setup: Setup, chains: Chains, matrix: pd.DataFrame, to_terms: np.ndarray
) -> dict[str, pd.DataFrame]:
    """On the unconstrained scale of the data's units."""
    shift, stretch = setup.problem.unconstrained_units()
    sites = {name: np.asarray(x, float) for name, x in chains.sites.items()}
    # A shift is carried by whichever terms add up to a constant.
    terms, constant = list(matrix), np.linalg.lstsq(matrix, np.ones(len(matrix)))[0]
    effects = np.einsum("jk,cnkd->cnjd", to_terms, sites["effects"]) * stretch
    effects += constant[:, None] * shift
    spread = {SD: sites["sd"] * stretch}
    if "reliability" in sites:
        spread[RELIABILITY] = sites["reliability"]
    values = np.concatenate([effects, np.stack(list(spread.values()), axis=2)], axis=2).swapaxes(
        2, 3
    )

    index = pd.MultiIndex.from_product(
        [free_columns(setup), [*terms, *spread]], names=["parameter", "term"]
    )
    values = values.reshape(*values.shape[:2], -1)
    checks, (low, high) = (
        pooling.check(values, chains.half_gap),
        np.quantile(values, INTERVAL, (0, 1)),
    )
    table = index.to_frame(index=False).assign(
        estimate=values.mean((0, 1)),
        low=low,
        high=high,
        probability_positive=(values > 0).mean((0, 1)),
        **checks._asdict(),
        status=pooling.status(checks, chains.diverging).astype(str),
    )
    is_effect = table["term"].isin(terms)
    chain, draw, quantity = np.indices(values.shape).reshape(3, -1)
    draws = {"chain": chain, "draw": draw, **table.iloc[quantity, :2].reset_index(drop=True)}
    draws |= {"value": values.ravel(), "diverging": chains.diverging[chain, draw]}
    return {
        "group": table[is_effect],
        "spread": table[~is_effect].drop(columns="probability_positive"),
        "draws": pd.DataFrame(draws),
    }
