"""The curves that training draws, worked out again for a saved model on other pictures."""

from dataclasses import replace

import numpy as np

from pixhop import inference
from pixhop.arrays import Floats, Integers
from pixhop.data.dataset import Split
from pixhop.learn.heads.boosting import Curve
from pixhop.learn.heads.cascade import dft_history
from pixhop.learn.heads.fitted import History
from pixhop.model.affine import chained
from pixhop.model.heads.cascade import Cascade, Round
from pixhop.model.heads.classifier import Classifier
from pixhop.model.model import Model
from pixhop.sources.sampling import stratified
from pixhop.sources.source import Source

MOST_PICTURES = 2000


def replayed(model: Model[Classifier], split: Split) -> History:
    assert split.labels is not None
    sample, classes = split.take(stratified(split.labels, MOST_PICTURES, 0)), len(model.head.classes)
    features, labels = inference.features(model, sample.inputs).astype(np.float32, copy=False), sample.labels
    assert labels is not None
    rounds = model.head.rounds if isinstance(model.head, Cascade) else ()
    history = dft_history(Source.of(features, labels), rounds[-1].affines if rounds else (), classes, 0)
    return replace(history, curves=tuple(_curve(each, features, labels, classes) for each in rounds if each.trees))


def _curve(decision: Round, features: Floats, labels: Integers, classes: int) -> Curve:
    trees = decision.trees
    assert trees
    table = np.concatenate([features, chained(decision.affines, features)], axis=1) if decision.affines else features
    scores = replace(decision, trees=None, inverse_temperature=1.0).scores(features, classes)
    errors = [np.mean(scores.argmax(axis=1) != labels)]
    for start in range(0, len(trees.roots), classes):
        span = slice(start, start + classes)
        replace(trees, roots=trees.roots[span], votes=trees.votes[span]).add_to(scores, table)
        errors.append(np.mean(scores.argmax(axis=1) != labels))
    return Curve(errors=np.array(errors), kept=len(errors) - 1)
