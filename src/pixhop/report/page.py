"""One offline HTML file from a template. Users' text is escaped, and figures and pictures are embedded.

A template extends base.html and fills its `content` block. Its filters are `figure(description)` for a
Matplotlib figure, `picture` for the `src` of a uint8 picture, `percent`, `between`, `commas` and `size`.
"""

import base64
import io
import os
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup
from PIL import Image

from pixhop import __version__
from pixhop.arrays import Array
from pixhop.files import write_text
from pixhop.report import wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GREEN, ORANGE, BLUE, GREY = "#13795b", "#c8551b", "#2b62b8", "#66707a"


def write_page(path: str | os.PathLike[str], template: str, *, title: str, **values: Any) -> None:
    write_text(path, _environment().get_template(template).render(title=title, version=__version__, **values))


def chart(x_label: str = "", y_label: str = "", size: tuple[float, float] = (4.6, 3.1)) -> "Axes":
    """Axes in the pages' style, at a size whose text stays legible on a phone. Pass `axes.figure` to the template.

    Give users' text to Matplotlib with `parse_math=False`.
    """
    from matplotlib.figure import Figure

    axes = Figure(figsize=size, layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.set_prop_cycle(color=[GREEN, ORANGE, BLUE, GREY])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ec")
    axes.set_axisbelow(True)
    return axes


def picture_uri(pixels: Array, kind: str = "png") -> str:
    """A data URI of uint8 pixels: height x width, with or without 1 or 3 channels."""
    buffer = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(buffer, kind)
    return _uri(f"image/{kind}", buffer)


def figure_tag(figure: "Figure", description: str) -> Markup:
    """An <img> of the figure as SVG. Draw thousands of points with `rasterized=True`."""
    import matplotlib

    buffer = io.BytesIO()
    # Text stays text, so the browser's fonts draw the scripts that Matplotlib's font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pixhop"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", dpi=160, metadata={"Date": None})
    return Markup('<img class="figure" src="{}" alt="{}">').format(_uri("image/svg+xml", buffer), description)


def _uri(kind: str, buffer: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pixhop.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure=figure_tag,
        picture=picture_uri,
        percent=wording.percent,
        between=wording.between,
        commas=wording.commas,
        size=wording.size,
    )
    return environment
