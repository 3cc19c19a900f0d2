"""Makes docs/figures/inspection.png from the model and the drawn gaskets of docs/inspection.md.

python benchmarks/inspection_figure.py gaskets.pixhop gaskets docs/figures/inspection.png
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

KINDS = {"crack": "A crack", "chip": "A chip", "good": "A good part"}
SIDE, GAP, CAPTION = 160, 16, 40

model, data, output = sys.argv[1:]
figure = Image.new("RGB", (len(KINDS) * (2 * SIDE + GAP) + GAP, GAP + SIDE + CAPTION), "white")
pen, font = ImageDraw.Draw(figure), ImageFont.load_default(18)
with tempfile.TemporaryDirectory() as folder:
    pictures = [Path(data, "test", kind, "000.png") for kind in KINDS]
    command = [sys.executable, "-m", "pixhop", "predict", model, *pictures, "--explain", folder, "--json"]
    answers = map(json.loads, subprocess.check_output(command).splitlines())
    for at, (title, answer) in enumerate(zip(KINDS.values(), answers, strict=True)):
        left = GAP + at * (2 * SIDE + GAP)
        with Image.open(answer["explanation"]) as pair:
            figure.paste(pair.resize((2 * SIDE, SIDE), Image.Resampling.LANCZOS), (left, GAP))
        caption = f"{title}: {answer['label']}, score {answer['score']:,}"
        pen.text((left + SIDE, GAP + SIDE + CAPTION // 2), caption, "black", font, anchor="mm")
figure.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(output, optimize=True)
