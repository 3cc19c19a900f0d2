"""Time and memory to load a folder of pictures, beside plain Pillow on the same threads.

    python benchmarks/decoding.py photos SCRATCH    1,000 JPEGs of 12 megapixels
    python benchmarks/decoding.py files SCRATCH     500,000 PNGs of 28 x 28

The folder is made under SCRATCH on the first run, from ten generated pictures and hard links to them. So the disk's
speed plays no part, while every file is still opened and decoded.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from pixhop import threads
from pixhop.data.loading import load_dataset
from pixhop.model.preparation import Preparation

KINDS = {"photos": (1_000, (4000, 3000), "jpg", 20), "files": (500_000, (28, 28), "png", 10_000)}
CLASSES = 10
SIDE = 32


def make(folder, count, size, ending):
    rng = np.random.default_rng(0)
    for label in range(CLASSES):
        scene = Image.fromarray(rng.integers(20, 236, (30, 40, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
        # Grain brings a photo to a phone's 3 to 4 MB, and the file's size sets the time to decode it.
        picture = Image.fromarray(np.array(scene) // 8 * 7 + rng.integers(0, 16, (*size[::-1], 1), np.uint8))
        first = folder / str(label) / f"0.{ending}"
        first.parent.mkdir(parents=True)
        (picture if ending == "jpg" else picture.convert("L")).save(first, quality=90)
        for number in range(1, count // CLASSES):
            first.with_stem(str(number)).hardlink_to(first)


def with_pillow(path):
    with Image.open(path) as image:
        return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("scratch", type=Path)
    arguments = parser.parse_args()
    count, size, ending, sampled = KINDS[arguments.kind]
    folder = arguments.scratch / arguments.kind
    if not folder.exists():  # in a process of its own, so that its memory is not counted
        maker = multiprocessing.Process(target=make, args=(folder, count, size, ending))
        maker.start()
        maker.join()

    start = time.perf_counter()
    pictures = load_dataset(folder).train.inputs
    loaded = time.perf_counter()
    preparation = Preparation(height=SIDE, width=SIDE, channels=pictures.shape[2])
    for span in threads.spans(len(pictures), 2048):
        pictures.take(span).prepared(preparation)
    prepared = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))

    sample = pictures.take(slice(None, None, len(pictures) // sampled)).names
    before = time.perf_counter()
    list(threads.each(with_pillow, sample))
    peer = (time.perf_counter() - before) * len(pictures) / len(sample)

    print(f"{len(pictures):,} files of {Path(sample[0]).stat().st_size:,} bytes on {threads.count()} threads")
    print(f"load {loaded - start:.1f} s, prepare {prepared - loaded:.1f} s, peak memory {peak:.0f} MiB")
    print(f"Pillow's open and resize: {peer:.1f} s, from {len(sample):,} files; ratio {(prepared - start) / peer:.2f}")


if __name__ == "__main__":
    main()
