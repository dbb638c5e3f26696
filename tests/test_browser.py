"""The report of a fit, in a real browser."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

import noisecog
from noisecog.report import fit_report

pytestmark = pytest.mark.slow
HOSTILE = '"><script>window.attacked = 1</script>'


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )


def visit(browser, result, folder):
    (folder / "report.html").write_bytes(
        fit_report.write(result, noisecog.get_model("cbf"))["report.html"]
    )
    page, troubles = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", troubles.append)
    page.on("request", lambda x: x.url.startswith(("data:", "file:")) or troubles.append(x.url))
    page.goto((folder / "report.html").as_uri())
    return page, troubles


def renamed(result, name):
    tables = {k: x for k, x in result.tables().items() if "participant" in x}
    return {k: x.assign(participant=x["participant"].map(name)) for k, x in tables.items()}


def test_it_draws_offline_responds_to_the_slider_and_runs_no_ones_id(browser, fitted, tmp_path):
    page, troubles = visit(
        browser, replace(fitted, **renamed(fitted, lambda x: f"{HOSTILE}{x}")), tmp_path
    )
    assert page.evaluate("[...document.images].map(x => x.naturalWidth > 0)") == [True] * 8
    picture = "document.querySelector('canvas').toDataURL()"
    before = page.evaluate(picture)
    page.locator("#grid input").fill("99")
    assert page.locator("#grid output").inner_text() == "Block 2, trial 50"
    assert page.evaluate(picture) != before
    page.locator("#grid select").select_option(index=2)
    assert HOSTILE in page.locator("#participants td").first.inner_text()
    assert "Chen & Piray (2026)" in page.locator("#methods").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (page.evaluate("window.attacked"), troubles) == (None, [])


def test_the_page_stays_small_with_10000_participants(browser, fitted, tmp_path):
    copies = [renamed(fitted, lambda x, copy=copy: 16 * copy + x) for copy in range(625)]
    tables = {name: pd.concat([x[name] for x in copies], ignore_index=True) for name in copies[0]}
    page, troubles = visit(browser, replace(fitted, **tables), tmp_path)
    assert "10,000 of 10,000 participants" in page.locator("#summary").inner_text()
    assert page.evaluate("document.querySelectorAll('*').length") < 30_000
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert troubles == []
