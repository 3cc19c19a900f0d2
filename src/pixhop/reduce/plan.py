"""What a user can ask of a reduction. Light to import, as --help reads it."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias

from pixhop.errors import check_choice, is_count, require
from pixhop.options import Pretrained

Method: TypeAlias = Literal["pca", "random", "variance", "autoencoder", "hops", "lnt"]
Kind: TypeAlias = Literal["vanilla", "multilayer", "convolutional", "sparse", "denoising", "neighbour"]
ClusterMethod: TypeAlias = Literal["spectral", "kmeans", "autoencoder"]
Kernel: TypeAlias = Literal["rbf", "linear", "poly"]

MAX_GROUPS = 2_000  # clusters, or pictures to ask about at a time
MAX_LAYERS = 16  # hidden ones, in an encoder


@dataclass(frozen=True, kw_only=True)
class Plan:
    method: Method = "pca"
    dims: float | None = None  # a count, or PCA's share of the variance
    size: tuple[int, int] | None = None  # height and width; None leaves it to the pictures
    pretrained: Pretrained = False  # reduce a pretrained network's features
    seed: int = 0
    kind: Kind | None = None  # these three belong to the auto-encoder
    epochs: int | None = None
    widths: tuple[int, ...] | None = None  # of the hidden dense layers, from the input towards the codes

    def __post_init__(self) -> None:
        check_choice(self.method, Method, "the method")
        check_choice(self.kind, Kind, "the kind", optional=True)
        require(
            self.method == "autoencoder" or (self.kind, self.epochs, self.widths) == (None, None, None),
            "kind, epochs and widths need the method autoencoder",
        )
        require(self.method != "autoencoder" or not self.pretrained, "an autoencoder cannot be pretrained")
        require(self.epochs is None or is_count(self.epochs), "epochs must be a whole number above zero")
        if self.widths is not None:
            require(
                isinstance(self.widths, tuple)
                and 0 < len(self.widths) <= MAX_LAYERS
                and all(map(is_count, self.widths)),
                f"widths must be 1 to {MAX_LAYERS} whole numbers above zero, not {self.widths!r}",
            )
            require(self.kind != "vanilla", "the vanilla kind has no hidden layers, so it takes no widths")
        require(
            self.dims is None or is_count(self.dims) or (self.share and self.method == "pca"),
            f"dims must be a whole number above zero or, for pca, a share between 0 and 1, not {self.dims!r}",
        )

    @property
    def share(self) -> float | None:
        return self.dims if isinstance(self.dims, Real) and 0 < self.dims < 1 else None

    def count(self, most: int, reason: str) -> int:
        """The dimensions to keep, where the data allow no more than `most` for that reason."""
        if self.dims is None:
            return min(most, 10 if self.method == "autoencoder" else 25)
        require(self.dims <= most, f"cannot keep {self.dims:,} dimensions: {reason} allow at most {most:,}")
        return int(self.dims)
