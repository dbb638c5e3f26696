"""Training sets for a learner with limited retrieval, and the honesty of their predicted gains."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import noisecog
from noisecog.data.items import read_items
from noisecog.data.reading import Reading

GOOD = "x,label\n" + "".join(f"{n * 7 % 11}.5,{'ab'[n % 2]}\n" for n in range(12))


def scans(count=200, seed=0, apart=1.0, shares=(0.5, 0.5)):
    """Normal classes along the diagonal, in unlike units."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(range(len(shares)), np.multiply(shares, count).astype(int)))
    size, density = apart * codes + rng.normal(size=(2, len(codes)))
    names = np.array(["benign", "malignant", "other"])[codes]
    ids = rng.permutation(len(codes)) + 1000
    return pd.DataFrame(
        {"scanID": ids, "size": 5e4 + 900 * size, "density": density / 50, "label": names}
    )


def accuracy(training, test):
    """Of the default learner, in plain NumPy."""
    stored, probes = (x[["size", "density"]].to_numpy() / [900, 1 / 50] for x in (training, test))
    similarity = np.exp(-2 * np.sqrt(cdist(probes, stored, "sqeuclidean") + 0.05**2))
    votes = (similarity @ pd.get_dummies(training["label"]).to_numpy()) ** 3
    return ((votes * pd.get_dummies(test["label"]).to_numpy()).sum(1) / votes.sum(1)).mean()


def test_relabelling_follows_the_linear_discriminant_and_keeps_everything_else():
    table = scans()
    result = noisecog.idealize(table, method="relabel")
    assert result.features == ["size", "density"]
    kept = result.items.drop(columns="label").rename(columns={"original_label": "label"})
    pd.testing.assert_frame_equal(kept, table, check_dtype=False)
    features = table[result.features]
    peer = LinearDiscriminantAnalysis().fit(features, table["label"]).predict(features)
    assert (result.items["label"] == peer).mean() > 0.97


def test_shrinking_keeps_the_means_and_scales_the_spread():
    table = scans()
    found, given = (
        x.groupby("label")[["size", "density"]]
        for x in (noisecog.idealize(table, method="shrink", shrink=0.4).items, table)
    )
    np.testing.assert_allclose(found.mean(), given.mean())
    np.testing.assert_allclose(found.std(), 0.4 * given.std())


def test_a_rare_class_is_not_relabelled_away():
    table = scans(apart=0.5, shares=(0.9, 0.1))
    equal, by_count = (
        noisecog.idealize(table, method="relabel", weigh=x) for x in ("classes", "items")
    )
    assert equal.gains["worst_class"].iloc[-1] > 0.4 > by_count.gains["worst_class"].iloc[-1]


def test_the_command_writes_text_as_text_and_spares_an_earlier_file(command):
    table = scans().assign(note="=1+1").rename(columns={"label": "Diagnosis"})
    table.to_csv("scans.csv", sep=";", decimal=",", index=False)
    arguments = "idealize", "scans.csv", "--label", "Diagnosis", "--method", "relabel"
    status, printed, _ = command(*arguments, "--out", "set.csv", "--gains", "gains.csv")
    assert (status, "Predicted gain" in printed) == (0, True)
    written = pd.read_csv("set.csv")
    assert list(written) == [*table, "original_Diagnosis"]
    assert (written["note"] == "'=1+1").all()
    assert pd.read_csv("gains.csv")["method"].tolist() == ["actual", "relabel"]
    status, _, message = command(*arguments, "--out", "set.csv")
    assert (status, "--overwrite" in message) == (2, True)


def test_the_reader_tells_features_from_the_rest():
    table = scans(20).assign(n=range(20), site="x", fixed=1, mass_index=np.arange(20) % 3)
    table.loc[3, "size"], table.loc[5, "label"] = np.nan, table["label"][5].upper()
    items = read_items(table, None, Reading())
    assert items.features == ["size", "density", "mass_index"]
    assert (len(items.frame), items.frame["label"].nunique()) == (19, 2)
    assert any("Left out 1 item" in note for note in items.notes)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (GOOD.replace("label", "kind"), [], "no column 'label'"),
        (GOOD.replace("7.5", "big"), [], "line 3: x 'big' is not a number"),
        (GOOD.replace(".5", ".5 mm"), [], "line 2: x '0.5 mm' is not a number"),
        (GOOD.replace("7.5,b", "7.5,NA"), [], "line 3: label is missing"),
        (GOOD.replace("7.5,b", "7.5,c"), [], "'c' has too few items"),
        (GOOD.replace(",b", ",a"), [], "two or more classes"),
        (GOOD.replace("x,", "id,"), [], "no column of numbers"),
        (GOOD, ["--features", "x,y"], "Unknown feature 'y'"),
        (GOOD, ["--method", "magic"], "relabel or shrink or gradient"),
        (GOOD, ["--size", "13"], "size must be"),
    ],
)
def test_bad_input_is_named(command, text, options, cause):
    Path("items.csv").write_text(text)
    status, _, message = command("idealize", "items.csv", "--out", "set.csv", *options)
    assert (status, Path("set.csv").exists()) == (2, False)
    assert cause in message


@pytest.mark.slow
@pytest.mark.parametrize("method", ["relabel", "shrink", "gradient"])
def test_the_predicted_gain_comes_true_on_new_items(method):
    thirds = {"shares": (1 / 3,) * 3, "apart": 1.2}
    table, fresh = scans(900, **thirds), scans(6000, seed=1, **thirds)
    result = noisecog.idealize(table, method=method, size=90)
    actual = noisecog.idealize(table, method="shrink", shrink=1, size=90).items
    real, row = accuracy(result.items, fresh) - accuracy(actual, fresh), result.gains.iloc[-1]
    assert len(result.items) == 90
    assert row["gain_low"] > 0
    assert real == pytest.approx(row["gain"], abs=0.025)


@pytest.mark.slow
def test_labels_that_mean_nothing_promise_nothing():
    results = [noisecog.idealize(scans(100, seed, apart=0.0)) for seed in range(12)]
    assert sum(x.gains["gain_low"].max() > 0 for x in results) <= 1


@pytest.mark.slow
def test_classes_that_are_no_single_cloud_are_not_shrunk():
    rng = np.random.default_rng(0)
    places = rng.uniform(-1, 1, (400, 2))
    labels = (places.prod(1) > 0) ^ (rng.random(400) < 0.15)
    result = noisecog.idealize(pd.DataFrame(places, columns=["x", "y"]).assign(label=labels))
    assert result.method in ("relabel", "gradient")
    assert result.gain > 0.02 > -0.05 > result.gains.set_index("method")["gain"]["shrink"]
