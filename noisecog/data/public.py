"""Public data sets, downloaded from their authors. They keep their own licences."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from noisecog.core.errors import InputError, unknown

_PATIENCE = 30  # Seconds without an answer.


@dataclass(frozen=True)
class PublicData:
    """Files in a GitHub repository, at one commit, each with its SHA-256."""

    summary: str
    citation: str
    licence: str
    repository: str
    commit: str
    files: dict[str, str]

    @property
    def url(self) -> str:
        return f"https://raw.githubusercontent.com/{self.repository}/{self.commit}"


DATA_SETS = {
    "bird": PublicData(
        "643 people in the bird-and-bucket task",
        "Piray, P., & Daw, N. D. (2024). Computational processes of simultaneous learning of "
        "stochasticity and volatility in humans. Nature Communications.",
        "GPL-3",
        "payampiray/stovol-learning",
        "71121dc4ca34aee35c619a6e9cb380a18d0411e3",
        {
            "experiment1/data.mat": "dbb6446bc412f5fcf883dcb4b0a950e74b3109814001f7c0ccbe968d0a197271",  # noqa: E501
            "experiment2/data.mat": "b6d74c615b7ec8f4ff5e9c4ccb058ce89e47568be6f22dfbbfc0f3ec3c65a0f5",  # noqa: E501
        },
    )
}


def fetch(
    name: str, out: str | os.PathLike[str] | None = None, *, mirror: str | None = None
) -> Path:
    """Download a data set once, check it, print its citation, and return its folder.

    Args:
        name: Such as "bird".
        out: Copy it to the folder `name` in here. By default it stays in the user's cache folder,
            or in the one named by NOISECOG_DATA.
        mirror: Another address that has the same files at the same paths.
    """
    from noisecog.data.writing import as_path, staged

    if name not in DATA_SETS:
        raise unknown("data set", name, DATA_SETS)
    found, root = DATA_SETS[name], os.environ.get("NOISECOG_DATA")
    cache = (as_path(root) if root else platformdirs.user_cache_path("noisecog") / "data") / name
    folder = cache if out is None else as_path(out) / name
    for file, checksum in found.files.items():
        _download(f"{(mirror or found.url).rstrip('/')}/{file}", cache / file, checksum)
        if not (copy := folder / file).exists():
            with staged(copy.parent) as scratch:
                shutil.copy(cache / file, scratch)
        elif copy.read_bytes() != (cache / file).read_bytes():
            raise InputError(f"{copy} exists, and is not the published file. Choose another --out.")
    print(f"{found.summary}. Licence: {found.licence}. Please cite:\n{found.citation}")
    return folder


def _download(url: str, path: Path, checksum: str) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=_PATIENCE)
    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader)
    except OSError as error:
        if not type(error).__module__.startswith("requests"):
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        raise InputError(
            f"Cannot download {url} ({status or type(error).__name__}). If this computer is "
            f"offline, download it on another and save it as {path}."
        ) from None
    except ValueError:
        raise InputError(
            f"{url} is not the published file: its checksum differs. Nothing was kept."
        ) from None
