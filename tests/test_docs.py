"""The manual's examples run, and its pages keep up with the models."""

import re
import shlex
import tomllib

import pytest
import typer

import noisecog
from noisecog.cli.app import app
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(code, id=page.stem)
        for page in PAGES
        for code in pattern.findall(page.read_text("utf-8"))
        if page.stem not in ("own-models", "tutorial")  # These have tests of their own.
    ]


@pytest.mark.slow
@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run_and_print(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out


@pytest.mark.slow
def test_the_tutorial_runs_and_finds_the_effect(command):
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {"__name__": "example"})
        else:
            status, _, message = command(*shlex.split(code)[1:])
            assert status == 0, message
    effects = noisecog.load("group").group.query("term != 'Intercept'").set_index("parameter")
    effect = effects.loc["volatility_mean"]
    assert (effect["status"], 0 < effect["low"] < 1.5 < effect["high"]) == ("ok", True)


@pytest.mark.parametrize("code", blocks("sh"))
def test_commands_have_the_options_that_the_manual_shows(code):
    commands = typer.main.get_command(app).commands
    for line in re.findall(
        r"(?:^|&& |srun |-m )noisecog ([^&\n]*)", code.replace("\\\n", ""), re.M
    ):
        name, *words = shlex.split(line, comments=True)
        command = commands[name].commands[words[0]] if name == "data" else commands[name]
        known = {flag for x in command.params for flag in (*x.opts, *x.secondary_opts)}
        assert {x.partition("=")[0] for x in words if x.startswith("--")} <= known


@pytest.mark.parametrize("code", blocks("toml"))
def test_config_examples_name_a_verb(code):
    assert tomllib.loads(code)["command"] in noisecog.__all__


@pytest.mark.parametrize("model", noisecog.list_models()["model"])
def test_a_models_page_names_everything_that_it_declares(model):
    text = "".join(page.read_text("utf-8") for page in PAGES)
    names = [model, *noisecog.list_models(model)["name"]]
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
