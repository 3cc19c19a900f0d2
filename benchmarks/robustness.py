"""Other light, unknown pictures and confidence, for the default and tiny presets.

    python benchmarks/robustness.py DATA_FOLDER

Models are read from --work as SET-PRESET-SEED.pixhop, which is how training.py saves them, and trained if they are not
there. Each model's figures are remembered beside it until it changes. Tables give means over the seeds.
"""

import argparse
import hashlib
import sys
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from remembered import print_table, remembered

from pixhop import inference
from pixhop.data.dataset import Dataset, split_of
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset
from pixhop.export.footprint import footprint
from pixhop.learn.pipeline import train
from pixhop.model.file import load_model, save
from pixhop.model.preparation import Preparation
from pixhop.options import Options

sys.path.append(str(Path(__file__).parents[1] / "tests"))

PHOTOGRAPHS = ("rock-paper-scissors", "trashnet", "meter-digits", "flowers", "eurosat")
DRAWN = ("lamps", "fruit")
LIGHTS = {"clean": 1, "dark": 0.6, "bright": 1.3, "warm": (1.15, 1, 0.85)}
FOREIGN_PICTURES = 150  # of each other set
BLANK_FRAMES = 256
SURE, BINS = 0.8, 10


@cache
def dataset(folder, name):
    if name not in DRAWN:
        return load_dataset(folder / name)
    import drawn

    parts = [getattr(drawn, name)(200, seed) for seed in (0, 1)]
    training, test = (split_of(as_pictures(x), y) for x, y in parts)
    return Dataset(name=name, classes=tuple(range(training.labels.max() + 1)), train=training, test=test)


@cache
def frames(folder, name):
    """The test pictures in colour, at the set's typical size."""
    pictures = dataset(folder, name).test.inputs
    return pictures.prepared(Preparation(height=pictures.shape[0], width=pictures.shape[1], channels=3))


def as_bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def decided(model, pixels):
    return inference.outputs(model, as_pictures(pixels), function=inference.decisions)


