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

for path in paths:
    with Image.open(path) as picture:
        upright = ImageOps.exif_transpose(picture).convert("L" if channels == 1 else "RGB")
    # Pillow's BILINEAR is within one level of the rule that the model was trained with.
    pixels = np.asarray(resize(upright, (width, height), Image.Resampling.BILINEAR))
    ((probabilities,),) = session.run(None, {"pictures": pixels.reshape(1, height, width, channels)})
    print(path, classes[probabilities.argmax()], f"{probabilities.max():.3f}", sep="\t")
