"""The reproduction's tables and figures, beside the figures that the paper prints."""

from dataclasses import dataclass

import numpy as np

from pixhop.learn.heads.cascade import CascadePlan
from pixhop.learn.heads.fitted import History
from pixhop.model.model import Model

TITLES = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST", "cifar-10": "CIFAR-10"}
SYSTEMS = {
    (1, "none"): "Baseline",
    (1, "basic"): "1 round, basic",
    (2, "basic"): "2 rounds, basic",
    (1, "low-rank"): "1 round, low-rank",
    (2, "low-rank"): "2 rounds, low-rank",
}

# Quoted from the paper, in the order of SYSTEMS. Sizes and operations are in thousands.
TREE_SIZES = {
    "mnist": (110, 50, 70, 50, 55),
    "fashion-mnist": (940, 440, 782, 330, 670),
    "cifar-10": (1380, 660, 1380, 550, 1130),
}
ACCURACIES = {
    "mnist": (99.09, 99.24, 99.32, 99.28, 99.33),
    "fashion-mnist": (91.38, 91.75, 92.07, 91.72, 92.03),
    "cifar-10": (74.51, 74.80, 75.93, 75.68, 76.28),
}
LNT_SIZES = {
    "mnist": (0, 102.4, 102.4, 102.4, 102.4),
    "fashion-mnist": (0, 240.1, 240.1, 93.8, 93.8),
    "cifar-10": (0, 737.8, 737.8, 288.2, 288.2),
}
OPERATIONS = {
    "mnist": ("20", "15 + 204.8", "21 + 4.1", "15 + 204.8", "16.5 + 5.12"),
    "fashion-mnist": ("60", "80 + 480.2", "85 + 144.06", "60 + 187.6", "105 + 56.28"),
    "cifar-10": ("150", "120 + 1475.6", "150 + 295.12", "100 + 576.4", "155 + 115.28"),
}
LENET = {"mnist": 99.07, "fashion-mnist": 89.54, "cifar-10": 68.72}
QUOTED = {
    "PixelHop": {"mnist": 98.90, "fashion-mnist": 91.30, "cifar-10": 71.37},
    "PixelHop+": {"mnist": 99.09, "fashion-mnist": 91.68, "cifar-10": 72.66},
}


@dataclass
class Result:
    plan: CascadePlan
    model: Model
    history: History
    seconds: float
    accuracy: float
    first_accuracy: float  # of round one alone
    passed_on: float  # the share of the test pictures that the gate sent to round two

    @property
    def forests(self):
        """The depth and the boosting rounds of each round."""
        plans = (self.plan.first, self.plan.second)
        return [(plan.trees.depth, curve.kept) for plan, curve in zip(plans, self.history.curves, strict=False)]

    @property
    def tree_size(self):
        """As the paper counts: every tree is full, with two numbers a fork and one a leaf."""
        return sum((3 * 2**depth - 2) * rounds for depth, rounds in self.forests) * len(self.model.head.classes)

    @property
    def tree_operations(self):
        """As the paper counts: depth + 1 a tree, with round two's charged to every picture."""
        return sum((depth + 1) * rounds for depth, rounds in self.forests) * len(self.model.head.classes)

    @property
    def lnt_size(self):
        return sum(stage.weights.size + stage.bias.size for stage in self.model.head.rounds[-1].affines)

    @property
    def lnt_size_without_hog(self):
        lnt = self.model.head.rounds[-1].affines
        return self.lnt_size - (self.hog * lnt[0].outputs if lnt else 0)

    @property
    def hog(self):
        """How many of the features are HOG's."""
        return sum(cost.output[0] for cost in self.model.costs() if cost.name == "HOG")

    @property
    def lnt_operations(self):
        """Two a weight, for the pictures that reach the LNT."""
        weights = sum(stage.weights.size for stage in self.model.head.rounds[-1].affines)
        return 2 * weights * (self.passed_on if self.plan.second else 1)

    @property
    def extraction_operations(self):
        return 2 * sum(stage.macs for stage in self.model.costs() if stage.name.startswith(("hop", "HOG")))


