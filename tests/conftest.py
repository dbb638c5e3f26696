import os
from pathlib import Path

import jax
import pandas as pd
import pytest
from hypothesis import settings

import noisecog

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def _compile_once(tmp_path_factory, worker_id):
    """All of one run's processes share what they compile."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "compiled"
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture(scope="module", autouse=True)
def _room_for_programs():
    """Each compiled program maps memory, and Linux allows a process about 65,000 maps."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 35_000:
        jax.clear_caches()


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values, which is not part of the project."""
    folder = Path(os.environ.get("NOISECOG_SHARED", ROOT.parent / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip("no human data or reference values: set NOISECOG_SHARED to their folder")
    return folder


@pytest.fixture(scope="session")
def reference(shared):
    return lambda name: pd.read_csv(shared / "reference" / "learning" / f"{name}.csv")


@pytest.fixture(scope="session")
def bird(shared):
    return pd.read_csv(shared / "data" / "bird" / "trials.csv.gz")


@pytest.fixture(scope="session")
def cohort():
    """Sixteen agents on the bird task. Fits of this shape share their compiled code."""
    return noisecog.simulate("cbf", 16)


@pytest.fixture(scope="session")
def fitted(cohort, tmp_path_factory):
    return noisecog.fit("cbf", cohort, out=tmp_path_factory.mktemp("fit"))


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run the command line in this process and a scratch folder: (status, stdout, stderr)."""
    from noisecog.cli import app, cache

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache, "use_compilation_cache", lambda: None)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["noisecog", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            app.main()
        return stop.value.code, *capsys.readouterr()

    return run
