"""A picture of each cluster."""

import math
import re
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pixhop.arrays import Pixels
from pixhop.cluster.clustering import Clustering
from pixhop.data.pictures import Pictures
from pixhop.files import replacing
from pixhop.reduce.inputs import sized_within

_COLUMNS, _SIDE, _GAP = 10, 96, 4
_MAKER = "pixhop cluster"


def write_sheets(folder: Path, pictures: Pictures, clustering: Clustering) -> None:
    """Up to a hundred pictures a cluster, drawn evenly from its most typical to its least."""
    view, count, written = sized_within(pictures, _SIDE), int(clustering.clusters.max()) + 1, set()
    stamp = PngInfo()
    stamp.add_text("Software", _MAKER)
    order = np.argsort(clustering.distances, kind="stable")
    for number in range(count):
        members = order[clustering.clusters[order] == number]
        shown = members[np.linspace(0, len(members) - 1, min(len(members), _COLUMNS**2)).round().astype(np.intp)]
        path = folder / f"cluster-{number:0{len(str(count - 1))}}.png"
        with replacing(path) as file:
            _sheet(pictures.take(shown).prepared(view)).save(file, "png", pnginfo=stamp)
        written.add(path)
    for path in set(folder.iterdir()) - written:
        if _is_sheet(path):  # of an earlier run with more clusters
            path.unlink()


def _sheet(pixels: Pixels) -> Image.Image:
    zoom = _SIDE // max(pixels.shape[1:3])
    height, width = (zoom * side + _GAP for side in pixels.shape[1:3])
    size = width * min(len(pixels), _COLUMNS) + _GAP, height * math.ceil(len(pixels) / _COLUMNS) + _GAP
    sheet = Image.new("RGB", size, "#c8ccd0")
    for at, picture in enumerate(pixels.repeat(zoom, axis=1).repeat(zoom, axis=2)):
        tile = Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture)
        sheet.paste(tile, (at % _COLUMNS * width + _GAP, at // _COLUMNS * height + _GAP))
    return sheet


def _is_sheet(path: Path) -> bool:
    if not re.fullmatch(r"cluster-\d+\.png", path.name):
        return False
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Software") == _MAKER
    except OSError:
        return False
