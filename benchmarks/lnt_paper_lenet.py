"""The LeNet-5 row of the reproduction: the classic sizes, with ReLU and max pooling, and no augmentation."""

import torch
from torch import nn

EPOCHS = 12
BATCH = 128


def lenet_accuracy(train, test, classes, seed):
    """Train on (pixels, labels) and score on another such pair."""
    torch.manual_seed(seed)
    (pictures, labels), (test_pictures, test_labels) = _tensors(*train), _tensors(*test)
    mean, deviation = pictures.mean(), pictures.std()
    network = nn.Sequential(
        *(nn.Conv2d(pictures.shape[1], 6, 5, padding=(32 - pictures.shape[2]) // 2), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, classes)),
    ).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, EPOCHS * -(-len(labels) // BATCH))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(labels)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network((pictures[rows] - mean) / deviation), labels[rows]).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        answers = torch.cat([network((part - mean) / deviation).argmax(1) for part in test_pictures.split(1000)])
    return (answers == test_labels).double().mean().item()


def _tensors(pixels, labels):
    return torch.tensor(pixels).permute(0, 3, 1, 2).float(), torch.tensor(labels)
