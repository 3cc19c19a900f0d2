"""The kinds of stage and of head that can be exported."""

from types import ModuleType

from pixhop.errors import require
from pixhop.export.heads.base import HeadExporter
from pixhop.export.heads.cascade import CascadeExporter
from pixhop.export.heads.detector import DetectorExporter
from pixhop.export.heads.linear import LinearExporter
from pixhop.export.heads.quadratic import QuadraticExporter
from pixhop.export.heads.regressor import RegressorExporter
from pixhop.export.stages import hog, hop, integer_hop, mixture, normaliser
from pixhop.model.heads.cascade import Cascade
from pixhop.model.heads.detector import Detector
from pixhop.model.heads.linear import Linear
from pixhop.model.heads.quadratic import Quadratic
from pixhop.model.heads.regressor import Regressor
from pixhop.model.model import Model
from pixhop.model.stages.hog import Hog
from pixhop.model.stages.hop import Hop
from pixhop.model.stages.integer_hop import IntegerHop
from pixhop.model.stages.mixture import Mixture
from pixhop.model.stages.normaliser import Normaliser

# Each module has two functions:
#   in_c(stages, placement) gives the Piece for consecutive stages of its kind, which may run as one pipeline.
#   in_onnx(graph, stage, earlier, output) gives the names of one stage's maps, and of its features or None.
#   Maps in ONNX are float32, batch x channels x height x width, and the first of the `earlier` ones is the pixels.
STAGES: dict[type, ModuleType] = {Hop: hop, Hog: hog, Normaliser: normaliser, IntegerHop: integer_hop, Mixture: mixture}

HEADS: dict[type, type[HeadExporter]] = {
    Cascade: CascadeExporter,
    Linear: LinearExporter,
    Quadratic: QuadraticExporter,
    Detector: DetectorExporter,
    Regressor: RegressorExporter,
}


def can_export(model: Model) -> bool:
    return type(model.head) in HEADS


def head_exporter(model: Model) -> HeadExporter:
    require(can_export(model), f"a {model.head.task} cannot be exported")
    return HEADS[type(model.head)](model.head, model.n_features)