def tables(results, accuracies, lenet):
    """`results` are those of the first seed, and `accuracies` the means over all seeds."""

    def table(title, rows):
        lines = [["", *(TITLES[name] for name in results)], ["---"] * (len(results) + 1), *rows]
        return f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def row(title, cell):
        return [title, *(cell(name) for name in results)]

    def rows(cell, quoted=None, wanted=lambda rounds, lnt: True, of=results):
        def both(index, system, name):
            paper = quoted and quoted[name][index]
            return cell(of[name][system]) + (f" ({paper:{'.2f' * (quoted is ACCURACIES)}})" if quoted else "")

        return [
            [title, *(both(index, system, name) for name in results)]
            for index, (system, title) in enumerate(SYSTEMS.items())
            if wanted(*system)
        ]

    accuracy = [
        row("LeNet-5", lambda name: f"{100 * lenet[name][0]:.2f} ({LENET[name]:.2f})"),
        *([f"{title}, quoted", *(f"({paper[name]:.2f})" for name in results)] for title, paper in QUOTED.items()),
        *rows(lambda mean: f"{100 * mean:.2f}", ACCURACIES, of=accuracies),
    ]
    operations = [
        *rows(_operations, OPERATIONS),
        row("Feature extraction", lambda name: f"{results[name][1, 'none'].extraction_operations / 1000:,.0f}"),
    ]
    seconds = [*rows(lambda result: f"{result.seconds:.0f}"), row("LeNet-5", lambda name: f"{lenet[name][1]:.0f}")]
    return "\n\n".join(
        [
            table("Table II: depth × boosting rounds, and thousands of numbers", rows(_forests, TREE_SIZES)),
            table("Table III: test accuracy, %", accuracy),
            table("Table IV: the LNT's parameters, thousands", rows(_lnt, LNT_SIZES, lambda _, lnt: lnt != "none")),
            table("Table V: operations a picture, trees + LNT, thousands", operations),
            table("Round one alone, and the share passed on, %", rows(_gate, wanted=lambda rounds, _: rounds == 2)),
            table("CPU seconds to train one system from its pictures", seconds),
        ]
    )


def _forests(result):
    return " + ".join(f"{depth}×{rounds}" for depth, rounds in result.forests) + f": {result.tree_size / 1000:.0f}"


def _lnt(result):
    with_hog = f"; {result.lnt_size / 1000:.1f} with HOG" if result.hog else ""
    return f"{result.lnt_size_without_hog / 1000:.1f}{with_hog}"


def _operations(result):
    return f"{result.tree_operations / 1000:.1f}" + (f" + {result.lnt_operations / 1000:.1f}" * bool(result.lnt_size))


def _gate(result):
    return f"{100 * result.first_accuracy:.2f}; {100 * result.passed_on:.1f} ({100 * result.plan.gate_share:g})"


def draw_figures(results, same_depth, folder):
    folder.mkdir(parents=True, exist_ok=True)
    figure, panels = _panels(results, "features, by rising loss", "DFT loss")
    for name, axes in panels.items():
        history = results[name][1, "basic"].history
        losses = np.concatenate([history.raw_losses, history.generated_losses])
        generated = np.argsort(losses) >= len(history.raw_losses)
        for chosen, label, colour in (~generated, "raw", "tab:green"), (generated, "generated", "tab:orange"):
            axes.scatter(np.flatnonzero(chosen), np.sort(losses)[chosen], 5, colour, label=label, linewidths=0)
    axes.legend(markerscale=3, frameon=False)
    figure.savefig(folder / "lnt-dft.png", dpi=110)

    figure, panels = _panels(results, "boosting rounds (ten trees each)", "validation error, %")
    for name, axes in panels.items():
        with_lnt = same_depth[name].curves[0].errors
        baseline = results[name][1, "none"].history.curves[0].errors[: len(with_lnt)]
        for errors, label, colour in (baseline, "baseline", "tab:green"), (with_lnt, "1 round, basic LNT", "tab:red"):
            axes.plot(np.arange(1, len(errors)), 100 * errors[1:], color=colour, label=label)
        axes.set_ylim(90 * min(with_lnt.min(), baseline.min()), 100 * baseline[10])
    axes.legend(frameon=False)
    figure.savefig(folder / "lnt-trees.png", dpi=110)


def _panels(names, x_label, y_label):
    from matplotlib.figure import Figure

    figure = Figure((3.4 * len(names), 2.9), layout="constrained")
    panels = dict(zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True))
    for name, axes in panels.items():
        axes.set(title=TITLES[name], xlabel=x_label)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel(y_label)
    return figure, panels
