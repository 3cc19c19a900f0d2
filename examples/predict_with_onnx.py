"""Labels pictures with an exported model. It needs ONNX Runtime and Pillow, and not pixhop.

pixhop export parts.pixhop --to onnx -o parts.onnx
python examples/predict_with_onnx.py parts.onnx parts/nut/0000.png
"""

import json
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

model_file, *paths = sys.argv[1:]
session = onnxruntime.InferenceSession(model_file)
metadata = session.get_modelmeta().custom_metadata_map
classes, preparation = json.loads(metadata["classes"]), json.loads(metadata["preparation"])
height, width, channels = (preparation[key] for key in ("height", "width", "channels"))


def read(path):
    """The picture as training saw it: upright, with 8 bits, and with white behind whatever is transparent."""
    with Image.open(path) as file:
        if not file.mode.startswith(("I", "F")) and any(";16" in str(tile.args) for tile in file.tile):
            sys.exit(f"{path}: Pillow drops half the bits of 16-bit colour: read it with a library such as OpenCV")
        picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith(("I", "F")):  # 16-bit or float, which convert() would clip at 255
        values, black, white = np.asarray(picture, np.float32), preparation.get("black", 0), preparation["white"]
        if white == 255:  # the model learned from 8-bit pictures, so this one brings its own range
            white = next((usual for usual in (1, 255, 4095) if values.max() <= usual), 65535)
        scaled = (values - black) * (255 / (white - black))
        picture = Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))
    layer = picture.convert("RGBA")
    opaque, alpha = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer), layer.getchannel("A")
    if np.min(opaque) >= 240 and np.min(alpha) == 0:  # white strokes would vanish, so they are drawn in black
        opaque = ImageOps.invert(alpha) if np.any(alpha) else layer
    return np.asarray(opaque.convert("RGB"))


def kept(values):
    """The region of interest, and then its middle if the model crops."""
    left, top, across, down = preparation.get("roi") or (0, 0, 1, 1)
    rows, columns = np.array([top, top + down]) * len(values), np.array([left, left + across]) * values.shape[1]
    values = values[slice(*(rows + 0.5).astype(int)), slice(*(columns + 0.5).astype(int))]
    if not preparation["crop"]:
        return values
    h, w = values.shape[:2]
    rows, columns = max(1, min(h, w * height // width)), max(1, min(w, h * width // height))
    return values[(h - rows) // 2 :, (w - columns) // 2 :][:rows, :columns]


def shares(n, m):
    """How much each of n pixels weighs on each of m, by the rule in the model's metadata."""
    distances = abs((2 * np.arange(n) + 1) * m - (2 * np.arange(m)[:, None] + 1) * n)
    area = preparation.get("resize") == "area"
    weights = (max(n, m) + m - distances).clip(0, 2 * m) if area else (2 * max(n, m) - distances).clip(0)
    return weights / weights.sum(axis=1, keepdims=True)


for path in paths:
    values = kept(read(path))
    means = shares(len(values), height) @ values.transpose(2, 0, 1) @ shares(values.shape[1], width).T
    picture = Image.fromarray((means.transpose(1, 2, 0) + 0.5).astype(np.uint8))
    pixels = np.asarray(picture.convert("L" if channels == 1 else "RGB"))
    outputs = session.run(None, {"pictures": pixels.reshape(1, height, width, channels)})
    answer = {output.name: values[0] for output, values in zip(session.get_outputs(), outputs, strict=True)}
    guess = answer.get("guess", answer["probabilities"].argmax())
    label = "unknown" if answer.get("unknown") else classes[guess]
    print(path, label, f"{answer['probabilities'][guess]:.3f}", sep="\t")
