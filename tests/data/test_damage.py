"""Damaged and oversized input gives a clear error or the right result."""

import gzip
import io
import struct
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest
from data.makers import NAMES, NUMBERS, PIXELS, class_files, idx, npz, png, rows_of, tarred, write, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop import PixhopError
from pixhop.data.loading import load_dataset

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


@st.composite
def damaged(draw, content, changeable=None):
    """Cut, lengthened, with a piece missing, or with some of its first `changeable` bytes changed."""
    way, at = draw(st.sampled_from(["cut", "lengthen", "lose", "change"])), draw(st.integers(0, len(content) - 1))
    if way == "cut":
        return content[:at]
    if way == "lengthen":
        return content[:at] + draw(st.binary(min_size=1, max_size=9)) + content[at:]
    if way == "lose":
        return content[:at] + content[at + draw(st.integers(1, 9)) :]
    changed = bytearray(content)
    for at in draw(st.lists(st.integers(0, (changeable or len(content)) - 1), min_size=1, max_size=3)):
        changed[at] ^= draw(st.integers(1, 255))
    return bytes(changed)


def loaded(path):
    try:
        return load_dataset(path)
    except PixhopError as error:
        assert str(path) in str(error) and "\n" not in str(error)
        return None


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("victim", "header"), [(IMAGES, 16), (LABELS, 8)])
@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_idx(tmp_path_factory, packed, victim, header, data):
    # Without gzip there is no checksum, and a changed pixel is just another pixel.
    files = {IMAGES: idx(PIXELS, packed), LABELS: idx(NUMBERS, packed)}
    files[victim] = data.draw(damaged(files[victim], None if packed else header))
    if dataset := loaded(write(tmp_path_factory.getbasetemp() / "idx", files)):
        assert rows_of(dataset, dataset.train) == list(enumerate(NUMBERS))


CONTAINERS = {
    "a.npz": npz(np.savez_compressed, x=PIXELS, y=NAMES),
    "stored.npz": npz(x=PIXELS, y=NAMES),
    "a.zip": zipped(class_files()),
    "a.tar.gz": gzip.compress(tarred(class_files()), mtime=0),
}


@pytest.mark.parametrize("name", CONTAINERS)
@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_containers(tmp_path_factory, name, data):
    folder = write(tmp_path_factory.mktemp("damaged"), {name: data.draw(damaged(CONTAINERS[name]))})
    if dataset := loaded(folder / name):
        assert rows_of(dataset, dataset.train) == list(enumerate(NAMES)) or (
            dataset.problems and set(rows_of(dataset, dataset.train)) < set(enumerate(NAMES))
        )


def tar_claiming(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("cat/0.png")
    member.size, member.type = size, kind
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(4096))


def zip_of_zeros(name):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        for _ in range(300):
            member.write(bytes(1 << 20))
    return file.getvalue()


def npy_claiming(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


UNDER_A_CAP = """
import resource, sys
from pixhop import PixhopError
from pixhop.data.loading import load_dataset
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + (128 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
seconds = int(resource.getrusage(resource.RUSAGE_SELF).ru_utime) + 5
resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
for path in sys.argv[1:]:
    try:
        print("loaded", load_dataset(path).name)
    except PixhopError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_limits_hold_in_128_mib_and_five_seconds(tmp_path):
    zeros = zip_of_zeros("x.npy")
    files = {
        "wide/0.png": (png(9_000, 9_000, 8, 2, bytes(99)), "past the limit"),
        "wider/0.png": (png(10_000, 10_000, 8, 2, bytes(99)), "past the limit"),
        "huge/0.png": (png(60_000, 60_000, 8, 2, bytes(99)), "past the limit"),
        "thin/0.png": (png(70_000, 1, 8, 0, bytes(70_001)), "past the limit"),
        "zeros.zip": (zeros, "200 times"),
        "zeros.npz": (zeros, "200 times"),
        "claim.npz": (zipped({"x.npy": npy_claiming((1 << 20, 1 << 10, 1 << 10))}), "does not fit"),
        "claim.npy": (npy_claiming((1 << 20, 1 << 10, 1 << 10)), "cannot read"),
        "claim.tar.gz": (tar_claiming(1 << 40), "200 times"),
        "header.tar.gz": (tar_claiming(1 << 40, tarfile.GNUTYPE_LONGNAME), "past the limit"),
        f"idx/{IMAGES}.gz": (gzip.compress(struct.pack(">4I", 2051, 1 << 31, 28, 28)), "200 times"),
        "line.csv.gz": (gzip.compress(b"1," * (20 << 20), 1), "past the limit"),
        "classes.zip": (zipped({f"{name}/0.png": b"" for name in range(2001)}), "2,001 classes"),
    }
    write(tmp_path, {name: content for name, (content, _) in files.items()})
    paths = [tmp_path / name.partition("/")[0] for name in files]
    command = [sys.executable, "-W", "ignore:Image size", "-c", UNDER_A_CAP, *paths]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    for line, (_, message) in zip(done.stdout.splitlines(), files.values(), strict=True):
        assert message in line
