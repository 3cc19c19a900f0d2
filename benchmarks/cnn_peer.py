"""The peer: a small CNN, trained as fast as we know how to on a CPU. It needs PyTorch.

Whitened 2x2 windows go into four convolutions with batch normalisation. The filters move by Muon (Jordan et al., 2024)
and the rest by Nesterov SGD. The learning rate falls with the clock, so a run uses all the time that it is given.
"""

import time
from functools import partial

import torch
from torch import nn
from torch.nn import functional

LAYERS = ((32, True), (64, True), (128, True), (128, False))  # channels, and whether it pools
FILTER_RATE, OTHER_RATE, MOMENTUM = 0.12, 0.3, 0.6
FEW = 10_000  # pictures. Fewer are distorted, as are all in a run of more than five minutes.
LOG_LOSS = partial(functional.cross_entropy, label_smoothing=0.1)


class Peer(nn.Module):
    def __init__(self, pixels, outputs):
        """`pixels` are count x height x width x channels bytes, in random order."""
        super().__init__()
        sample, inputs, body = torch.tensor(pixels[:2000]).float(), 4 * pixels.shape[3], []
        self.mean, self.deviation = sample.mean().item(), sample.std().item()
        self.register_buffer("whitening", whitening(self.standardised(sample[:500])))
        for channels, pools in LAYERS:
            body += [nn.Conv2d(inputs, channels, 3, padding=1, bias=False), *[nn.MaxPool2d(2)] * pools]
            body += [nn.BatchNorm2d(channels, momentum=0.4), nn.ReLU()]
            inputs = channels
        self.network = nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, outputs))
        self.network.to(memory_format=torch.channels_last)

    def standardised(self, pixels):
        return ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)

    def scores(self, maps):
        maps = functional.pad(maps, (0, 1, 0, 1), mode="replicate").contiguous(memory_format=torch.channels_last)
        return self.network(functional.conv2d(maps, self.whitening))

    def forward(self, pixels):
        return self.scores(self.standardised(pixels))

    def fit(self, pixels, targets, seconds, mirror=False, loss=LOG_LOSS, bend=0.12, distort=None):
        pixels, targets, few = torch.tensor(pixels), torch.tensor(targets), len(pixels) < FEW
        velocities = {weights: torch.zeros_like(weights) for weights in self.parameters() if weights.ndim == 4}
        others = [weights for weights in self.parameters() if weights.ndim < 4]
        optimiser = torch.optim.SGD(others, OTHER_RATE, momentum=0.85, nesterov=True, weight_decay=1e-4)
        start = time.perf_counter()
        for rows in minibatches(len(pixels), 64 if few else 128):
            if (spent := (time.perf_counter() - start) / seconds) >= 1:
                return self.eval()
            batch = pixels[rows]
            if mirror:
                batch[::2] = batch[::2].flip(2)
            maps = self.standardised(batch)
            # Distortion blurs, so a run ends on sharp pictures, like those that it is tested on.
            if bend and (few or seconds > 300) and spent < 0.85:
                maps = (distort or distorted)(maps, bend)
            self.zero_grad()
            loss(self.scores(maps), targets[rows]).backward()
            schedule = min(1, spent / 0.03) * (1 - spent)
            optimiser.param_groups[0]["lr"] = OTHER_RATE * schedule
            optimiser.step()
            for weights, velocity in velocities.items():
                muon_step(weights, velocity, FILTER_RATE * schedule)

    @torch.no_grad()
    def outputs(self, pixels):
        return torch.cat([self(batch) for batch in torch.tensor(pixels).split(200)]).numpy()


def whitening(maps):
    windows = functional.unfold(maps, 2).transpose(1, 2).flatten(0, 1)
    variances, axes = torch.linalg.eigh(windows.T @ windows / len(windows))
    return (axes / (variances + 5e-4).sqrt()).T.reshape(-1, maps.shape[1], 2, 2)


def minibatches(count, size):
    while True:
        yield from torch.randperm(count)[: max(count // size, 1) * size].split(size)


def distorted(maps, bend):
    return warped(maps, torch.empty(len(maps), 2, 3).uniform_(-bend, bend))


def warped(maps, changes):
    grid = functional.affine_grid(torch.eye(2, 3) + changes, list(maps.shape), align_corners=False)
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)


@torch.no_grad()
def muon_step(weights, velocity, rate):
    step = (weights.grad + MOMENTUM * velocity.mul_(MOMENTUM).add_(weights.grad)).flatten(1)
    tall = len(step) > step.shape[1]
    wide = (step.T if tall else step) / (step.norm() + 1e-7)
    for _ in range(3):  # Newton-Schulz iterations, which orthogonalise it
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    weights *= len(weights) ** 0.5 / weights.norm()
    weights -= rate * (wide.T if tall else wide).reshape(weights.shape)
