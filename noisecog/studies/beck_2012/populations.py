"""More neurons do not undo a loss: a spiking network, and linear Fisher information."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from noisecog.engine.keys import key_for
from noisecog.models.suboptimal import fisher, network, recordings
from noisecog.report.drawing import BLUE, GREY, INK, ORANGE, panels
from noisecog.studies.study import Finding, Mean, Part

_OUTPUTS, _TRIALS = (16, 64, 256, 1024, 4096), 100_000
# Independent simulations. The first-order formula is too low for few neurons.
_RATIOS = {
    1: (9.8, 3.10, 1.52, 1.14, 1.045),
    3: (10.1, 3.37, 1.77, 1.39, 1.30),
    9: (12.2, 5.07, 3.38, 2.96, 2.85),
}
_LIMIT = 0.002
_INFORMATION = {50: 209.7, 100: 295.5, 1000: 467.6, 10_000: 496.6}
_NEURONS, _REPEATS, _STEP, _DATA_SETS = 50, 100, 0.1, 4000


def _label_plainly(axis: Axis, ticks: Sequence[int]) -> None:
    """A logarithmic axis's own labels need mathematical text, which the report turns off."""
    axis.set_ticks(ticks, [f"{tick:,}" for tick in ticks])
    axis.minorticks_off()


def _network(seed: int, _: object) -> tuple[list[Finding], Figure]:
    networks = network.Network(weights=[(1, ratio) for ratio in _RATIOS])
    bound = float(network.cramer_rao_bound(networks))
    found = network.sweep(networks, _OUTPUTS, _TRIALS, seed=seed) / bound
    floors = np.asarray(network.predicted_variance(networks)) / bound
    sizes = np.geomspace(_OUTPUTS[0], _OUTPUTS[-1], 60)
    curves = np.asarray(network.predicted_variance(networks, sizes[:, None])) / bound

    figure, (panel,) = panels(1, 1, 3.2)
    findings = []
    for row, (ratio, colour) in enumerate(zip(_RATIOS, (BLUE, INK, ORANGE), strict=True)):
        name = "equal weights" if ratio == 1 else f"{ratio} times the weight on the weak cue"
        panel.plot(sizes, curves[:, row], color=colour, label=name.capitalize())
        panel.scatter(_OUTPUTS, found[row], color=colour)
        findings.append(
            Finding(
                f"Variance over the Cramér–Rao bound, with {name}",
                f"Paper: more neurons leave a floor that the weights set. To first order, our "
                f"network gives {floors[row]:.4g} + 128/M",
                ", ".join(
                    f"{x:.3g} at M = {m:,}" for m, x in zip(_OUTPUTS, found[row], strict=True)
                ),
                np.allclose(found[row], _RATIOS[ratio], rtol=0.04)
                and np.isclose(found[row, -1], curves[-1, row], rtol=0.04),
            )
        )
    panel.axhline(1, color=GREY, linestyle=":")
    panel.set(xscale="log", xlabel="Output neurons, M", ylim=(0, None))
    _label_plainly(panel.xaxis, _OUTPUTS)
    panel.set_title("Variance over the bound: simulated, and to first order")
    panel.legend()
    return findings, figure


def _information(neurons: int, noise: float = 1.0, limit: float = _LIMIT) -> float:
    means, slopes = fisher.population(neurons)
    return float(fisher.information(slopes, noise * means, stimulus_variance=limit))


def _estimates(seed: int) -> np.ndarray:
    """The naive and the corrected estimate from each of many simulated experiments."""
    means, slopes = fisher.population(_NEURONS)

    def experiment(key: jax.Array) -> jax.Array:
        noise = jax.random.normal(key, (2, _REPEATS, _NEURONS + 1))
        stimuli = _STEP * jnp.array([-0.5, 0.5])[:, None, None] + _LIMIT**0.5 * noise[..., :1]
        responses = means + slopes * stimuli + jnp.sqrt(means) * noise[..., 1:]
        return jnp.stack(recordings.naive_and_corrected(responses[0], responses[1], _STEP))

    keys = jax.random.split(key_for(seed, "recordings"), _DATA_SETS)
    return np.asarray(jax.lax.map(experiment, keys, batch_size=20), float).T


def _fisher(seed: int, _: object) -> tuple[list[Finding], Figure]:
    found = [_information(neurons) for neurons in _INFORMATION]
    factors = [_information(x) / _information(x, noise=2.0) for x in (50, 10_000)]
    estimates, true = _estimates(seed), _information(_NEURONS)
    naive, corrected = map(Mean.of, estimates)

    figure, (growth, spread) = panels(2, 2, 3.0)
    sizes = list(_INFORMATION)
    growth.plot(
        sizes, [_information(x, limit=0) for x in sizes], "o-", color=GREY, label="Independent"
    )
    growth.plot(sizes, found, "o-", color=BLUE, label="With limiting correlations")
    growth.set(title="Information", xlabel="Neurons", xscale="log", yscale="log")
    _label_plainly(growth.xaxis, sizes)
    _label_plainly(growth.yaxis, (500, 5000, 50_000))
    for values, name, colour in zip(estimates, ("Naive", "Corrected"), (ORANGE, BLUE), strict=True):
        spread.hist(values, 50, histtype="step", color=colour, label=name)
    spread.axvline(true, color=INK, linestyle=":", label="True")
    spread.set(title=f"{_NEURONS} neurons, {_REPEATS} trials a stimulus", xlabel="Estimate")
    growth.legend()
    spread.legend()
    return [
        Finding(
            "Information saturates as neurons are added",
            "Exact limit: 500, the inverse of our stimulus variance",
            ", ".join(f"{x:.1f} at N = {n:,}" for n, x in zip(_INFORMATION, found, strict=True)),
            np.allclose(found, list(_INFORMATION.values()), atol=0.06),
        ),
        Finding(
            "Single neurons' noise hardly matters in a large population",
            "Paper: its effect shrinks as 1/N. The population is ours",
            f"doubling it multiplies 1/I by {factors[0]:.2f} at N = 50, and by {factors[1]:.3f} at "
            "N = 10,000",
            np.allclose(factors, [1.58, 1.007], rtol=0, atol=[5e-3, 5e-4]),
        ),
        Finding(
            "The naive estimate of information is far too high",
            f"Not from the paper. Its exact expectation is 417.2, for a true {true:.1f}",
            f"{naive}, over {_DATA_SETS:,} data sets",
            naive.near(417.2),
        ),
        Finding(
            "The corrected estimate is unbiased",
            f"Not from the paper. The true value is {true:.1f}",
            f"{corrected}, with an SD of {estimates[1].std():.0f} for one data set",
            corrected.near(true),
        ),
    ], figure


PARTS = (
    Part(
        "Cue integration by spikes (the paper's architecture; equations and numbers ours)", _network
    ),
    Part("Linear Fisher information (all settings ours)", _fisher),
)
