"""What each choice of the default preset is worth: the default against itself without that choice.

    python benchmarks/ablation.py DATA/flowers DATA/eurosat DATA/meter-digits DATA/cifar-10:2000 DATA/cifar-10

It never sees a test split. It validates on a quarter of the training pictures, or on 5,000, and SET:N trains on N of
the others. Finished runs are remembered in --work.
"""

import argparse
import json
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from remembered import print_table

from pixhop import inference
from pixhop.data.loading import load_dataset
from pixhop.files import write_text
from pixhop.learn.filters import auxiliary, projection
from pixhop.learn.heads.calibration import calibrated
from pixhop.learn.pipeline import train
from pixhop.learn.presets import presets, probe, settings
from pixhop.learn.presets.layers import layers
from pixhop.options import Options

DEFAULT = settings.PRESETS["default"]


def preset(**changes):
    return settings, "PRESETS", {"default": replace(DEFAULT, **changes)}


def architectures(**changes):
    return preset(few=replace(DEFAULT.few, **changes), many=replace(DEFAULT.many, **changes))


def few(*patch):
    """A choice that only small sets meet."""
    return "few", [patch]


def many(*patch):
    return "many", [patch]


def all_sets(*patch):
    return "all", [patch]


VARIANTS = {
    "the default": ("all", []),
    "32 pixels and not 64": few(*preset(side=32)),
    "half the samples": few(*preset(passes=DEFAULT.passes // 2, few_samples=DEFAULT.few_samples // 2)),
    "no distorted copies": few(*preset(copies=0)),
    "copies bent at the working size": few(*preset(enlargement=1)),
    "no copies that are brighter or tinted": few(
        settings, "DISTORTION", replace(settings.DISTORTION, exposure=0, cast=0)
    ),
    "no symmetries": all_sets(probe, "_is_safe", lambda *_: False),
    "no choice of light or grey": few(probe, "_best_light", lambda trials, _: trials["plain"]),
    "no features from the first hop": few(*architectures(cells=(0, 2, 2))),
    "every copy bent": few(settings, "DISTORTION", replace(settings.DISTORTION, bent_share=1)),
    "padded even without mirroring": few(
        presets, "layers", lambda usual, *rest: layers(replace(usual, padded=True), *rest)
    ),
    "no wider first window for grey": few(settings, "GREY_OVERLAP", 1),
    "the first hop set like the others": all_sets(
        settings, "FIRST_HOP", replace(settings.MIDDLE_HOP, share=settings.FIRST_HOP.share)
    ),
    "no weight decay in the auxiliary head": all_sets(auxiliary, "_DECAY", 0.0),
    "projections by variance alone": all_sets(projection, "_VARIANCE_WEIGHT", 1e6),
    "the architectures for few and many swapped": all_sets(*preset(few=DEFAULT.many, many=DEFAULT.few)),
    "logistic regression in the place of LDA": few(settings, "FEW_FOR_LOGISTIC", 0),
    "LDA in the place of logistic regression": many(settings, "FEW_FOR_LOGISTIC", 10**9),
    "four times the steps": ("many", [preset(effort=4)]),
    "those at the learning rate of a short training": (
        "many",
        [preset(effort=4), (settings, "learning_rates", lambda _: (0.17, 0.125))],
    ),
}


def parts(spec):
    folder, _, count = spec.partition(":")
    data = load_dataset(folder)
    order, held = np.random.default_rng(1).permutation(len(data.train)), min(len(data.train) // 4, 5000)
    return (
        data.classes,
        data.train.take(np.sort(order[held:][: int(count) if count else None])),
        data.train.take(np.sort(order[:held])),
    )


def run(classes, training, validation, patches, options):
    with ExitStack() as patched:
        for patch in patches:
            patched.enter_context(mock.patch.object(*patch))
        start = time.process_time()
        model = train(training, classes, options).model
    seconds, scores = time.process_time() - start, model.head.scores(inference.features(model, validation.inputs))
    loss = calibrated((scores * model.head.scale).astype(np.float32), validation.labels)[1].mean()
    return {"accuracy": 100 * np.mean(scores.argmax(axis=1) == validation.labels), "loss": loss, "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--work", type=Path, default=Path("benchmarks/work/ablation"))
    asked = parser.parse_args()
    rows = {variant: [variant] for variant in VARIANTS}
    for spec in asked.sets:
        data = parts(spec)
        for variant, (applies, patches) in VARIANTS.items():
            path = asked.work / f"{Path(spec).name.replace(':', '-')}-{variant}.json"
            if applies not in ("all", "few" if len(data[1]) < settings.FEW else "many"):
                rows[variant].append("")
                continue
            if not path.exists():
                write_text(path, json.dumps(run(*data, patches, Options())))
            rows[variant].append("{accuracy:.1f}, {loss:.3f}, {seconds:.0f}".format(**json.loads(path.read_text())))
    header = ["variant", *(Path(spec).name for spec in asked.sets)]
    print_table("Accuracy in percent, log loss, and CPU seconds", header, list(rows.values()))


if __name__ == "__main__":
    main()
