"""MobileNetV4 (Qin et al., 2024) from a file in timm's layout, as convolutions in floats with batch norm folded in."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pixhop.arrays import Array, Floats
from pixhop.errors import PixhopError, import_extra, require
from pixhop.options import Pretrained

REPOSITORY, FILE = "timm/mobilenetv4_conv_small.e2400_r224_in1k", "model.safetensors"
SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"
ORIGIN = (
    f"{REPOSITORY} on the Hugging Face hub, trained by Ross Wightman on ImageNet-1k, "
    "under the Apache License 2.0 (https://www.apache.org/licenses/LICENSE-2.0)"
)
MAX_FILE_BYTES = 256 << 20  # the hub's file has 15 MB

# The network reads (pixel - MEAN) / DEVIATION.
MEAN, DEVIATION = 255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])
_BLOCKS = (2, 2, 6, 6, 1)  # in each of its stages; the first block of all but the last stage halves the maps
_EPSILON = 1e-5


@dataclass(frozen=True, eq=False, kw_only=True)
class Convolution:
    """It pads with zeros by half its window.

    The last of a block has the block's name, such as `blocks.2.5`. The rectified one before it is `blocks.2.5.wide`.
    """

    name: str
    weights: Floats  # window x window x inputs x outputs
    bias: Floats
    # Batch norm tells the mean and the deviation of its sums on the pictures that the network was trained on.
    mean: Floats
    deviation: Floats
    depthwise: bool = False
    stride: int = 1
    rectified: bool = True
    skip: int = 0  # the output of the convolution this many places back is added

    @property
    def window(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class Network:
    origin: str  # and its licence, for the notice in an exported model
    convolutions: tuple[Convolution, ...]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.convolutions]

    def cut(self, name: str) -> Self:
        """Up to this convolution, and with it."""
        return replace(self, convolutions=self.convolutions[: self.names.index(name) + 1])


def load(pretrained: Pretrained) -> Network:
    """From the hub for True, or else from this file, which may hold other weights in the same layout."""
    require(isinstance(pretrained, bool | str | os.PathLike), "pretrained is True, False or a file's path")
    safetensors, reader = (import_extra(name, "pretrained") for name in ("safetensors", "safetensors.numpy"))
    path = _downloaded() if isinstance(pretrained, bool) else Path(pretrained).expanduser()
    require(path.is_file(), f"{path}: there is no such file of weights")
    require(path.stat().st_size <= MAX_FILE_BYTES, f"{path}: a file of weights has at most {MAX_FILE_BYTES >> 20} MiB")
    content = path.read_bytes()
    known = hashlib.sha256(content).hexdigest() == SHA256
    if isinstance(pretrained, bool) and not known:
        raise PixhopError(f"the downloaded weights are damaged: delete {path.resolve()} and try again")
    try:
        return Network(
            ORIGIN if known else f"the file {path.name}, under its own licence", _convolutions(reader.load(content))
        )
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise PixhopError(f"{path}: it is damaged, or is no safetensors file in the layout of {REPOSITORY}") from error


def _downloaded() -> Path:
    """The hub is asked only if its cache lacks the file."""
    hub = import_extra("huggingface_hub", "pretrained")
    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # its errors share no base, and differ with its version's HTTP library
        raise PixhopError(
            f"could not download {REPOSITORY} from the Hugging Face hub ({type(error).__name__}): "
            f"connect once, or fetch its {FILE} elsewhere and name that file"
        ) from error


def _convolutions(tensors: dict[str, Array]) -> tuple[Convolution, ...]:
    made = [replace(_folded(tensors, "stem", "conv_stem", "bn1", 3), stride=2)]
    for stage, blocks in enumerate(_BLOCKS):
        for block in range(blocks):
            stride = 2 if block == 0 and stage < len(_BLOCKS) - 1 else 1
            made += _block(tensors, f"blocks.{stage}.{block}", len(made[-1].bias), stride)
    return tuple(made)


def _block(tensors: dict[str, Array], name: str, inputs: int, stride: int) -> list[Convolution]:
    """One convolution, or an inverted bottleneck, which has a depthwise one before or after it widens, or both."""
    if f"{name}.conv.weight" in tensors:
        return [replace(_folded(tensors, name, f"{name}.conv", f"{name}.bn1", inputs), stride=stride)]
    made, channels = [], inputs
    for part in "dw_start", "pw_exp", "dw_mid", "pw_proj":
        own, depthwise = f"{name}.{part}", part.startswith("dw")
        if f"{own}.conv.weight" in tensors or not depthwise:
            folded = _folded(tensors, own, f"{own}.conv", f"{own}.bn", channels, depthwise)
            rectified = part in ("pw_exp", "dw_mid")
            made.append(replace(folded, stride=stride if part == "dw_mid" else 1, rectified=rectified))
            channels = len(folded.bias)
    *first, wide, last = made
    skip = len(made) if stride == 1 and channels == inputs else 0
    return [*first, replace(wide, name=f"{name}.wide"), replace(last, name=name, skip=skip)]


def _folded(
    tensors: dict[str, Array], name: str, convolution: str, norm: str, inputs: int, depthwise: bool = False
) -> Convolution:
    filters = tensors[f"{convolution}.weight"].astype(np.float32, copy=False).transpose(2, 3, 1, 0)
    scale, shift, mean, variance = (
        tensors[f"{norm}.{part}"].astype(np.float32).reshape(filters.shape[3])
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    window, outputs = len(filters), len(scale)
    expected = (window, window, 1, inputs) if depthwise else (window, window, inputs, outputs)
    require(filters.shape == expected and window % 2 and (variance >= 0).all(), f"{name} does not fit")
    gains = scale / np.sqrt(variance + _EPSILON)
    weights, bias = np.multiply(filters, gains, order="C"), shift - gains * mean
    require(np.isfinite(weights).all() and np.isfinite(bias).all(), f"{name} is not finite")
    return Convolution(name=name, weights=weights, bias=bias, mean=shift, deviation=np.abs(scale), depthwise=depthwise)
