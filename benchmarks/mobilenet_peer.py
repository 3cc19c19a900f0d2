"""The peer for photographs: MobileNetV4 frozen in PyTorch's float32, under linear discriminant analysis."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from pixhop.learn.filters.mobilenet import FILE, REPOSITORY

POOLED = ("blocks.2.5.wide", "blocks.3.0.wide", "blocks.4.0")
PENALTY, BATCH = 0.1, 32


class Peer:
    def __init__(self):
        tensors, self.layers = load_file(hf_hub_download(REPOSITORY, FILE)), {}
        for key in [key for key in tensors if key.endswith("conv.weight")] + ["conv_stem.weight"]:
            name = key.removesuffix(".weight").removesuffix(".conv")
            norm = "bn1" if name == "conv_stem" else f"{name}.bn" if "w_" in name else f"{name}.bn1"
            mean, variance, scale, shift = (
                tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
            )
            self.layers[name] = fuse_conv_bn_weights(tensors[key], None, mean, variance, 1e-5, scale, shift)
        self.blocks = sorted({".".join(name.split(".")[:3]) for name in self.layers} - {"conv_stem"})

    def layer(self, name, maps, stride=1):
        filters, bias = self.layers[name]
        groups = len(filters) if "dw_" in name else 1
        maps = functional.conv2d(maps, filters, bias, stride, filters.shape[2] // 2, groups=groups)
        return maps if name.endswith(("dw_start", "pw_proj")) else maps.relu_()

    def pooled(self, pixels):
        colours = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        maps, made = self.layer("conv_stem", colours.permute(0, 3, 1, 2), 2), {}
        for block in self.blocks:
            halves = block.endswith(".0") and block != self.blocks[-1]
            if block in self.layers:
                maps = made[block] = self.layer(block, maps, 1 + halves)
                continue
            wide = maps
            for part in "dw_start", "pw_exp", "dw_mid":
                if f"{block}.{part}" in self.layers:
                    wide = self.layer(f"{block}.{part}", wide, 1 + (halves and part == "dw_mid"))
            narrow, made[f"{block}.wide"] = self.layer(f"{block}.pw_proj", wide), wide
            maps = narrow if halves else maps + narrow
        return torch.cat([made[name].mean((2, 3)) for name in POOLED], 1).sqrt()

    @torch.no_grad()
    def features(self, pixels):
        """The roots of the means of the POOLED maps, from count x height x width x channels bytes."""
        return torch.cat([self.pooled(batch) for batch in torch.from_numpy(pixels).split(BATCH)])

    def fit(self, pixels, labels):
        table, labels = self.features(pixels), torch.from_numpy(labels)
        deviations = table.std(0)
        self.gains = 1 / (deviations + 0.3 * deviations.mean())
        table, members = table * self.gains, functional.one_hot(labels).float()
        means = members.T @ table / members.sum(0)[:, None]
        scatter = torch.cov((table - members @ means).T, correction=0) + PENALTY * torch.eye(table.shape[1])
        self.weights = torch.linalg.solve(scatter, means.T)
        self.bias = -(means @ self.weights).diagonal() / 2
        return self

    def predict(self, pixels):
        return (self.features(pixels) * self.gains @ self.weights + self.bias).argmax(1).numpy()
