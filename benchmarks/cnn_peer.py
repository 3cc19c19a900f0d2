"""The peer: what a capable user would train instead, a small CNN done well. It needs PyTorch.

Four 3x3 convolutions with batch normalisation, one cycle of Nesterov SGD, label smoothing and channels-last float32.
It mirrors where it is told to, and distorts on runs of ten epochs or more.
"""

import torch
from torch import nn
from torch.nn import functional

LAYERS = ((32, True), (64, True), (128, True), (128, False))  # channels, and whether it pools


class Peer(nn.Module):
    def __init__(self, pixels, classes):
        super().__init__()
        sample, inputs, body = torch.tensor(pixels[:2000]).float(), pixels.shape[3], []
        self.mean, self.deviation = sample.mean().item(), sample.std().item()
        for outputs, pools in LAYERS:
            body.append(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False))
            body += [nn.MaxPool2d(2)] * pools + [nn.BatchNorm2d(outputs), nn.ReLU()]
            inputs = outputs
        self.network = nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, classes))
        self.network.to(memory_format=torch.channels_last)

    def standardised(self, pixels):
        return ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)

    def forward(self, pixels):
        return self.network(self.standardised(pixels))

    def fit(self, pixels, labels, epochs, mirror):
        pixels, labels = torch.tensor(pixels), torch.tensor(labels)
        size, rate = (64, 0.1) if len(pixels) > 10_000 else (32, 0.05)
        steps = len(pixels) // size
        optimiser = torch.optim.SGD(self.parameters(), rate, momentum=0.9, weight_decay=5e-4, nesterov=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, rate, epochs * steps, pct_start=0.2, anneal_strategy="linear", cycle_momentum=False
        )
        for _ in range(epochs):
            for rows in torch.randperm(len(pixels))[: steps * size].view(steps, size):
                batch = pixels[rows]
                if mirror:
                    batch[: size // 2] = batch[: size // 2].flip(2)
                maps = self.standardised(batch)
                scores = self.network(distorted(maps) if epochs >= 10 else maps)
                optimiser.zero_grad()
                functional.cross_entropy(scores, labels[rows], label_smoothing=0.1).backward()
                optimiser.step()
                cycle.step()
        return self.eval()

    @torch.no_grad()
    def probabilities(self, pixels):
        return torch.cat([self(batch) for batch in torch.tensor(pixels).split(200)]).softmax(1).numpy()


def distorted(maps):
    matrices = torch.eye(2, 3) + torch.empty(len(maps), 2, 3).uniform_(-0.12, 0.12)
    grid = functional.affine_grid(matrices, list(maps.shape), align_corners=False)
    maps = functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)
    return maps.contiguous(memory_format=torch.channels_last)
