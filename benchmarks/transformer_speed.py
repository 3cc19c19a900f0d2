"""PixelHop++, DFT and HOG against their plain formulas, and PixelHop++'s peak memory on all of MNIST.

python benchmarks/transformer_speed.py DATA/mnist
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from pixhop import DFT, HOG, PixelHop
from pixhop.data.loading import load_dataset
from pixhop.model.preparation import Preparation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import formulas

COUNT = 10_000
CHANNELS = (25, 256, 652)
BATCH = 100  # NumPy transforms fastest in small batches


def timed(function, repeats=1):
    """The result, and the least seconds that it took."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def pixels_of(split):
    return split.inputs.prepared(Preparation(height=28, width=28, channels=1))


def peak_memory(folder):
    data = load_dataset(folder)
    features = PixelHop(channels=CHANNELS).fit_transform(np.concatenate([pixels_of(data.train), pixels_of(data.test)]))
    return features.shape, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def report(task, ours, peer, difference):
    print(f"| {task} | {ours:.3f} | {peer:.2f} | {peer / ours:.1f}× | {difference:.0e} |")


def main():
    from skimage.feature import hog

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mnist", type=Path)
    folder = parser.parse_args().mnist
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        shape, mebibytes = fresh.submit(peak_memory, folder).result()
    split = load_dataset(folder).train.take(slice(COUNT))
    pixels, labels = pixels_of(split), split.labels
    pictures = pixels / np.float32(255)
    print(f"| {COUNT:,} pictures | pixhop, s | Peer, s | Ratio | Largest difference |\n|---|---|---|---|---|")

    transformer, ours = timed(lambda: PixelHop(channels=CHANNELS, max_pictures=COUNT).fit(pixels), 3)
    (hops, energies), peer = timed(lambda: formulas.fit_pixelhop(pictures, CHANNELS, pad=2))
    report("PixelHop++, fit on all", ours, peer, np.abs(transformer.energies_[-1] - energies).max())

    features, ours = timed(lambda: transformer.transform(pixels), 3)
    batches = np.split(pictures, COUNT // BATCH)
    expected, peer = timed(lambda: np.concatenate([formulas.pixelhop(batch, hops, pad=2) for batch in batches]))
    signs = np.sign((features * expected).sum(axis=0))
    report("PixelHop++, transform", ours, peer, np.abs(features * signs - expected).max())

    dft, ours = timed(lambda: DFT().fit(features, labels), 5)
    losses, peer = timed(lambda: formulas.dft(features, labels), 5)
    report(f"DFT of {features.shape[1]} features", ours, peer, np.abs(dft.losses_ - losses).max())

    gradients, ours = timed(lambda: HOG(cell=7).fit_transform(pixels), 3)
    expected, peer = timed(lambda: np.array([hog(picture[..., 0], 9, (7, 7), (2, 2)) for picture in pixels]))
    report("HOG, against scikit-image", ours, peer, np.abs(gradients - expected).max())
    print(f"\n{shape[0]:,} pictures to {shape[1]} features each: a peak of {mebibytes:.0f} MiB for the whole process.")


if __name__ == "__main__":
    main()
