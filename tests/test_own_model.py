"""The model on the manual's page, as a file outside the package."""

import re
from pathlib import Path

import pytest

import noisecog
from noisecog import InputError, conformance
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "own-models.md").read_text("utf-8")


@pytest.fixture
def file(command):
    source = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    Path("pearce_hall.py").write_text(source, encoding="utf-8")
    return "pearce_hall.py"


@pytest.mark.slow
def test_every_command_on_the_page_works(file, command):
    lines = re.findall(r"^noisecog (.*)$", PAGE, re.MULTILINE)
    assert {line.split()[0] for line in lines} >= {
        "models",
        "simulate",
        "fit",
        "recover",
        "compare",
    }
    for line in lines:
        status, _, error = command(*line.split())
        assert status == 0, error
    models = noisecog.load("comparison").models.set_index("model")
    assert models["frequency"].idxmax() == "pearce-hall"


@pytest.mark.slow
@pytest.mark.parametrize("check", conformance.CHECKS)
def test_it_keeps_the_contract(file, check):
    check(noisecog.get_model(file))


@pytest.mark.slow
def test_shards_merge_and_an_edited_file_does_not_resume(file, command):
    Path("study").mkdir()
    Path("study/run.toml").write_text(
        f'command = "recover"\nmodel = "../{file}"\nagents = 4\nout = "out"'
    )
    assert command("run", "study/run.toml", "--shard", "1/2")[0] == 0
    source = Path(file).read_bytes()
    Path(file).write_bytes(source + b"# Edited.\n")
    assert "model checksum" in command("run", "study/run.toml", "--shard", "2/2")[2]
    Path(file).write_bytes(source)
    assert command("run", "study/run.toml", "--shard", "2/2")[0] == 0
    assert "--model" in command("merge", "study/out")[2]
    assert command("merge", "study/out", "--model", file)[0] == 0
    assert len(noisecog.load("study/out").agents) == 4


def test_a_mistake_in_the_rule_is_named_with_its_line(file, command):
    Path(file).write_text(
        Path(file).read_text("utf-8").replace('params["decay"]', 'params["decai"]')
    )
    status, _, error = command("simulate", file, "--out", "a.csv")
    assert (status, error) == (2, f"Error: {file}, line 16: KeyError: 'decai'\n")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ny = (", "mine.py, line 2: SyntaxError"),
        ("\n\nimport numpy\nnumpy.nothing", "mine.py, line 4: AttributeError"),
        ("x = 1", "defines 0 models"),
        (None, "mine.py: cannot be read"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(tmp_path, source, message):
    if source:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        noisecog.list_models(tmp_path / "mine.py")
