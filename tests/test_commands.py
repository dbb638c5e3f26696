import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import noisecog
from tests.conftest import ROOT

GOOD = "participant,block,trial,outcome,response\n1,1,1,50,52\n1,1,2,55,51\n"


def test_commands_give_what_the_functions_give(command, fitted):
    assert command("simulate", "cbf", "--agents", 16, "--out", "agents.csv.gz")[0] == 0
    status, printed, _ = command("fit", "cbf", "agents.csv.gz", "--out", "fit")
    assert status == 0
    assert "16 ok" in printed
    pd.testing.assert_frame_equal(
        noisecog.load("fit").participants, fitted.participants, check_exact=True
    )
    status, _, message = command("simulate", "cbf", "--out", "agents.csv.gz")
    assert (status, "--overwrite" in message) == (2, True)


def test_models_describes_every_declaration(command):
    assert "cbf" in command("models")[1]
    printed = command("models", "cbf")[1]
    assert all(name in printed for name in noisecog.list_models("cbf")["name"])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (GOOD.replace("response", "x"), [], "no column 'response'"),
        (GOOD.replace("51", "late"), [], "line 3: response 'late'"),
        (GOOD.replace("1,2,", "1,1,"), [], "duplicate trial"),
        ("", [], "empty"),
        (GOOD, ["--set", "grid_size"], "NAME=VALUE"),
        (GOOD, ["--set", "seed=1"], "an option of fit"),
        (GOOD, ["--column", "respons=x"], "Did you mean 'response'"),
        (GOOD, ["--prior", "noise_sd=wide"], "family(numbers)"),
        (GOOD, ["absent.csv"], "absent.csv: no such file"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(command, text, options, cause):
    Path("data.csv").write_text(text)
    status, printed, message = command("fit", "cbf", "data.csv", "--out", "fit", *options)
    assert (status, printed, message.count("\n")) == (2, "", 1)
    assert cause in message
    assert not Path("fit").exists()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=[pytest.mark.slow] * (path.stem not in ("fit", "simulate")))
        for path in sorted((ROOT / "configs").glob("*.toml"))
    ],
)
def test_every_example_config_runs(command, name):
    shutil.copytree(ROOT / "configs", "configs")
    status, _, message = command("run", f"configs/{name}")
    assert status == 0, message
    (written,) = Path("results").iterdir()
    assert written.stem == Path(name).stem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('model = "cbf"', 'command = "fit"'),
        ('command = "fit"\nout = "x"\nmodle = "cbf"', "Did you mean 'model'"),
        ('command = "fit"\nout = "x"\nmodel = "cbf"', "fit needs data"),
        ('command = "simulate"\nmodel = "cbf"', "simulate needs out"),
        ('command = "fit"\nset = 3', "set must be a table"),
        ('command = "fit"\ndata = "C:\\Users"', "line 2"),
    ],
)
def test_a_bad_config_is_named_with_its_fault(command, text, cause):
    Path("job.toml").write_text(text, encoding="utf-8-sig")
    status, _, message = command("run", "job.toml")
    assert status == 2
    assert "job.toml" in message
    assert cause in message


def test_progress_bars_show_on_request(capsys):
    noisecog.simulate("cbf", 16, progress=True)
    assert "16/16" in capsys.readouterr().err


@pytest.mark.slow
def test_the_demo_runs_as_a_process_and_spares_an_earlier_one(tmp_path):
    (tmp_path / "noisecog-demo").mkdir()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    subprocess.run(
        [sys.executable, "-m", "noisecog", "demo"], cwd=tmp_path, env=environment, check=True
    )
    result = noisecog.load(tmp_path / "noisecog-demo-2")
    truth = result.trials.groupby("participant")["volatility_mean"].first()
    assert truth.corr(result.participants.set_index("participant")["volatility_mean"]) > 0.7
    assert "Estimates against the truth" in (result.folder / "report.html").read_text("utf-8")
