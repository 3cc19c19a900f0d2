"""Reproduce the LNT paper: Tables II to V, and Figures 1 and 3.

    python benchmarks/lnt_paper.py DATA --work DIR [--figures docs/figures]

DATA holds the folders mnist, fashion-mnist and cifar-10. Every finished step is kept in DIR under a digest of its
settings, so the command goes on where it was stopped. The tables go to stdout, as Markdown.
"""

import argparse
import hashlib
import pickle
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from lnt_paper_tables import SYSTEMS, Result, draw_figures, tables

from pixhop import threads
from pixhop.data.loading import load_dataset
from pixhop.files import replacing
from pixhop.learn.pipeline import follow
from pixhop.learn.presets.paper import SETS, paper_recipe
from pixhop.model.heads.classifier import entropy
from pixhop.options import Options

SEEDS = {"mnist": (0, 1, 2)}  # its systems differ by a few pictures, so Table III takes a mean. The others get seed 0.
FIGURE_ROUNDS = 300


class Reproduction:
    """The systems of one data set, trained by the pipeline from the recipes that `--preset paper` gives it."""

    def __init__(self, folder, work, seed):
        self.name, self.work, self.data, self.seed = folder.name, work, load_dataset(folder), seed
        self.baseline = self.recipe(1, "none")
        self.spared = 0.0  # CPU seconds of the steps that were read and not run

    def recipe(self, rounds, lnt):
        options = Options(preset="paper", rounds=rounds, lnt=lnt, paper_set=self.name, seed=self.seed)
        return paper_recipe(options, self.data.train.inputs)

    def remembered(self, settings, compute):
        """What `compute` gives and the CPU seconds that it takes, from the work folder if they are there."""
        shared = (
            self.baseline.preparation,
            self.baseline.stages,
            self.baseline.held_share,
            len(self.data.train),
            self.seed,
        )
        path = self.work / f"{self.name}-{hashlib.sha256(repr((shared, settings)).encode()).hexdigest()[:16]}.pickle"
        if path.exists():
            value, seconds = pickle.loads(path.read_bytes())
            self.spared += seconds
        else:
            start = time.process_time() + self.spared
            value, seconds = compute(), time.process_time() + self.spared - start
            with replacing(path) as file:
                pickle.dump((value, seconds), file)
        return value, seconds

    def trained(self, plan):
        head = replace(plan, first=SharedRound(plan.first, self))
        recipe = replace(self.baseline, stages=SharedStages(self.baseline.stages, self), head=head)
        return self.remembered(plan, lambda: follow(recipe, self.data.train, None, self.data.classes, self.seed))

    def result(self, rounds, lnt):
        plan = self.recipe(rounds, lnt).head
        (model, history), seconds = self.trained(plan)

        def score():
            pixels, labels = self.data.test.inputs.prepared(model.preparation), self.data.test.labels
            final = model(pixels)
            first = (
                replace(model, head=replace(model.head, rounds=model.head.rounds[:1]))(pixels) if plan.second else final
            )
            passed_on = np.mean(entropy(first) > model.head.gate) if plan.second else 0.0
            return np.mean(final.argmax(1) == labels), np.mean(first.argmax(1) == labels), passed_on

        result = Result(plan, model, history, seconds, *self.remembered(("score", plan), score)[0])
        kept = "+".join(str(curve.kept) for curve in history.curves)
        system = f"{self.name}, seed {self.seed}, {rounds} {lnt}"
        print(f"{system}: {result.accuracy:.2%}, {kept} rounds, {seconds:.0f} s", file=sys.stderr)
        return result

    def same_depth(self):
        """For Figure 3: the history of one round with the basic LNT, at the baseline's depth."""
        plan = self.recipe(1, "basic").head
        trees = replace(self.baseline.head.first.trees, iterations=FIGURE_ROUNDS, patience=None)
        return self.trained(replace(plan, first=replace(plan.first, trees=trees)))[0].history

    def lenet(self):
        from lnt_paper_lenet import EPOCHS, lenet_accuracy

        def run():
            splits = (self.data.train, self.data.test)
            train, test = ((split.inputs.prepared(self.baseline.preparation), split.labels) for split in splits)
            return lenet_accuracy(train, test, len(self.data.classes), self.seed)

        return self.remembered(("LeNet-5", EPOCHS), run)


@dataclass
class SharedStages:
    """Stands in for the plan of the stages, so that the systems extract their features once."""

    plan: object
    reproduction: Reproduction

    def fit(self, *arguments):
        def extract():
            stages, features = self.plan.fit(*arguments)
            return stages, features.kept()

        return self.reproduction.remembered("features", extract)[0]


@dataclass
class SharedRound:
    """Stands in for the plan of a first round, so that systems with equal plans fit it once."""

    plan: object
    reproduction: Reproduction

    def fit(self, *arguments):
        # With ten classes the low-rank LNT's rank cuts nothing, so it does not tell two plans apart.
        settings = replace(self.plan, lnt=self.plan.lnt and replace(self.plan.lnt, rank=None))
        return self.reproduction.remembered(("round", settings), lambda: self.plan.fit(*arguments))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder of your own, as its pickles are loaded")
    parser.add_argument("--figures", type=Path, help="where the figures go; the work folder by default")
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    arguments = parser.parse_args()
    results, accuracies, same_depth, lenet = {}, {}, {}, {}
    with threads.serial_blas():
        for name in arguments.sets:
            seeded = [Reproduction(arguments.data / name, arguments.work, seed) for seed in SEEDS.get(name, (0,))]
            runs = [{system: each.result(*system) for system in SYSTEMS} for each in seeded]
            accuracies[name] = {system: np.mean([run[system].accuracy for run in runs]) for system in SYSTEMS}
            results[name], same_depth[name], lenet[name] = runs[0], seeded[0].same_depth(), seeded[0].lenet()
    print(tables(results, accuracies, lenet))
    draw_figures(results, same_depth, arguments.figures or arguments.work)


if __name__ == "__main__":
    main()
