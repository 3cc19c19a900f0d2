"""One picture through exported C at -O3 -march=native, against MLPerf Tiny's ResNet-8 in ONNX Runtime on one thread.

    python benchmarks/export_speed.py benchmarks/work/*-tiny.pixhop

The network runs in float32 and in int8, and the faster of the two counts. Its weights are random, which its time does
not depend on. All take turns, and each reports its median.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from pixhop.export.c import c_files
from pixhop.export.folder import write_folder
from pixhop.export.runners import c_runner
from pixhop.model.file import load_model

PICTURES, TURNS = 500, 7


def resnet8() -> bytes:
    """A stem and three residual stacks of 16, 32 and 64 channels, with batch normalisation folded in: 12.5 M MACs."""
    rng, nodes, constants = np.random.default_rng(0), [], []

    def node(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"value_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def random(*shape: int) -> str:
        values = rng.normal(0, 0.1, shape).astype(np.float32)
        constants.append(numpy_helper.from_array(values, f"constant_{len(constants)}"))
        return constants[-1].name

    def convolved(maps: str, inputs: int, outputs: int, window: int = 3, stride: int = 1) -> str:
        weights, bias = random(outputs, inputs, window, window), random(outputs)
        return node("Conv", maps, weights, bias, strides=[stride] * 2, pads=[window // 2] * 4)

    maps = node("Relu", convolved("picture", 3, 16))
    for inputs, outputs, stride in (16, 16, 1), (16, 32, 2), (32, 64, 2):
        branch = convolved(node("Relu", convolved(maps, inputs, outputs, 3, stride)), outputs, outputs)
        maps = node("Relu", node("Add", branch, maps if stride == 1 else convolved(maps, inputs, outputs, 1, stride)))
    answer = node("Softmax", node("Gemm", node("Flatten", node("GlobalAveragePool", maps)), random(64, 10), random(10)))
    given = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, 3, 32, 32])
    made = helper.make_tensor_value_info(answer, TensorProto.FLOAT, [1, 10])
    graph = helper.make_graph(nodes, "resnet8", [given], [made], constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def quantised(network: bytes) -> bytes:
    """By ONNX Runtime's own static quantisation, with unsigned activations, which are its fastest on x86."""
    batches = iter([{"picture": np.random.default_rng(0).random((1, 3, 32, 32), np.float32)}])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        given.write_bytes(network)
        quantize_static(given, made, reader, QuantFormat.QOperator, activation_type=QuantType.QUInt8)
        return made.read_bytes()


def peer_timer(network: bytes) -> Callable[[], float]:
    """Input and output are bound once, so that Python adds as little as it can to the peer's time."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_cpu_input("picture", np.random.default_rng(0).random((1, 3, 32, 32), np.float32))
    binding.bind_output(session.get_outputs()[0].name)

    def seconds() -> float:
        start = time.process_time()
        for _ in range(PICTURES):
            session.run_with_iobinding(binding)
        return time.process_time() - start

    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    files, peers = parser.parse_args().models, [peer_timer(resnet8()), peer_timer(quantised(resnet8()))]
    print("| Model | MACs | C, µs | ResNet-8 in float32 | in int8 | Times as fast |\n|---|---:|---:|---:|---:|---:|")
    for file in files:
        model = load_model(file)
        pixels = np.random.default_rng(0).integers(0, 256, (PICTURES, *model.preparation.shape), np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            write_folder(Path(folder), c_files(model, "model"), "model")
            with c_runner(model, Path(folder), "model") as run:
                turns = [(run(pixels).seconds, *(seconds() for seconds in peers)) for _ in range(TURNS)]
        ours, floats, integers = np.median(turns, axis=0) / PICTURES * 1e6
        times = f"{ours:.0f} | {floats:.0f} | {integers:.0f} | {min(floats, integers) / ours:.2f}"
        print(f"| {file.stem} | {model.macs / 1e6:.2f} M | {times} |")


if __name__ == "__main__":
    main()