def under(model, pixels, gains):
    """The light changes before the picture is resized, as it does in a camera."""
    parts = np.array_split(pixels, len(pixels) // 64 + 1)
    return np.concatenate([decided(model, as_bytes(part * np.float32(gains))) for part in parts])


def blank_frames(model, camera):
    """Noise at the working size and at the camera's, and flat frames of every level, without and with noise."""
    random, shape = np.random.default_rng(0), (*model.input_shape[:2], 3)
    sizes = product((shape[:2], camera), (1, 3))
    yield from (
        ("noise", random.integers(256, size=(BLANK_FRAMES // 4, *size, channels), dtype=np.uint8))
        for size, channels in sizes
    )
    levels = np.linspace(0, 255, BLANK_FRAMES)[:, None, None, None] * np.ones(shape, np.float32)
    colours, deviations = (random.uniform(0, most, (BLANK_FRAMES, 1, 1, n)) for most, n in ((255, 3), (8, 1)))
    yield "flat", as_bytes(levels)
    yield "flat", as_bytes(colours * np.ones(shape, np.float32))
    yield "noisy_flat", as_bytes(levels + deviations * random.standard_normal(levels.shape, np.float32))
    yield "noisy_flat", as_bytes(levels / 10 + deviations / 2 * random.standard_normal(levels.shape, np.float32))


def calibration_error(confidences, right):
    """Over bins of equal width."""
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, confidences - right)).sum() / len(right)


def measure(model, folder, name):
    test, figures = dataset(folder, name).test, {}
    for light, gains in LIGHTS.items():
        records = under(model, frames(folder, name), gains)
        right = records["guess"] == test.labels
        figures[light], figures[f"{light}_wrong"] = right.mean(), (~right & ~records["unknown"]).mean()
        figures[f"{light}_unknown"] = records["unknown"].mean()

    records = inference.outputs(model, test.inputs, function=inference.decisions)
    right, confidences = records["guess"] == test.labels, records["probabilities"].max(axis=1)
    sure = confidences > SURE
    figures |= {"accuracy": right.mean(), "unknown": records["unknown"].mean(), "sure": sure.mean()}
    figures["ece"] = calibration_error(confidences, right)
    answers = np.unique(records["guess"][sure])
    figures["least_precision"] = min((right[sure & (records["guess"] == each)].mean() for each in answers), default=0)

    caught = {}
    others = (frames(folder, other) for other in PHOTOGRAPHS if other != name)
    foreign = (("foreign", each[np.linspace(0, len(each) - 1, FOREIGN_PICTURES, dtype=int)]) for each in others)
    for kind, pixels in (*blank_frames(model, test.inputs.shape[:2]), *foreign):
        caught.setdefault(kind, []).extend(decided(model, pixels)["unknown"])
    figures |= {kind: np.mean(each) for kind, each in caught.items()}
    return {key: float(value) for key, value in (figures | costs(model)).items()}


def costs(model):
    """The shares of the model's flash and instructions that telling unknown pictures takes."""
    whole, plain = footprint(model), footprint(replace(model, head=replace(model.head, novelty=None)))
    return {
        "flash": 1 - plain.flash_bytes / whole.flash_bytes,
        "work": 1 - plain.m4_instructions / whole.m4_instructions,
    }


def measure_left_out(model, folder, name):
    test = dataset(folder, name).test
    left_out = test.take(test.labels == len(model.head.classes))
    return {
        "left_out": float(inference.outputs(model, left_out.inputs, function=inference.decisions)["unknown"].mean())
    }


def figures_of(arguments, name, preset, seed, without_last_class=False):
    stem = f"{name}-{preset}-{seed}" + "-one-class-fewer" * without_last_class
    path = arguments.work / f"{stem}.pixhop"
    if not path.exists():
        data = dataset(arguments.folder, name)
        classes = data.classes[: -1 if without_last_class else None]
        split = data.train.take(data.train.labels < len(classes))
        save(train(split, classes, Options(preset=preset, seed=seed)).model, path)
    function = partial(measure_left_out if without_last_class else measure, load_model(path), arguments.folder, name)
    return remembered(
        arguments.work, f"robustness-{stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}", function
    )


def print_tables(results):
    def table(title, columns, names):
        rows = (
            [name, preset, *(cell(runs) for cell in columns.values())]
            for (name, preset), runs in results.items()
            if name in names
        )
        print_table(title, ["Set", "Preset", *columns], rows)

    def mean(key, scale=100, digits=1):
        return lambda runs: f"{scale * np.mean([run[key] for run in runs if key in run]):.{digits}f}"

    def sure_range(runs):
        return " to ".join(f"{100 * end([run['sure'] for run in runs if 'sure' in run]):.1f}" for end in (min, max))

    light = {"Clean": "clean", "× 0.6": "dark", "× 1.3": "bright", "Warm": "warm"}
    wrong = {"Wrong and not unknown, clean": "clean_wrong", "and warm": "warm_wrong"}
    own = {"Own": "unknown", "Own × 0.6": "dark_unknown", "Own × 1.3": "bright_unknown"}
    strange = {"Noise": "noise", "Flat": "flat", "Flat with noise": "noisy_flat", "Other sets": "foreign"}
    more = {"A class left out": "left_out", "Of the flash": "flash", "Of the instructions": "work"}
    table("Accuracy, in percent", {head: mean(key) for head, key in (light | wrong).items()}, PHOTOGRAPHS + DRAWN)
    table("Unknown, in percent", {head: mean(key) for head, key in (own | strange | more).items()}, PHOTOGRAPHS)
    confidence = {
        "Expected calibration error": mean("ece", 1, 3),
        f"Percent above {SURE}, over the seeds": sure_range,
        "Percent of those right, in the worst class": mean("least_precision"),
    }
    table("Confidence", confidence, {name for name, _ in results})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, default=Path("benchmarks/work/training"))
    parser.add_argument(
        "--sets", nargs="+", default=PHOTOGRAPHS + DRAWN, help="add cifar-10 for a large set's confidence"
    )
    parser.add_argument("--presets", nargs="+", default=["default", "tiny"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments, results = parser.parse_args(), {}
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name, preset in product(arguments.sets, arguments.presets):
        results[name, preset] = [figures_of(arguments, name, preset, seed) for seed in range(arguments.seeds)]
        if name in PHOTOGRAPHS:
            results[name, preset].append(figures_of(arguments, name, preset, 0, without_last_class=True))
    print_tables(results)


if __name__ == "__main__":
    main()
