"""Writing ONNX graphs straight from weight arrays, so that conversion needs no torch."""

from pathlib import Path
from typing import Any

import numpy as np

from model_kit import int4

FUSED = "com.microsoft"  # ONNX Runtime's own operators
Shape = list[int | str]

# Weights and activations get one scale a block. One scale a tensor would be swamped by the few
# huge activations that transformers have.
_BLOCK = 64
_PAGE = 1 << 16  # bytes: a mapping starts at a multiple of this on any system
_NORMAL_SCALE, _ZERO = np.array(4.5 / 127, np.float32), np.array(128, np.uint8)
_NORMAL_WEIGHT_LEVELS = 110  # short of 127: CPUs without VNNI add pairs of products in 16 bits


class Graph:
    """Values are known by name; each method returns the names of what it adds."""

    def __init__(self, weights: Path | None = None) -> None:
        """Large constants go straight to the file `weights`, if a model is too large to hold."""
        import onnx  # slow, and needed only on a first run

        self._weights = weights
        if weights:
            weights.write_bytes(b"")
        self._onnx, self._graph = onnx, onnx.GraphProto(name="model")

    def input(self, name: str, dtype: type, shape: Shape) -> str:
        element = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(self._onnx.helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, value: str) -> None:
        """Expose `value`, which later operators must then call by its new name."""
        for node in self._graph.node:
            for names in (node.input, node.output):
                names[:] = [name if known == value else known for known in names]
        self._graph.output.append(
            self._onnx.helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, None)
        )

    def ops(self, kind: str, *inputs: str | np.ndarray, count: int, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{kind}_{len(self._graph.node)}_{index}" for index in range(count)]
        self._graph.node.append(self._onnx.helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self.ops(kind, *inputs, count=1, **attributes)[0]

    def constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        if self._weights and array.nbytes >= _PAGE:
            self._graph.initializer.append(self._external(array, name, self._weights))
        else:
            self._graph.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def int4_linear(self, value: str, weight: np.ndarray) -> str:
        """`value @ weight.T`."""
        levels, scales = int4.quantise(weight)
        unsigned = (levels + 8).view(np.uint8)
        packed = unsigned[..., ::2] | unsigned[..., 1::2] << 4
        layout = {"K": weight.shape[1], "N": len(weight), "bits": 4, "block_size": int4.BLOCK}
        inputs = value, packed, scales
        return self.op("MatMulNBits", *inputs, domain=FUSED, accuracy_level=4, **layout)

    def linear(self, value: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        """`value @ weight.T + bias` in int8."""
        rows, columns = weight.shape
        blocks = weight.reshape(rows, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(-1), 1e-12) / 127
        quantised = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        layout = {"K": columns, "N": rows, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self.op("MatMulNBits", value, quantised, scales, domain=FUSED, **layout)
        return product if bias is None else self.op("Add", product, bias)

    def exact_linear(self, value: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        product = self.op("MatMul", value, np.ascontiguousarray(weight.T, np.float32))
        return product if bias is None else self.op("Add", product, bias)

    def quantise_normal(self, value: str) -> str:
        """For values that are spread like a standard normal variable."""
        return self.op("QuantizeLinear", value, _NORMAL_SCALE, _ZERO)

    def linear_of_normal(self, quantised: str, weight: np.ndarray) -> str:
        """Like `linear`, and quicker for many rows, on what `quantise_normal` gave."""
        scales = np.maximum(np.abs(weight).max(1), 1e-12) / _NORMAL_WEIGHT_LEVELS
        levels = np.rint(weight / scales[:, None]).astype(np.int8).T
        inputs = (quantised, levels, _NORMAL_SCALE, scales, _ZERO)
        return self.op("MatMulIntegerToFloat", *inputs, domain=FUSED)

    def linear_of_spread(self, value: str, weight: np.ndarray) -> str:
        """The same, for rows of any size whose largest entries have been spread by a rotation."""
        ones = np.ones(weight.shape[1], np.float32)
        normal, shrinkage = self.ops(
            "SimplifiedLayerNormalization", value, ones, count=2, epsilon=1e-12
        )
        product = self.linear_of_normal(self.quantise_normal(normal), weight)
        return self.op("Div", product, shrinkage)

    def embedding(self, table: np.ndarray, indices: str) -> str:
        rows = self.op("Gather", table.astype(np.float16), indices)
        return self.op("Cast", rows, to=self._onnx.TensorProto.FLOAT)

    def save(self, path: Path) -> None:
        versions = [
            self._onnx.helper.make_opsetid("", 20),
            self._onnx.helper.make_opsetid(FUSED, 1),
        ]
        model = self._onnx.helper.make_model(self._graph, opset_imports=versions, ir_version=10)
        if self._weights:
            path.write_bytes(model.SerializeToString())
            return
        # In a file of their own, weights are mapped where they would be parsed and copied.
        weights = path.with_suffix(".weights")
        weights.unlink(missing_ok=True)  # or it would be added to
        self._onnx.save(model, path, save_as_external_data=True, location=weights.name)

    def _external(self, array: np.ndarray, name: str, weights: Path) -> Any:
        with weights.open("ab") as file:
            file.write(bytes(-file.tell() % _PAGE))
            where = {"location": weights.name, "offset": file.tell(), "length": array.nbytes}
            file.write(np.ascontiguousarray(array).data)
        element = self._onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = self._onnx.TensorProto(name=name, dims=array.shape, data_type=element)
        tensor.data_location = self._onnx.TensorProto.EXTERNAL
        for key, value in where.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor
