"""The manual's examples run, and its pages keep up with the models."""

import re
import tomllib

import pytest

import noisecog
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(code, id=page.stem)
        for page in PAGES
        for code in pattern.findall(page.read_text("utf-8"))
        if page.stem != "own-models"  # That page has tests of its own.
    ]


@pytest.mark.slow
@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run_and_print(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out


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
