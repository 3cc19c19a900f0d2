"""The detector beside PatchCore, on sets in MVTec's layout. It prints a table in Markdown.

    python benchmarks/inspection.py mvtec-bottle kolektor mvtec-screw
    python benchmarks/inspection.py --drawn --without-peer mvtec-bottle

With --drawn it reads no test split. It holds out a fifth of the good pictures and draws defects onto copies of them,
which is the way to choose settings. Training draws the same kinds, so the figures flatter what leans on them.
Times are CPU seconds from decoded pictures, with the kernels compiled.
"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from pixhop import inference
from pixhop.cli.tasks.anomaly import TASK
from pixhop.data.dataset import Split, split_of
from pixhop.data.defects import Masks
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset
from pixhop.data.pictures import Pictures
from pixhop.export.footprint import footprint
from pixhop.learn.detection import train_detector
from pixhop.learn.drawn_defects import KINDS, with_defects
from pixhop.options import Options
from pixhop.report.detection import Detection
from pixhop.report.wording import percent, size

SYSTEMS = {
    "own": Options(task="anomaly"),
    "pretrained": Options(task="anomaly", pretrained=True),
    "budget": Options(task="anomaly", max_flash=256 << 10, max_ram=128 << 10),
}
COLUMNS = (
    "set",
    "system",
    "AUROC",
    "pixel AUROC",
    "caught",
    "false alarms at 1, 0.8, 1.2",
    "fit, s",
    "score, ms",
    "flash, RAM",
)


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def whole(pictures: Pictures) -> np.ndarray:
    return pictures.prepared(pictures.preparation(*pictures.shape[:2]))


def with_drawn_defects(good: Split) -> tuple[Split, Split]:
    random = np.random.default_rng(0)
    held = random.permutation(len(good)) < len(good) // 5
    pixels = whole(good.inputs.take(held))
    defective = [with_defects(each, [KINDS[at % len(KINDS)]], random)[0] for at, each in enumerate([*pixels, *pixels])]
    labels = np.repeat([0, 1], [len(pixels), len(defective)])
    return good.take(~held), split_of(as_pictures(np.concatenate([pixels, defective])), labels)


def ours(options: Options, train: Split, test: Split, kinds: tuple[Any, ...], masks: Masks) -> list[str]:
    model, fitting = timed(partial(train_detector, train, options))
    _, scoring = timed(partial(inference.outputs, model, test.inputs))
    found, memory = Detection.of(model, test, "test", kinds, masks), footprint(model)
    good = whole(test.inputs.take(test.labels == 0))
    lit = (as_pictures(np.rint(good * np.float32(gain)).clip(0, 255).astype(np.uint8)) for gain in (0.8, 1.2))
    alarms = [(inference.outputs(model, each)[:, 0] > model.head.threshold).mean() for each in lit]
    return [
        f"{found.auroc:.3f}",
        f"{found.pixel_auroc:.3f}" if found.pixel_auroc else "",
        percent(found.caught.share, 0),
        ", ".join(percent(each, 1) for each in (found.false_alarms.share, *alarms)),
        f"{fitting:.1f}",
        f"{1000 * scoring / len(test):.1f}",
        f"{size(memory.flash_bytes)}, {size(memory.ram_bytes)}",
    ]


def peer(train: Split, test: Split) -> list[str]:
    from patchcore_peer import SIDE, PatchCore

    stretch, patchcore = math.sqrt(train.inputs.shape[0] / train.inputs.shape[1]), PatchCore()
    preparation = train.inputs.preparation(16 * round(SIDE * stretch / 16), 16 * round(SIDE / stretch / 16))
    _, fitting = timed(lambda: patchcore.fit(train.inputs.prepared(preparation)))
    scores, scoring = timed(lambda: patchcore.scores(test.inputs.prepared(preparation)))
    auroc = roc_auc_score(test.labels != 0, scores)
    return [f"{auroc:.3f}", "", "", "", f"{fitting:.1f}", f"{1000 * scoring / len(test):.1f}", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--drawn", action="store_true")
    parser.add_argument("--without-peer", action="store_true")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=list(SYSTEMS))
    arguments = parser.parse_args()

    print("", *COLUMNS, f"\n{'|---' * len(COLUMNS)}|", sep=" | ")
    for spec in arguments.sets:
        dataset = TASK.read(load_dataset, [spec], None)
        train, test = with_drawn_defects(dataset.train) if arguments.drawn else (dataset.train, dataset.test)
        assert test
        for name in arguments.systems:
            if spec == arguments.sets[0]:  # this loads the kernels
                train_detector(train.take(slice(8)), replace(SYSTEMS[name], size=(64, 64)))
            cells = ours(SYSTEMS[name], train, test, dataset.classes, Masks([] if arguments.drawn else [spec]))
            print("", dataset.name, name, *cells, "", sep=" | ", flush=True)
        if not arguments.without_peer:
            print("", dataset.name, "PatchCore", *peer(train, test), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
