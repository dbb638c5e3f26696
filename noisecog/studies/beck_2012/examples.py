"""Three small computations whose mismatch causes their errors: polls, a filter and digits."""

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

from noisecog.engine.keys import key_for
from noisecog.models.suboptimal import cues, digits, filters, tangents
from noisecog.report.drawing import BLUE, GREY, ORANGE, panels
from noisecog.studies.study import ERRORS, Finding, Part

_APPROVAL, _SIZES, _WEEKS = 0.6, (900, 100), 10**6
_NOISE_SD, _IMAGES, _AT_ONCE = 0.01, 2000, 50
_LOST = {
    25: 99.97,
    30: 97.1,
    35: 76.9,
    40: 39.3,
    45: 9.4,
    50: 0,
    55: 6.4,
    60: 19.9,
    75: 58.7,
    100: 86.1,
}
_ANGLES = np.arange(-90, 91)
_EXEMPLARS = {
    "one exemplar each, at 0°": ((0,), [109, 103]),
    "exemplars at 0° and ±60°": ((-60, 0, 60), [23, 13]),
    "exemplars every 30°": (tuple(range(-90, 91, 30)), [0, 0]),
}


def _polls(seed: int, _: object) -> tuple[list[Finding], Figure]:
    variances = cues.poll_variances(_APPROVAL, _SIZES)
    weights = np.stack([cues.optimal_weights(variances), [0.5, 0.5]])
    polls = cues.simulate_polls(jnp.asarray(key_for(seed, "polls")), _APPROVAL, _SIZES, _WEEKS)
    points = 100 * np.asarray(cues.combine(polls[:, None], weights), float)
    sds, exact = points.std(0), 100 * np.sqrt(cues.variance(weights, variances))
    ratio, share = (sds[1] / sds[0]) ** 2, cues.suboptimal_share(weights[1], variances)

    figure, (weeks, curve) = panels(2, 2, 2.8)
    weeks.plot(points[:50, 1], color=ORANGE, label="Plain average")
    weeks.plot(points[:50, 0], color=BLUE, label="Weighted by size")
    weeks.set(title="Approval, % (truly 60)", xlabel="Week", ylim=(49, 69))
    weeks.legend(ncols=2)
    first = np.linspace(0.3, 1, 71)
    curve.plot(first, 100 * np.sqrt(cues.variance(np.c_[first, 1 - first], variances)), color=GREY)
    curve.scatter(weights[:, 0], sds, color=[BLUE, ORANGE], zorder=3)
    curve.set(title="SD in points: exact, and simulated", xlabel="Weight of the larger poll")
    return [
        Finding(
            "A plain average of two polls varies more than one weighted by size",
            "Exact SDs in points: 1.549 with a weight of 0.9, and 2.582 with 0.5",
            f"{sds[0]:.3f} and {sds[1]:.3f}, over {_WEEKS:,} weeks",
            np.allclose(exact, [1.549, 2.582], atol=5e-4) and np.allclose(sds, exact, rtol=0.004),
        ),
        Finding(
            "Most of the plain average's variance is due to its weights",
            "Exact variance ratio 25/9, so a suboptimal share of 64%",
            f"{ratio:.2f}; {1 - 1 / ratio:.0%}",
            np.isclose(share, 0.64) and np.isclose(ratio, 25 / 9, rtol=0.01),
        ),
    ], figure


