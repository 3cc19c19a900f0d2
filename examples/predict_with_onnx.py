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
resize = ImageOps.fit if preparation["crop"] else Image.Image.resize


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
    return opaque.convert("L" if channels == 1 else "RGB")


for path in paths:
    # Pillow's BILINEAR is within one level of the rule that the model was trained with.
    pixels = np.asarray(resize(read(path), (width, height), Image.Resampling.BILINEAR))
    ((probabilities,),) = session.run(None, {"pictures": pixels.reshape(1, height, width, channels)})
    print(path, classes[probabilities.argmax()], f"{probabilities.max():.3f}", sep="\t")
