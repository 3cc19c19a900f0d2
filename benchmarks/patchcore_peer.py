"""PatchCore (Roth et al., 2022) on ResNet-18, in PyTorch.

It keeps 1% of the windows, the paper's quickest setting, and scores a picture by its farthest window.
"""

import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from pixhop.arrays import Array, Pixels

SIDE = 224
_CORESET_SHARE, _PROJECTED = 0.01, 128
_MEAN, _DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class PatchCore:
    def __init__(self) -> None:
        self.weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    @torch.inference_mode()
    def fit(self, pixels: Pixels) -> None:
        windows = torch.cat([self._windows(batch).flatten(0, 1) for batch in torch.from_numpy(pixels).split(8)])
        self.memory = windows[_coreset(windows, round(_CORESET_SHARE * len(windows)))]

    @torch.inference_mode()
    def scores(self, pixels: Pixels) -> Array:
        pictures = (windows for batch in torch.from_numpy(pixels).split(8) for windows in self._windows(batch))
        return torch.stack([torch.cdist(windows, self.memory).amin(1).max() for windows in pictures]).numpy()

    def _windows(self, pixels: Tensor) -> Tensor:
        """Pictures x places x channels, from the second and third layers."""
        maps = ((pixels.expand(-1, -1, -1, 3) / 255 - _MEAN) / _DEVIATION).permute(0, 3, 1, 2)
        maps, layers = F.max_pool2d(self._convolve(maps, "conv1", "bn1", 2).relu_(), 3, 2, 1), []
        for layer in 1, 2, 3:
            maps = self._block(self._block(maps, f"layer{layer}.0", min(layer, 2)), f"layer{layer}.1", 1)
            layers.append(maps)
        fine, coarse = (F.avg_pool2d(each, 3, 1, 1) for each in layers[1:])
        return torch.cat([fine, F.interpolate(coarse, fine.shape[2:], mode="bilinear")], 1).flatten(2).mT

    def _block(self, maps: Tensor, name: str, stride: int) -> Tensor:
        inner = self._convolve(maps, f"{name}.conv1", f"{name}.bn1", stride).relu_()
        if stride > 1:
            maps = self._convolve(maps, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self._convolve(inner, f"{name}.conv2", f"{name}.bn2", 1).add_(maps).relu_()

    def _convolve(self, maps: Tensor, convolution: str, norm: str, stride: int) -> Tensor:
        filters = self.weights[f"{convolution}.weight"]
        statistics = (self.weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return F.batch_norm(F.conv2d(maps, filters, None, stride, filters.shape[-1] // 2), *statistics)


def _coreset(windows: Tensor, count: int) -> list[int]:
    """Greedily, the window that is farthest from those chosen so far, in a random projection."""
    points = windows @ torch.randn(windows.shape[1], _PROJECTED, generator=torch.Generator().manual_seed(0))
    norms, nearest, chosen = points.square().sum(1), torch.full((len(points),), torch.inf), [0]
    while len(chosen) < count:
        squares = torch.addmv(norms + norms[chosen[-1]], points, points[chosen[-1]], alpha=-2)
        chosen.append(int(torch.minimum(nearest, squares, out=nearest).argmax()))
    return chosen
