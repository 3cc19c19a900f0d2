"""The curves that training draws, worked out again for a saved model on other pictures."""

from dataclasses import replace

import numpy as np

from pixhop.arrays import Floats, Integers
from pixhop.data.dataset import Split
from pixhop.data.pictures import slices
from pixhop.learn.boosting import Curve
from pixhop.learn.dft import dft_losses
from pixhop.learn.rounds import History
from pixhop.learn.source import Source
from pixhop.model.model import Model, Round, chained
from pixhop.report.baseline import stratified_rows

MOST_PICTURES = 2000


def replayed(model: Model, split: Split) -> History:
    assert model.preparation and split.labels is not None
    rows, classes = stratified_rows(split.labels, MOST_PICTURES, 0), len(model.classes)
    parts = (split.inputs.take(rows[span]).prepared(model.preparation) for span in slices(len(rows), model.preparation))
    features, labels = np.concatenate([model.features(part) for part in parts]), split.labels[rows]
    history = History(
        raw_losses=dft_losses(Source.of(features, labels), classes),
        curves=tuple(_curve(decision, features, labels, classes) for decision in model.rounds if decision.trees),
    )
    if lnt := model.rounds[-1].lnt:
        return replace(history, generated_losses=dft_losses(Source.of(chained(lnt, features), labels), classes))
    return history


def _curve(decision: Round, features: Floats, labels: Integers, classes: int) -> Curve:
    trees = decision.trees
    assert trees
    table = np.concatenate([features, chained(decision.lnt, features)], axis=1) if decision.lnt else features
    scores = replace(decision, trees=None, sharpness=1.0).scores(features, classes)
    errors = [np.mean(scores.argmax(axis=1) != labels)]
    for start in range(0, len(trees.roots), classes):
        span = slice(start, start + classes)
        replace(trees, roots=trees.roots[span], votes=trees.votes[span]).add_to(scores, table)
        errors.append(np.mean(scores.argmax(axis=1) != labels))
    return Curve(errors=np.array(errors), kept=len(errors) - 1)
