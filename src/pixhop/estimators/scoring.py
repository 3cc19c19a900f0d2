"""Any number of pictures through a model, in bounded memory."""

from collections.abc import Iterable
from functools import partial

from pixhop import dask_cluster, progress
from pixhop.arrays import Floats
from pixhop.data.pictures import Pictures, slices
from pixhop.model.model import Model


def probabilities_in_slices(
    model: Model, pictures: Pictures, cluster: dask_cluster.Cluster | None = None
) -> Iterable[Floats]:
    assert model.preparation
    spans = slices(len(pictures), model.preparation)
    return progress.track(
        dask_cluster.each(partial(_probabilities, model), map(pictures.take, spans), cluster), "Scoring", len(spans)
    )


def _probabilities(model: Model, pictures: Pictures) -> Floats:
    assert model.preparation
    return model.probabilities(pictures.prepared(model.preparation))
