"""Prediction against the peer in ONNX Runtime, and start-up.

    python benchmarks/prediction.py MODEL...

The peer works at 32 pixels a side at the most, as it does in training.py, whatever the model's size.
Its weights are random, which its time does not depend on.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
import torch
from cnn_peer import Peer
from onnxruntime import quantization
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


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, pixels):
        self.batches = iter([{"x": pixels}])

    def get_next(self):
        return next(self.batches, None)


def peer_sessions(pixels, classes, count):
    """In float32 and in int8, on this many threads."""
    with tempfile.TemporaryDirectory() as folder:
        real, small = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        network, names = Peer(pixels, classes).eval(), {"input_names": ["x"], "dynamic_axes": {"x": {0: "count"}}}
        torch.onnx.export(network, (torch.tensor(pixels[:1]),), real, dynamo=False, **names)
        quantization.quantize_static(
            real, small, Calibration(pixels[:50]), activation_type=quantization.QuantType.QUInt8
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = count
        return [onnxruntime.InferenceSession(path, options) for path in (real, small)]


def measured(path):
    classifier = pixhop.load(path)
    model, classes = classifier.model_, len(classifier.classes_)
    pixels = np.random.default_rng(0).integers(256, size=(10_000, *model.preparation.shape), dtype=np.uint8)
    small = np.ascontiguousarray(pixels[:, :32, :32])
    one = [seconds(partial(session.run, None, {"x": small[:1]}), 300) for session in peer_sessions(small, classes, 1)]
    # The peer is quickest on batches that stay in the cache.
    many = [
        seconds(lambda session=session: [session.run(None, {"x": batch}) for batch in np.split(small, 200)], turns=1)
        for session in peer_sessions(small, classes, threads.count())
    ]
    ours = (
        seconds(partial(classifier.predict_proba, pixels[:1]), 300),
        seconds(partial(classifier.predict_proba, pixels), turns=1),
    )
    return [
        path.stem,
        " / ".join(f"{each * 1e6:.0f}" for each in (ours[0], *one)),
        f"{min(one) / ours[0]:.2f}",
        " / ".join(f"{each:.2f}" for each in (ours[1], *many)),
        f"{min(many) / ours[1]:.2f}",
    ]


def command_seconds(*arguments):
    line = [sys.executable, "-m", "pixhop", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    models = parser.parse_args().models
    header = ["model", "one picture on one thread, µs", "speed-up", "10,000 on all threads, s", "speed-up"]
    print_table("Times are pixhop / the peer in float32 / in int8.", header, list(map(measured, models)))
    with tempfile.TemporaryDirectory() as folder:
        Image.radial_gradient("L").save(picture := Path(folder, "one.png"))
        print(f"pixhop predict on one file: {command_seconds('predict', models[0], picture):.2f} s")
    print(f"pixhop --help: {command_seconds('--help'):.2f} s")


if __name__ == "__main__":
    main()
