"""A thin network of random weights in MobileNetV4's layout, and its forward pass in plain NumPy."""

import numpy as np
from safetensors.numpy import save_file

# For each block: its outputs, and then its window, or those of a bottleneck's two depthwise parts and its width.
_STAGES = [
    [(8, 3), (8, 1)],
    [(12, 3), (12, 1)],
    [(16, 5, 5, 24), *[(16, 0, 3, 24)] * 4, (16, 3, 0, 40)],
    [(20, 3, 3, 48), (20, 5, 5, 32), (20, 0, 5, 32), (20, 0, 5, 24), (20, 0, 3, 32), (20, 0, 3, 32)],
    [(56, 1)],
]


def random_tensors(seed=0):
    random, tensors = np.random.default_rng(seed), {}

    def add(convolution, norm, outputs, inputs, window, gain=1.0):
        tensors[f"{convolution}.weight"] = random.normal(size=(outputs, inputs, window, window))
        tensors[f"{norm}.weight"] = gain * random.uniform(0.5, 1.5, outputs)
        tensors[f"{norm}.bias"] = gain * random.normal(0.3, 0.3, outputs)
        tensors[f"{norm}.running_mean"] = random.normal(size=outputs)
        tensors[f"{norm}.running_var"] = inputs * window**2 * random.uniform(0.7, 1.3, outputs)

    add("conv_stem", "bn1", channels := 8, 3, 3)
    for stage, blocks in enumerate(_STAGES):
        for block, (outputs, *rest) in enumerate(blocks):
            name = f"blocks.{stage}.{block}"
            if len(rest) == 1:
                add(f"{name}.conv", f"{name}.bn1", outputs, channels, *rest)
            else:
                start, middle, wide = rest
                parts = {
                    "dw_start": (channels, 1, start),
                    "pw_exp": (wide, channels, 1),
                    "dw_mid": (wide, 1, middle),
                    "pw_proj": (outputs, wide, 1, 0.4 if block else 1),
                }
                for part, shape in parts.items():
                    if shape[2]:
                        add(f"{name}.{part}.conv", f"{name}.{part}.bn", *shape)
            channels = outputs
    return {name: values.astype(np.float32) for name, values in tensors.items()}


def weights_file(folder, tensors=None):
    save_file(tensors or random_tensors(), path := folder / "weights.safetensors")
    return path


def forward(tensors, pixels):
    """Each block's output by its name, and under NAME.wide the maps before its last convolution."""

    def convolve(maps, convolution, norm, stride=1, rectify=True):
        filters = tensors[f"{convolution}.weight"].astype(float)
        half = filters.shape[2] // 2
        wider, sums = np.pad(maps, [(0, 0), (half, half), (half, half), (0, 0)]), 0
        for y, x in np.ndindex(filters.shape[2:]):
            shifted = wider[:, y : y + maps.shape[1] : stride, x : x + maps.shape[2] : stride]
            sums = sums + (shifted * filters[:, 0, y, x] if "dw_" in convolution else shifted @ filters[:, :, y, x].T)
        normed = (sums - tensors[f"{norm}.running_mean"]) / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        return (normed * tensors[f"{norm}.weight"] + tensors[f"{norm}.bias"]).clip(0 if rectify else -np.inf)

    maps, found = convolve((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], "conv_stem", "bn1", 2), {}
    for stage, blocks in enumerate(_STAGES):
        for block in range(len(blocks)):
            name, stride, inner = f"blocks.{stage}.{block}", 2 if block == 0 and stage < 4 else 1, maps
            if f"{name}.conv.weight" in tensors:
                maps = found[name] = convolve(maps, f"{name}.conv", f"{name}.bn1", stride)
                continue
            for part in "dw_start", "pw_exp", "dw_mid", "pw_proj":
                if f"{name}.{part}.conv.weight" in tensors:
                    found[f"{name}.wide"], step = inner, stride if part == "dw_mid" else 1
                    rectify = part in ("pw_exp", "dw_mid")
                    inner = convolve(inner, f"{name}.{part}.conv", f"{name}.{part}.bn", step, rectify)
            maps = found[name] = maps + inner if block else inner
    return found
