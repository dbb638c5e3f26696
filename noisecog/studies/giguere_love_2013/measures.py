"""Signs of limited retrieval in choices and times: the recency score, and EZ-diffusion."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.data.reading import Reading
from noisecog.engine.keys import key_for
from noisecog.models.memory.designs import BOUNDARY, line_items
from noisecog.models.memory.exemplars import running_p_a
from noisecog.report.drawing import BLUE, GREY, INK, ORANGE, panels
from noisecog.statistics import ez_diffusion as ez
from noisecog.statistics import recency
from noisecog.studies.study import DataFile, Finding, Mean, Part, listed
from noisecog.workflows import measures

_ORDERS, _SPAN = 20_000, (15, 46)
_WALK = {"sensitivity": 0.2, "decay": 0.9, "threshold": 1.0}
_MIDPOINT = 16


def _simulated_recency(seed: int, _: object) -> tuple[list[Finding], Figure]:
    items = jnp.stack(line_items("actual"))

    def learners(key: jax.Array) -> jax.Array:
        order_key, choice_key = jax.random.split(key)
        lengths, labels = jax.random.permutation(order_key, items, axis=1)
        sampled = ~jax.random.bernoulli(choice_key, running_p_a(lengths, labels, *_WALK.values()))
        return recency.tally(lengths, labels, jnp.stack([lengths > BOUNDARY, sampled]), _SPAN)

    keys = jax.random.split(key_for(seed, "orders"), _ORDERS)
    fixed, walk = np.asarray(jax.lax.map(learners, keys, batch_size=50)).swapaxes(0, 1)
    # The mistake: cells that are equally far apart, taken as one.
    diagonals = [
        np.trace(fixed.sum(0), x) + np.trace(fixed.sum(0), -x) for x in range(recency.REGIONS)
    ]
    pooled = recency.score(np.stack(diagonals)[:, None, None]).score
    none, found = recency.score(fixed), recency.score(walk)
    overall, curve = Mean.of(found.score), [Mean.of(x) for x in found.curve.T]
    shown = [curve[apart].value for apart in (0, 2, 4)]

    figure, (panel,) = panels(1, 1, 2.8)
    means, errors = np.transpose(curve)
    panel.errorbar(range(len(curve)), means, errors, color=BLUE, label="Exemplar walk")
    panel.plot([Mean.of(x).value for x in none.curve.T], color=INK, label="Fixed boundary")
    panel.plot(pooled, ":", color=ORANGE, label="Fixed boundary, with counts pooled")
    panel.set(title="Recency score", xlabel="Regions between this stimulus and the last")
    panel.legend()
    return [
        Finding(
            "A fixed boundary shows no recency",
            "Exactly 0. Our weighting of cells avoids the false score of pooled counts",
            f"{np.nanmean(none.score):.3f} over {_ORDERS:,} orders; pooled, {pooled[0]:.2f} at "
            "distance 0",
            np.nanmax(np.abs(none.score)) == 0 and abs(pooled[0] - 0.23) < 0.025,
        ),
        Finding(
            "A walk among decaying exemplars shows recency that falls with distance",
            "People: 0.175 (SE 0.02), falling with distance. The walk's settings are ours "
            "(c = 0.2, γ = 1, d = 0.9), so only the direction is a replication",
            f"{overall}; at distances 0, 2 and 4: {listed(shown, '.2f')}",
            abs(overall.value - 0.12) < 0.02
            and np.allclose(shown, [0.24, 0.09, 0.04], atol=0.035)
            and (np.diff(shown) < 0).all(),
        ),
    ], figure


def _formulas(seed: int, _: object) -> tuple[list[Finding], None]:
    found, moments = ez.inverse(0.802, 0.723, 0.112), ez.forward(0.1, 0.14, 0.3)
    perfect, chance = (ez.inverse(accuracy, 0.723, 0.112, 100) for accuracy in (1.0, 0.5))
    return [
        Finding(
            "Drift, boundary and non-decision time for accuracy .802, mean .723, variance .112",
            "Wagenmakers et al. (2007): 0.09993853, 0.1399702, 0.30003",
            listed(found, ".8f"),
            np.allclose(found, [0.09993853, 0.1399702, 0.30003], rtol=0, atol=[5e-9, 5e-8, 5e-6]),
        ),
        Finding(
            "Accuracy, mean and variance for drift .1, boundary .14, non-decision time .3",
            "Wagenmakers et al. (2007): 0.802, 0.723, 0.112",
            listed(moments, ".5f"),
            np.allclose(moments, [0.802, 0.723, 0.112], rtol=0, atol=5e-4),
        ),
        Finding(
            "The same times with no errors in 100 trials, and at chance",
            "Our rules for the edges: half an error is assumed, and chance is a limit",
            f"{listed(perfect, '.4f')}; {listed(chance, '.4f')}",
            np.allclose(
                [perfect, chance], [[0.2169, 0.244, 0.1663], [0, 0.12804, 0.3131]], atol=1e-4
            ),
        ),
    ], None


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    scores = measures.recency(
        table, [], Reading({"stimulus": "strength"}), span=(8, 23), regions=8, trial_step=1
    )
    kept = table[(table["outlier"] == 0) & (table["strength"] != _MIDPOINT)]
    kept = kept.assign(correct=(kept["strength"] > _MIDPOINT) == (kept["response"] == 1))
    fits = measures.ez_diffusion(
        kept, ["instruction"], Reading(), rt_unit="s", rt_range=None, scale=ez.SCALE
    )
    boundaries = fits.pivot(index="participant", columns="instruction", values="boundary")
    speed, accuracy = boundaries["speed"], boundaries["accuracy"]

    figure, (curves, bounds) = panels(2, 2, 2.8)
    curves.axhline(0, color=GREY, linestyle=":")
    curves.plot(scores.filter(like="distance_").to_numpy().T, color=BLUE)
    curves.set(title="Each person's recency score", xlabel="Regions from the last stimulus")
    bounds.plot([speed, accuracy], "o-", color=BLUE)
    bounds.set(title="Boundary separation", xlabel="Instruction", xlim=(-0.3, 1.3), ylim=(0, None))
    bounds.set_xticks([0, 1], ["Speed", "Accuracy"])
    return [
        Finding(
            "Practised people follow the last feedback too, though less",
            "Our analysis of another task (strengths 8 to 23, in regions of 2), and no replication",
            f"{listed(scores['recency'], '.3f')} (SEs {listed(scores['recency_se'], '.3f')})",
            np.allclose(scores["recency"], [0.040, 0.064, 0.046], rtol=0, atol=6e-4),
        ),
        Finding(
            "Asking for speed narrows the boundaries",
            "Lower under speed instructions. The EZ analysis of these data is ours",
            f"speed {listed(speed, '.3f')}; accuracy {listed(accuracy, '.3f')}",
            np.allclose(
                [speed, accuracy], [[0.06, 0.067, 0.073], [0.156, 0.176, 0.153]], atol=6e-4
            ),
        ),
    ], figure


DATA = DataFile(
    "categorization-rt/ratcliff_rouder_1998.csv",
    (
        "participant",
        "session",
        "block",
        "trial",
        "strength",
        "feedback",
        "response",
        "rt",
        "outlier",
    ),
    "Ratcliff & Rouder (1998), from the R package rtdists",
)
PARTS = (
    Part("Recency in random orders of the actual training list", _simulated_recency),
    Part("EZ-diffusion's formulas", _formulas),
    Part("People who class pixel arrays as dark or light", _people, DATA),
)
