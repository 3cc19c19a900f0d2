"""The named sets, downloaded from a server on loopback."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from data.makers import NUMBERS, PIXELS, idx, rows_of, write

from pixhop import PixhopError
from pixhop.data import named
from pixhop.data.loading import load_dataset

FILES = {"train-images-idx3-ubyte.gz": idx(PIXELS, True), "train-labels-idx1-ubyte.gz": idx(NUMBERS, True)}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that the second mirror serves. The first has nothing."""
    folder = write(tmp_path / "site/second", FILES)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mirrors = tuple(f"http://127.0.0.1:{server.server_port}/{name}/" for name in ("first", "second"))
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        monkeypatch.setitem(named.DOWNLOADS, "mnist", named.Download(mirrors, checksums))
        monkeypatch.setenv("PIXHOP_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield folder
        server.shutdown()


def test_downloaded_once_from_the_mirror_that_has_it(served):
    load_dataset("mnist")
    for file in served.iterdir():
        file.unlink()
    dataset = load_dataset("mnist")
    assert (dataset.name, rows_of(dataset, dataset.train)) == ("mnist", list(enumerate(NUMBERS)))


def test_a_download_shows_its_progress(served, monkeypatch):
    bars = []
    monkeypatch.setattr(named.progress, "track", lambda items, *bar: bars.append(bar) or items)
    load_dataset("mnist")
    assert bars == [(f"Downloading {name}", 1) for name in FILES]


def test_a_wrong_download_is_not_kept(served, tmp_path):
    write(served, {"train-images-idx3-ubyte.gz": idx(PIXELS[::-1], True)})
    with pytest.raises(PixhopError, match="checksum is wrong"):
        load_dataset("mnist")
    assert not list((tmp_path / "cache/mnist").iterdir())


def test_digits_and_a_manifest_into_them(tmp_path):
    digits = load_dataset("digits")
    pictures = digits.train.inputs
    assert (len(pictures), pictures.shape, pictures.range.white, digits.test) == (1797, (8, 8, 1), 16, None)
    write(tmp_path, {"m.csv": f"path,label\n{pictures.names[7]},a\n{pictures.names[3]},b\n"})
    again = load_dataset(tmp_path / "m.csv").train.inputs
    assert again.fingerprints().tolist() == pictures.fingerprints()[[7, 3]].tolist()
