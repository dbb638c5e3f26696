"""However a run is interrupted or shared out, it ends with the same numbers."""

import errno
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisecog
from noisecog import InputError
from noisecog.engine.shards import read_shard
from noisecog.workflows import by_likelihood, recovery
from tests.conftest import ROOT
from tests.toy_models import DELTA

AGENTS = 40
TABLES = {
    "fit": ["participants", "trials"],
    "recover": ["summary", "ranks", "trade_offs", "agents"],
}


def assert_same_tables(found, expected):
    for name in TABLES[expected.run["verb"]]:
        pd.testing.assert_frame_equal(
            getattr(found, name), getattr(expected, name), check_exact=True
        )


@pytest.fixture(scope="module")
def data():
    """A group that shares a bank, and some who cannot."""
    own = noisecog.simulate(DELTA, 4, outcomes="own", seed=1).eval("participant = participant * 11")
    shared = noisecog.simulate(DELTA, AGENTS).query("participant % 11 != 0")
    return pd.concat([shared, own.query("participant < 44")]).sample(frac=1, random_state=0)


@pytest.fixture(params=["fit", "recover"])
def verb(request, data, monkeypatch):
    """The verb, in pieces of 8. `verb.whole` is its result in one piece."""

    def call(**options):
        function, argument = {"fit": (noisecog.fit, data), "recover": (noisecog.recover, AGENTS)}[
            request.param
        ]
        return function(DELTA, argument, **options)

    call.whole, call.fitted = call(), []
    for module in (by_likelihood, recovery):

        def estimate(setup, fitter, names, *rest, real=module.estimate, **more):
            call.fitted.extend(names)
            return real(setup, fitter, names, *rest, **more)

        monkeypatch.setattr(module, "piece_size", lambda *_: 8)
        monkeypatch.setattr(module, "estimate", estimate)
    return call


def fill_the_disk(monkeypatch, owner, name, when):
    """Make `owner.name` fail for as long as `when(*arguments)` holds."""
    real = getattr(owner, name)

    def full(*arguments, **options):
        if when(*arguments):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, full)


