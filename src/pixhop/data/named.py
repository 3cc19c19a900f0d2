"""The sets that go by a name. They are downloaded once, to PIXHOP_DATA or the user's cache."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pixhop import progress
from pixhop.data.archives import is_archive
from pixhop.data.pictures import array_pictures
from pixhop.data.ranges import Range, as_bytes
from pixhop.data.readers.contents import Contents, RawSplit, Request
from pixhop.data.storage import File, Tree, reason
from pixhop.data.tree import listed
from pixhop.errors import PixhopError


class Download(NamedTuple):
    mirrors: tuple[str, ...]
    checksums: dict[str, str]  # SHA-256, by file name


DOWNLOADS = {
    "mnist": Download(
        ("https://storage.googleapis.com/cvdf-datasets/mnist/", "https://ossci-datasets.s3.amazonaws.com/mnist/"),
        {
            "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        },
    ),
    "fashion-mnist": Download(
        (
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        ),
        {
            "train-images-idx3-ubyte.gz": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "train-labels-idx1-ubyte.gz": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "t10k-images-idx3-ubyte.gz": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "t10k-labels-idx1-ubyte.gz": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        },
    ),
    "cifar-10": Download(
        ("https://www.cs.toronto.edu/~kriz/",),
        {"cifar-10-binary.tar.gz": "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
    ),
}
NAMES = ("digits", *DOWNLOADS)

_CHUNK_BYTES = 64 << 10


def is_named(spec: str) -> bool:
    """A path that exists goes before a name."""
    return spec in NAMES and not Path(spec).exists()


def digits(request: Request) -> Contents:
    from sklearn.datasets import load_digits

    bunch, own = load_digits(), Range(0.0, 16.0)
    # As bytes, they are as bright for a model of any range. One that is fitted on them still takes arrays in 0..16.
    pictures = replace(array_pictures(as_bytes(bunch.images[..., None], own), request.origin("train")), known_range=own)
    return Contents({"train": RawSplit(pictures, bunch.target.tolist())})


def downloaded(name: str) -> Tree:
    tree: Tree = {}
    for file in DOWNLOADS[name].checksums:
        path = _fetched(name, file)
        tree |= listed(path) if is_archive(path) else {file: File(path)}
    return tree


def _fetched(name: str, file: str) -> str:
    import pooch

    folder = Path(os.environ.get("PIXHOP_DATA") or pooch.os_cache("pixhop")) / name
    mirrors, checksums = DOWNLOADS[name]
    for mirror in mirrors:
        try:
            return pooch.retrieve(mirror + file, f"sha256:{checksums[file]}", file, folder, downloader=_download)
        except ValueError:
            cause = "its checksum is wrong"
        except OSError as error:
            cause = reason(error) if error.errno else f"no answer ({type(error).__name__})"
    raise PixhopError(f"cannot download {mirrors[0]}{file}: {cause}. You can put the file in {folder} yourself")


def _download(url: str, path: str, _: object) -> None:
    """With a progress bar, as CIFAR-10's one host can take an hour."""
    import requests

    with requests.get(url, stream=True, timeout=30) as response, Path(path).open("wb") as file:
        response.raise_for_status()
        chunks = -(-int(response.headers.get("Content-Length", 0)) // _CHUNK_BYTES) or None
        file.writelines(progress.track(response.iter_content(_CHUNK_BYTES), f"Downloading {Path(url).name}", chunks))
