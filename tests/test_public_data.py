"""`data fetch`, against a server of our own."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import noisecog
from noisecog.data import public

CONTENT = b"participant,outcome,response\n1,2,3\n"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISECOG_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        server = ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}", stop

    def stop():
        for server in servers:
            server.shutdown()
            server.server_close()

    yield start
    stop()


@pytest.fixture
def origin(tmp_path, monkeypatch):
    files = {"wave/a.csv": hashlib.sha256(CONTENT).hexdigest()}
    monkeypatch.setitem(public.DATA_SETS, "toy", replace(public.DATA_SETS["bird"], files=files))
    (tmp_path / "origin" / "wave").mkdir(parents=True)
    (tmp_path / "origin" / "wave" / "a.csv").write_bytes(CONTENT)
    return tmp_path / "origin"


def test_it_is_fetched_once_cited_and_then_works_offline(origin, serve, command):
    url, stop = serve(origin)
    status, printed, _ = command("data", "fetch", "toy", "--mirror", url)
    assert (status, "Piray, P., & Daw" in printed) == (0, True)
    stop()
    assert command("data", "fetch", "toy", "--mirror", url, "--out", "data")[0] == 0
    assert Path("data/toy/wave/a.csv").read_bytes() == CONTENT
    Path("data/toy/wave/a.csv").write_text("mine")
    assert (
        "is not the published file"
        in command("data", "fetch", "toy", "--mirror", url, "--out", "data")[2]
    )
    assert Path("data/toy/wave/a.csv").read_text() == "mine"


def test_a_changed_file_is_not_kept_and_being_offline_is_explained(origin, serve, command):
    url, stop = serve(origin)
    (origin / "wave" / "a.csv").write_text("tampered")
    assert "checksum differs" in command("data", "fetch", "toy", "--mirror", url)[2]
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]
    stop()
    status, _, error = command("data", "fetch", "toy", "--mirror", url)
    assert (status, "offline" in error, "save it as" in error) == (2, True, True)


def test_the_birds_checksums_are_those_of_the_published_files(shared, serve):
    folder = noisecog.data.fetch("bird", mirror=serve(shared / "data" / "bird")[0])
    assert noisecog.check("cbf", folder).participants["participant"].tolist() == list(range(1, 644))
