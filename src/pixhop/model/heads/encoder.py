"""The head of a reducer."""

from dataclasses import dataclass

import numpy as np

from pixhop.arrays import Array, Floats
from pixhop.model.affine import Affine, chain_costs, chained, check_chain
from pixhop.model.parts import Cost, Head


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoder(Head):
    """Its outputs are codes. With no affine maps, those are the features themselves."""

    task = "reducer"
    integer = None

    affines: tuple[Affine, ...] = ()
    decoder: tuple[Affine, ...] = ()  # from codes back to the inputs, if there is a way

    def __call__(self, features: Array) -> Floats:
        return chained(self.affines, features.astype(np.float32, copy=False))

    def check(self, width: int) -> None:
        check_chain(self.decoder, check_chain(self.affines, width))

    def costs(self) -> list[Cost]:
        return chain_costs("encoder", self.affines) + chain_costs("decoder", self.decoder)
