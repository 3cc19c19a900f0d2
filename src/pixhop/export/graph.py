"""An ONNX graph as it is being built."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixhop.arrays import Array, Shape
from pixhop.errors import import_extra

INPUT = "pictures"
ML_DOMAIN = "ai.onnx.ml"


class Graph:
    def __init__(self, picture: Shape) -> None:
        self.picture = picture
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.outputs: list[Any] = []
        self.metadata: dict[str, str] = {}

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node and name its output. Any input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def cast(self, values: Any, dtype: type[np.generic] = np.float32) -> str:
        return self("Cast", values, to=self._type(dtype))

    def shifted(self, whole_numbers: str, bits: Array | int) -> str:
        """`>>` in float32, which is exact below 2 ** 24."""
        return self("Floor", self("Mul", whole_numbers, np.asarray(0.5**bits, np.float32)))

    def isqrt(self, whole_numbers: str) -> str:
        """Rounded down. Adding a half keeps it right in a runtime whose square root is only approximate."""
        return self("Floor", self("Sqrt", self("Add", whole_numbers, 0.5)))

    def output(self, name: str, values: str, dtype: type[np.generic], shape: Sequence[int] = ()) -> None:
        """Make `values` an output of the graph. `shape` is that of one picture's."""
        self("Identity", values, output=name)
        self.outputs.append(self.described(name, dtype, shape))

    def described(self, name: str, dtype: type[np.generic], shape: Sequence[int]) -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self._type(dtype), ["batch", *shape])

    def _type(self, dtype: type[np.generic]) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.asarray(values, np.float32 if isinstance(values, float) else None)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name
