"""The package as users get it: built, installed elsewhere, and run without a UTF-8 locale."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.slow
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *map(str, arguments)], **options)


def install(source, folder):
    pytest.importorskip("hatchling")
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    python("-m", "pip", "install", *offline, "--target", folder, source)


def files_of(package):
    found = (x for x in package.rglob("*") if x.is_file() and "__pycache__" not in x.parts)
    return {x.relative_to(package) for x in found}


def test_a_wheel_runs_the_demo_and_a_study_outside_the_checkout(tmp_path):
    pytest.importorskip("hatchling")
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site, work = tmp_path / "site", tmp_path / "my results"
    install(next(tmp_path.glob("*.whl")), site)
    assert files_of(site / "noisecog") == files_of(ROOT / "noisecog")

    work.mkdir()
    others = [x for x in os.environ.get("PYTHONPATH", "").split(os.pathsep) if x]
    path = {"PYTHONPATH": os.pathsep.join([str(site), *others])}
    elsewhere = {"cwd": work, "env": os.environ | ASCII | path}
    assert bytes(site) in python("-c", "import noisecog; print(noisecog.__file__)", **elsewhere)
    assert b"volatility_mean" in python("-m", "noisecog", "models", "cbf", **elsewhere)
    assert b"100 ok" in python("-m", "noisecog", "demo", **elsewhere)
    study = "reproduce", "bayesian-judgment", "--out", "study"
    assert b"findings hold" in python("-m", "noisecog", *study, **elsewhere)
    assert "μ" in (work / "noisecog-demo" / "report.html").read_text("utf-8")


def test_it_installs_from_a_git_address(tmp_path):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("not a git checkout")
    install(f"git+{ROOT.as_uri()}", tmp_path)
    assert (tmp_path / "noisecog" / "report" / "templates" / "base.html").is_file()