def test_after_a_full_disk_only_the_missing_pieces_are_done(verb, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fill_the_disk(patch, pyarrow.parquet, "write_table", lambda *_: len(verb.fitted) > 16)
        with pytest.raises(OSError, match="run the same command again"):
            verb(out=tmp_path)
    with pytest.raises(InputError, match="same command again to resume"):
        noisecog.load(tmp_path)
    if verb.whole.run["verb"] == "recover":
        (so_far,) = tmp_path.glob("unfinished-*/summary-so-far.csv")
        assert set(pd.read_csv(so_far)["agents"]) == {16}
    with pytest.raises(InputError, match=r"seed.* is 0 in one and 1 in the other"):
        verb(out=tmp_path, seed=1)

    damaged = min(tmp_path.glob("unfinished-*/*.parquet"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    verb.fitted.clear()
    assert_same_tables(verb(out=tmp_path), verb.whole)
    assert len(verb.fitted) == AGENTS - 8
    assert not list(tmp_path.glob("unfinished-*"))


def test_a_run_that_dies_while_its_files_move_into_place_resumes(verb, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fill_the_disk(patch, Path, "replace", lambda _, target: target.name == "run.json")
        with pytest.raises(OSError, match="No space"):
            verb(out=tmp_path)
    assert (tmp_path / "report.html").exists()
    verb.fitted.clear()
    verb(out=tmp_path)
    assert_same_tables(noisecog.load(tmp_path), verb.whole)
    assert not verb.fitted


def test_shards_merge_to_the_whole_and_missing_ones_are_named(verb, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    verb(out=here, shard="1/3")
    with pytest.raises(InputError, match=r"27 of 40 .* shard 2/3, shard 3/3 \(also written 0/3\)"):
        noisecog.merge(here, model=DELTA)
    verb(out=there, shard="0/3")
    with pytest.raises(InputError, match=r"unfinished: shard 2/3\. "):
        noisecog.merge([here, there], model=DELTA)
    verb(out=there, shard="2/3")
    assert len(verb.fitted) == AGENTS
    verb(out=here, shard="2/2")  # Shared out in another way, and so done twice.
    assert_same_tables(noisecog.merge([here, there], out=tmp_path / "all", model=DELTA), verb.whole)
    assert_same_tables(noisecog.load(tmp_path / "all"), verb.whole)
    with pytest.raises(InputError, match="nothing to merge"):
        noisecog.merge(tmp_path / "all")


@pytest.mark.slow
def test_other_options_or_data_are_never_mixed_in(data, tmp_path):
    noisecog.fit(DELTA, data, out=tmp_path / "a", shard="1/2")
    noisecog.fit(DELTA, data, out=tmp_path / "b", shard="2/2", noise_sd=5)
    with pytest.raises(InputError, match=r"different runs: noise_sd is not given in one and 5\.0"):
        noisecog.merge([tmp_path / "a", tmp_path / "b"], model=DELTA)
    changed = data.rename(columns={"outcome": "response", "response": "outcome"})
    with pytest.raises(InputError, match="input checksums"):
        noisecog.fit(DELTA, changed, out=tmp_path / "a")
    found = noisecog.fit(DELTA, changed, out=tmp_path / "a", overwrite=True)
    assert_same_tables(found, noisecog.fit(DELTA, changed))


def test_awkward_paths_and_columns_survive_the_pieces(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.to_csv("~at:10.csv", index=False)
    noisecog.fit(DELTA, "~at:10.csv", out="run-10:30", shard="1/1")
    assert noisecog.merge("run-10:30", out="r:1", model=DELTA).run == noisecog.load("r:1").run
    bins = pd.cut(data["outcome"], 3)
    assert list(noisecog.fit(DELTA, data.assign(bin=bins)).trials["bin"]) == list(bins.astype(str))


@given(st.integers(1, 10**8), st.integers(1, 50), st.sampled_from([0, 1]))
def test_shards_counted_from_0_or_from_1_cover_every_item_once(count, total, first):
    parts = [read_shard(f"{i}/{total}").items(count) for i in range(first, first + total)]
    ends = sorted((part.start, part.stop) for part in parts)
    assert [start for start, _ in ends] + [count] == [0] + [stop for _, stop in ends]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shard", "5/4"], "shard must be I/N"),
        (["--shard", "two"], "shard must be I/N"),
        (["--process", "0/2"], "needs --coordinator"),
        (["--coordinator", "here"], "HOST:PORT"),
        (["--coordinator", "127.0.0.1:1", "--process", "2/2"], "from 0 to N − 1"),
    ],
)
def test_bad_ways_of_sharing_are_refused(command, options, cause):
    status, _, message = command("recover", "cbf", "--out", "study", *options)
    assert (status, cause in message) == (2, True)


STUDY = ("recover", "cbf", "--agents", "300", "--set", "trials=12", "--set", "grid_size=4")


@pytest.fixture(scope="module")
def start():
    cache = {"JAX_COMPILATION_CACHE_DIR": jax.config.jax_compilation_cache_dir}
    started = []

    def start(*arguments, **variables):
        line = [sys.executable, "-m", "noisecog", *map(str, arguments)]
        environment = os.environ | cache | {"JAX_PLATFORMS": "cpu"} | variables
        started.append(subprocess.Popen(line, env=environment, cwd=ROOT))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="module")
def alone(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    assert start(*STUDY, "--modes", "--out", folder).wait() == 0
    return noisecog.load(folder)


@pytest.mark.slow
def test_three_devices_give_what_one_gives(start, alone, tmp_path):
    assert start(*STUDY, "--modes", "--out", tmp_path, JAX_NUM_CPU_DEVICES="3").wait() == 0
    assert noisecog.load(tmp_path).run["device"]["count"] == 3
    assert_same_tables(noisecog.load(tmp_path), alone)


@pytest.mark.slow
def test_two_processes_on_loopback_give_what_one_gives(start, alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    line = *STUDY, "--modes", "--out", tmp_path, "--coordinator", address
    hosts = [start(*line, "--process", f"{index}/2") for index in (0, 1)]
    assert [host.wait(timeout=300) for host in hosts] == [0, 0]
    assert_same_tables(noisecog.load(tmp_path), alone)


@pytest.mark.slow
def test_a_killed_process_resumes(start, tmp_path):
    line = "recover", "cbf", "--agents", 9000, "--set", "noise_sd=8", "--out"
    victim = start(*line, tmp_path / "killed")
    while victim.poll() is None and not list(tmp_path.glob("killed/*/*.parquet")):
        time.sleep(0.05)
    victim.kill()
    assert victim.wait() != 0
    for name in ("killed", "whole"):
        assert start(*line, tmp_path / name).wait() == 0
    assert_same_tables(*(noisecog.load(tmp_path / name) for name in ("killed", "whole")))
