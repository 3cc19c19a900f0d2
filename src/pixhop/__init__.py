"""Small models of pictures, trained in seconds on a CPU and shipped as C or ONNX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pixhop.errors import PixhopError

if TYPE_CHECKING:
    from pixhop.estimators.autoencoder import AutoEncoder
    from pixhop.estimators.classifier import PixHopClassifier
    from pixhop.estimators.clusterer import ImageClusterer
    from pixhop.estimators.detector import PixHopDetector
    from pixhop.estimators.dft import DFT
    from pixhop.estimators.hog import HOG
    from pixhop.estimators.lnt import LNT
    from pixhop.estimators.loading import load
    from pixhop.estimators.pixelhop import PixelHop
    from pixhop.estimators.reducer import Reducer
    from pixhop.estimators.regressor import PixHopRegressor
    from pixhop.estimators.rft import RFT
    from pixhop.estimators.saab import Saab
    from pixhop.estimators.two_round import TwoRoundClassifier

__version__ = "0.2.0"

__all__ = [
    "DFT",
    "HOG",
    "LNT",
    "RFT",
    "AutoEncoder",
    "ImageClusterer",
    "PixHopClassifier",
    "PixHopDetector",
    "PixHopRegressor",
    "PixelHop",
    "PixhopError",
    "Reducer",
    "Saab",
    "TwoRoundClassifier",
    "load",
]

# Imported on first use: scikit-learn alone takes longer to load than `pixhop predict` takes to run.
_HOMES = {
    "AutoEncoder": "autoencoder",
    "DFT": "dft",
    "HOG": "hog",
    "ImageClusterer": "clusterer",
    "LNT": "lnt",
    "PixHopClassifier": "classifier",
    "PixHopDetector": "detector",
    "PixHopRegressor": "regressor",
    "PixelHop": "pixelhop",
    "RFT": "rft",
    "Reducer": "reducer",
    "Saab": "saab",
    "TwoRoundClassifier": "two_round",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pixhop' has no attribute {name!r}")
    return getattr(import_module(f"pixhop.estimators.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
