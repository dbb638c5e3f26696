"""Every model through every verb, from the command line and from Python, small and large.

    python -m benchmarks.width [--models A,B] [--verbs fit,recover] [--device gpu] [--out FILE]

Each model and verb gets a process of its own and an empty compilation cache. In it the command runs
on one participant and then on many, and then the Python function does on both. The first of these
is therefore cold, and the others compile only what depends on the number of participants.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

VERBS = ("simulate", "check", "fit", "recover", "compare", "diagnose")
LARGE, LARGE_FOR_PARTICLES = 173, 13
SIMULATIONS = 10_000  # A tenth of the default, for models that are fitted by simulation.


class Clock:
    """Wall time, split by what JAX reports of its tracing, lowering and compiling."""

    def __init__(self) -> None:
        import jax.monitoring

        self.spans: list[tuple[float, float]] = []
        self.programs = 0
        jax.monitoring.register_event_time_span_listener(self._hear)

    def _hear(self, event: str, start: float, end: float, **_: object) -> None:
        if event.startswith("/jax/core/compile/"):
            self.spans.append((start, end))
            self.programs += "backend_compile" in event

    def measure(self, work) -> dict[str, float]:
        self.spans, self.programs, began = [], 0, time.time()
        work()
        total, compiling, reached = time.time() - began, 0.0, began
        for start, end in sorted(self.spans):  # They nest, and overlap across threads.
            compiling, reached = compiling + max(end - max(start, reached), 0), max(reached, end)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
        return {
            "compile": compiling,
            "run": total - compiling,
            "programs": self.programs,
            "peak_mb": megabytes,
        }


def time_one(name: str, verb: str, folder: Path, device: str) -> Iterator[dict]:
    """In a fresh process. `simulate` comes first, and leaves the data for the other verbs."""
    began = time.time()
    import noisecog
    from noisecog.cli import app

    function, model = getattr(noisecog, verb), noisecog.get_model(name)
    imported, clock = time.time() - began, Clock()
    if verb == "diagnose" and [c.name for c in model.responses if not c.options] != ["response"]:
        return
    if verb == "recover" and not model.parameters:
        return
    is_fitted = verb in ("fit", "recover", "compare")
    values = {"simulations": SIMULATIONS} if is_fitted and not model.log_likelihood else {}

    rivals = [name, _rival(model, folder / "1.csv")] if verb == "compare" else []

    def by_command(count: int) -> None:
        data, out = folder / f"{count}.csv", folder / f"{verb}-{count}"
        words = {
            "simulate": [name, "--agents", count, "--out", data],
            "check": [name, data],
            "fit": [name, data, "--out", out],
            "recover": [name, "--agents", count, "--out", out],
            "compare": [*rivals, "--data", data, "--out", out],
            "diagnose": [data, "--out", out],
        }[verb]
        words += [f"--set={key}={x}" for key, x in values.items()]
        sys.argv = ["noisecog", verb, *map(str, words), "--device", device]
        try:
            app.main()
        except SystemExit as stop:
            if stop.code:
                raise

    def by_function(count: int) -> None:
        data = folder / f"{count}.csv"
        arguments = {
            "simulate": (name, count),
            "recover": (name, count),
            "diagnose": (data,),
            "compare": (rivals, data),
        }
        function(*arguments.get(verb, (name, data)), device=device, **values)

    for way, work in (("command", by_command), ("Python", by_function)):
        for count in (1, LARGE_FOR_PARTICLES if model.rough_log_likelihood else LARGE):
            with redirect_stdout(sys.stderr):
                found = clock.measure(lambda work=work, count=count: work(count))
            labels = {
                "model": name,
                "verb": verb,
                "way": way,
                "size": "small" if count == 1 else "large",
            }
            yield labels | {"import": imported} | found
            imported = 0.0


def _rival(model, path: Path) -> str:
    """The same model with its last parameter held at one agent's value or, without any, MH."""
    from noisecog.core.values import Number

    with path.open(encoding="utf-8") as file:
        agent = next(csv.DictReader(file))
    names = [p.name for p in model.parameters if isinstance(p.allowed, Number)]
    names = list(filter(agent.get, names))
    return f"{model.name}:{names[-1]}={agent[names[-1]]}" if names else "mh"


def time_model(name: str, verbs: list[str], device: str) -> list[dict]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for verb in dict.fromkeys(["simulate", *verbs]):
            job = ["--device", device, "--child", name, verb, folder]
            ran = subprocess.run(
                [sys.executable, "-m", "benchmarks.width", *job],
                env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(Path(folder, f"{verb}-cache"))},
                capture_output=True,
                encoding="utf-8",
            )
            rows += map(json.loads, ran.stdout.splitlines())
            if ran.returncode:
                print(f"{verb} {name} failed: {ran.stderr[-600:]}", flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option in ("--models", "--verbs"):
        parser.add_argument(option, type=lambda text: text.split(","))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="Models at a time; they share cores.")
    parser.add_argument("--out", type=Path, help="A CSV file for every measurement.")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        name, verb, folder = options.child
        for row in time_one(name, verb, Path(folder), options.device):
            print(json.dumps(row), flush=True)
        return

    import pandas as pd

    from noisecog.models import MODELS

    rows, verbs = [], options.verbs or list(VERBS)
    with ThreadPoolExecutor(options.jobs) as pool:
        for found in pool.map(
            lambda x: time_model(x, verbs, options.device), options.models or MODELS
        ):
            rows += found
            if options.out:
                pd.DataFrame(rows).round(2).to_csv(options.out, index=False)
    table = pd.DataFrame(rows).eval("seconds = `import` + compile + run")
    ways = ["verb", "way", "size"]
    shown = table.pivot_table("seconds", "model", ways, sort=False)
    print(shown.round(1).to_string(na_rep=""), end="\n\n")
    print(table.drop(columns="model").groupby(ways, sort=False).median().round(2).to_string())
    print("\nThe slowest:", table.nlargest(12, "seconds").round(1).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
