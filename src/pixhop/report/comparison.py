"""What a comparison looks like: a table, the paper's bar charts, a map of the codes, and reconstructions."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pixhop.arrays import Array, Pixels
from pixhop.reduce.comparison import Comparison, Pair
from pixhop.reduce.inputs import decoded
from pixhop.reduce.learners import Score
from pixhop.report.page import GREEN, GREY, chart, write_page
from pixhop.report.wording import percent
from pixhop.sources.statistics import Moments, principal_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAPPED_ROWS, _LEGEND_CLASSES, _REBUILT = 3000, 20, 12
_CLEARLY_FASTER = 0.8  # of the time before; two runs of the same learner can differ by less


def headline(comparison: Comparison) -> str:
    train, _, scored, _ = comparison.reduced
    return (
        f"{comparison.model.settings['method']} reduced {comparison.width:,} dimensions to {train.shape[1]:,} "
        f"in {comparison.seconds:.2f} s; {len(train):,} training and {len(scored):,} {comparison.part} rows"
    )


def verdict(pairs: Sequence[Pair], reducing_seconds: float, n_scored: int) -> str:
    """Whether the reduction helped, by the best accuracy and then the time of the learners that finished both runs."""
    finished = [pair for pair in pairs if pair.before.accuracy is not None and pair.after.accuracy is not None]
    if not finished:
        return "No learner finished both before and after the reduction, so raise --time-limit to see whether it helps."
    before = max(pair.before.accuracy or 0 for pair in finished)
    after = max(pair.after.accuracy or 0 for pair in finished)
    noise = 2 * math.sqrt((before * (1 - before) + after * (1 - after)) / n_scored)  # two standard errors
    seconds_before = sum(pair.before.seconds for pair in finished)
    seconds_after = reducing_seconds + sum(pair.after.seconds for pair in finished)
    faster = seconds_after < _CLEARLY_FASTER * seconds_before

    accuracy = f"the best accuracy went from {percent(before)} to {percent(after)}"
    if abs(after - before) <= noise:
        outcome = "saved time" if faster else "did not help"
        accuracy += f", which is within chance on {n_scored:,} rows"
    else:
        outcome = "helped" if after > before else "saved time but cost accuracy" if faster else "did harm"
    who = "the learners" if len(finished) == len(pairs) else f"the {len(finished)} learners that were never stopped"
    return (
        f"The reduction {outcome}: {accuracy}, and {who} took {seconds_before:.2f} s before it and "
        f"{seconds_after:.2f} s after, counting the reduction itself."
    )


def score_table(comparison: Comparison) -> list[tuple[str, ...]]:
    """Its first row is the headings."""
    rows: list[tuple[str, ...]] = [("learner", "accuracy before", "after", "seconds before", "after")]
    for learner, before, after in comparison.pairs:
        rows.append((learner, _share(before.accuracy), _share(after.accuracy), _seconds(before), _seconds(after)))
        if learner == "k-means":
            rows.append(("k-means NMI", _share(before.nmi), _share(after.nmi), "", ""))
    return rows


def write_report(path: str | os.PathLike[str], comparison: Comparison) -> None:
    write_page(
        path,
        "comparison.html",
        title=f"{comparison.dataset.name}, before and after {comparison.model.settings['method']}",
        headline=headline(comparison),
        verdict=verdict(comparison.pairs, comparison.seconds, len(comparison.scored)),
        table=score_table(comparison),
        accuracies=_accuracy_bars(comparison).figure,
        times=_time_bars(comparison).figure,
        map=_map(comparison).figure,
        rebuilt=_rebuilt(comparison),
    )


def _share(fraction: float | None) -> str:
    return "stopped" if fraction is None else percent(fraction)


def _seconds(score: Score) -> str:
    return f"> {score.seconds:g}" if score.accuracy is None else f"{score.seconds:.3f}"


def _accuracy_bars(comparison: Comparison) -> "Axes":
    scores = [pair[1:] for pair in comparison.pairs]
    lengths = [[100 * (score.accuracy or 0) for score in pair] for pair in scores]
    texts = [[_share(score.accuracy) for score in pair] for pair in scores]
    return _bars(comparison, "accuracy, %", "linear", np.array(lengths), np.array(texts))


def _time_bars(comparison: Comparison) -> "Axes":
    scores = [pair[1:] for pair in comparison.pairs]
    lengths, texts = [[score.seconds for score in pair] for pair in scores], [[*map(_seconds, pair)] for pair in scores]
    return _bars(comparison, "seconds to fit and predict", "log", np.array(lengths), np.array(texts))


def _bars(comparison: Comparison, label: str, scale: str, lengths: Array, texts: Array) -> "Axes":
    """Two bars for each learner."""
    axes, places = chart(label, size=(4.6, 1 + 0.45 * len(lengths))), np.arange(len(lengths))
    for side, (name, colour) in enumerate([("before", GREY), ("after", GREEN)]):
        bars = axes.barh(places + 0.4 * side - 0.2, lengths[:, side], 0.38, color=colour, label=name)
        axes.bar_label(bars, texts[:, side].tolist(), padding=2, fontsize=8)
    axes.set(xscale=scale, yticks=places, yticklabels=[pair.learner for pair in comparison.pairs])
    axes.margins(x=0.18)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.legend(ncols=2, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    return axes


def _map(comparison: Comparison) -> "Axes":
    """The scored rows along the two principal axes of their codes."""
    from matplotlib import colormaps

    _, _, codes, labels = comparison.reduced
    rows = np.random.default_rng(0).permutation(len(codes))[:_MAPPED_ROWS]
    moments = Moments.of(codes[rows])
    places = (codes[rows] - moments.mean) @ principal_axes(moments.covariance)[1][:, :2]
    places = np.pad(places, ((0, 0), (0, 2 - places.shape[1])))
    classes = comparison.dataset.classes
    colours = colormaps["tab10" if len(classes) <= 10 else "tab20"].colors  # type: ignore[attr-defined]

    axes = chart("first principal axis", "second", size=(5.6, 4.4))
    tints = np.array(colours)[labels[rows] % len(colours)]
    axes.scatter(places[:, 0], places[:, 1], s=7, c=tints, linewidths=0, rasterized=True)
    if len(classes) <= _LEGEND_CLASSES:
        dots = [axes.scatter([], [], s=20, color=colour) for colour in colours[: len(classes)]]
        names = [str(name)[:24] for name in classes]
        legend = axes.legend(dots, names, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)
    return axes


def _rebuilt(comparison: Comparison) -> list[tuple[Pixels, Pixels]]:
    """Some scored pictures, each with what the decoder makes of its code."""
    model, codes = comparison.model, comparison.reduced.x_test
    if not (model.preparation and model.head.decoder):
        return []
    rows = np.unique(np.linspace(0, len(codes) - 1, _REBUILT).astype(np.intp))
    pictures = comparison.scored.inputs.take(rows).prepared(model.preparation)
    rebuilt = (decoded(model, codes[rows]).clip(0, 1) * 255).round().astype(np.uint8).reshape(pictures.shape)
    return list(zip(pictures, rebuilt, strict=True))
