"""Feature extraction against the machine's GEMM rate, prediction against the peer in ONNX Runtime, and start-up.

    python benchmarks/prediction.py MODEL...

The peer has the model's working size. Its weights are random, which its time does not depend on.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
import torch
from cnn_peer import Peer
from PIL import Image
from remembered import print_table

import pixhop
from pixhop import threads


def seconds(work, calls=1, turns=3):
    work()
    time.sleep(0.2)  # other libraries' threads spin for a while after their last task
    times = []
    for _ in range(turns):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        times.append((time.perf_counter() - start) / calls)
    return median(times)


def gemm_rate():
    """Multiply-adds a second on all cores: the better of NumPy's BLAS and PyTorch's."""
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    return max(2048**3 / seconds(lambda a=a: a @ a) for a in (square, torch.from_numpy(square)))


def peer_session(pixels, classes, count):
    graph, options = io.BytesIO(), onnxruntime.SessionOptions()
    network, names = Peer(pixels, classes).eval(), {"input_names": ["x"], "dynamic_axes": {"x": {0: "count"}}}
    torch.onnx.export(network, (torch.tensor(pixels[:1]),), graph, dynamo=False, **names)
    options.intra_op_num_threads = count
    return onnxruntime.InferenceSession(graph.getvalue(), options)


def measured(path, gemm):
    classifier = pixhop.load(path)
    model, cores = classifier.model_, threads.count()
    pixels = np.random.default_rng(0).integers(256, size=(10_000, *model.preparation.shape), dtype=np.uint8)
    with threads.limited(1):
        serial = seconds(lambda: model.features(pixels[:4000]))
    parallel = seconds(lambda: model.features(pixels[:4000]))
    extraction = model.macs - sum(affine.weights.size for affine in model.head.rounds[0].affines)
    row = [path.stem, f"{4000 * extraction / parallel / gemm:.0%}", f"{serial / parallel:.2f}"]
    ours = seconds(lambda: classifier.predict_proba(pixels[:1]), 500)
    for count in 1, cores:
        session = peer_session(pixels, len(model.head.classes), count)
        theirs = seconds(lambda session=session: session.run(None, {"x": pixels[:1]}), 500)
        row.append(f"{ours * 1e6:.0f} / {theirs * 1e6:.0f}")
    # The peer is quickest on batches that stay in the cache.
    theirs = seconds(lambda: [session.run(None, {"x": batch}) for batch in np.split(pixels, 200)], turns=1)
    return [*row, f"{seconds(lambda: classifier.predict_proba(pixels), turns=1):.2f} / {theirs:.2f}"]


def command_seconds(*arguments):
    line = [sys.executable, "-m", "pixhop", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    models, gemm = parser.parse_args().models, gemm_rate()
    title = f"GEMM: {2 * gemm / 1e9:.0f} GFLOP/s. Pairs are pixhop / peer."
    header = ["model", "extraction, of GEMM", "threads' gain", "one picture, µs", "with the peer on all cores"]
    print_table(title, [*header, "10,000, s"], [measured(path, gemm) for path in models])
    with tempfile.TemporaryDirectory() as folder:
        Image.radial_gradient("L").save(picture := Path(folder, "one.png"))
        print(f"pixhop predict on one file: {command_seconds('predict', models[0], picture):.2f} s")
    print(f"pixhop --help: {command_seconds('--help'):.2f} s")


if __name__ == "__main__":
    main()