def _gabor(seed: int, _: object) -> tuple[list[Finding], Figure]:
    pair = filters.gabor([filters.TILT, -filters.TILT])
    weights = filters.gabor_filter([50.0, 25.0])
    exact = np.asarray(filters.response_sd(weights, pair[0], pair[1], _NOISE_SD))

    def noisy_responses(key: jax.Array) -> jax.Array:
        noise = _NOISE_SD * jax.random.normal(key, (_AT_ONCE, 1, *pair[0].shape))
        return filters.respond(pair[0] + noise, weights, *pair)

    keys = jax.random.split(key_for(seed, "images"), _IMAGES // _AT_ONCE)
    responses = np.asarray(jax.lax.map(noisy_responses, keys), float).reshape(-1, 2)
    sds, tolerance = responses.std(0, ddof=1), ERRORS / np.sqrt(2 * _IMAGES)
    ratio, closed = exact[1] / exact[0], float(filters.gabor_sd_ratio(25.0))
    lost = 100 * np.asarray(filters.share_lost(filters.gabor_filter(list(_LOST)), *pair))

    figure, (*pictures, curve) = panels(4, 4, 2.8, left=0.02)
    titles = ("The patch at +5°", "The optimal filter", "Half the wavelength")
    for panel, title, image in zip(pictures, titles, (pair[0], *weights), strict=True):
        panel.imshow(image[::2, ::2] / np.abs(image).max(), cmap="gray", vmin=-1, vmax=1)
        panel.set(title=title, xticks=[], yticks=[])
    wavelengths = np.linspace(20, 100, 161)
    curve.plot(wavelengths, 100 - 100 / filters.gabor_sd_ratio(wavelengths) ** 2, color=GREY)
    curve.scatter(list(_LOST), lost, color=BLUE, zorder=3)
    curve.set(title="Information lost, %", xlabel="The filter's wavelength")
    return [
        Finding(
            "A filter of half the wavelength has 54 times the SD",
            "Paper: 54. Our envelope SD of 31.9 pixels was chosen to give that, so this tests the "
            "code and is no replication",
            f"closed form {closed:.3f}; on the grid {ratio:.3f}; {sds[1] / sds[0]:.1f} from "
            f"{_IMAGES:,} images",
            np.allclose([closed, ratio], 54.035, atol=0.005)
            and np.isclose(sds[1] / sds[0], closed, rtol=np.sqrt(2) * tolerance),
        ),
        Finding(
            "Response SDs of the two filters",
            "Exact, at our pixel noise of 0.01: 0.001043 and 0.05638",
            f"{sds[0]:.5f} and {sds[1]:.4f}",
            np.allclose(exact, [0.001043, 0.05638], rtol=5e-4, atol=0)
            and np.allclose(sds, exact, rtol=tolerance, atol=0),
        ),
        *(
            Finding(
                f"Information lost at wavelengths of {', '.join(map(str, list(_LOST)[side]))}",
                "Paper: steep on both sides of 50. The percentages depend on our envelope",
                ", ".join(f"{x:.2f}%" for x in lost[side]),
                np.allclose(lost[side], list(_LOST.values())[side], atol=0.06),
            )
            for side in (slice(5), slice(5, None))
        ),
    ], figure


def _digits(seed: int, _: object) -> tuple[list[Finding], Figure]:
    shapes = (digits.TWO, digits.THREE)
    images = np.stack([digits.draw(shape, _ANGLES) for shape in shapes])
    slopes = np.stack([digits.tangent(shape, _ANGLES) for shape in shapes])

    def errors(stored: tuple[int, ...]) -> np.ndarray:
        """Shaped (classifier, digit, angle)."""
        is_stored, labels = np.isin(_ANGLES, stored), np.repeat([0, 1], len(stored))
        items, exemplars = np.concatenate(images), np.concatenate(images[:, is_stored])
        planes = (None, np.concatenate(slopes[:, is_stored]))
        found = np.stack([tangents.classify(items, exemplars, labels, x) for x in planes])
        return found.reshape(2, 2, -1) != np.arange(2)[:, None]

    wrong = {title: errors(stored) for title, (stored, _) in _EXEMPLARS.items()}
    counts = {title: x.sum((1, 2)).tolist() for title, x in wrong.items()}
    findings = [
        Finding(
            f"Errors without any noise, with {title}",
            "Paper: a sketch in which a locally linear model errs. These digits are ours",
            f"of 362: nearest exemplar {counts[title][0]}, tangent {counts[title][1]}",
            counts[title] == expected,
        )
        for title, (_, expected) in _EXEMPLARS.items()
    ]
    nearest = [int(np.abs(_ANGLES[x.any(0)]).min()) for x in next(iter(wrong.values()))]
    findings.append(
        Finding(
            "The smallest rotation that is misclassified, with one exemplar each",
            "Ours: a tangent follows the manifold a little further than a point does",
            f"nearest exemplar {nearest[0]}°, tangent {nearest[1]}°",
            nearest == [24, 27],
        )
    )
    figure, (picture, marks) = panels(2, 2, 2.8, left=0.02)
    picture.imshow(np.block([list(row[::30]) for row in images]), cmap="gray_r")
    picture.set(title="From −90° to 90°", xticks=[], yticks=[])
    for kind, (name, colour) in enumerate((("Nearest exemplar", ORANGE), ("Tangent", BLUE))):
        rows, angles = np.nonzero([x[kind].any(0) for x in wrong.values()])
        marks.scatter(
            _ANGLES[angles], rows + 0.25 * kind - 0.125, color=colour, marker="|", label=name
        )
    marks.set(
        title="Rotations with an error", xlabel="Degrees", ylabel="Exemplars", ylim=(-0.5, 2.5)
    )
    marks.set_yticks(range(len(wrong)), [str(len(stored)) for stored, _ in _EXEMPLARS.values()])
    marks.legend(ncols=2)
    return findings, figure


PARTS = (
    Part("Two polls, of 900 and of 100 people", _polls),
    Part("A mismatched Gabor filter (tilt and wavelengths from the paper; the rest ours)", _gabor),
    Part("Rotated digits and tangent manifolds (all settings ours)", _digits),
)
