"""Trees and forests as ONNX graphs."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from weald._data.targets import label_names
from weald._extras import needing_extra
from weald._weald import Schema, __version__

if TYPE_CHECKING:
    from onnx import ModelProto

# The oldest versions whose LabelEncoder has float64, so that the most runtimes can load the graph.
_IR_VERSION = 9
_ML = "ai.onnx.ml"
_OPSETS = {"": 17, _ML: 4}
_MODES = np.array([b"LEAF", b"BRANCH_LEQ", b"BRANCH_EQ", b"BRANCH_NEQ"], dtype=object)


def export(
    name: str, schema: Schema, attributes: dict[str, NDArray[Any]], classes: NDArray[Any] | None
) -> "ModelProto":
    """Build a graph around the `attributes` of an ensemble of trees."""
    graph = _Graph(schema.names)
    cells = _coded_cells(graph, schema)
    if classes is None:
        means = graph.apply("Reshape", _means(graph, cells, attributes), np.array([-1]))
        graph.output("prediction", means, np.dtype(np.float64))
    else:
        shares, labels = _average(graph, cells, attributes, len(classes)), _labels(classes)
        likeliest = graph.apply("ArgMax", shares, axis=1, keepdims=0)
        graph.output("prediction", graph.apply("Gather", labels, likeliest), labels.dtype)
        graph.output("probabilities", shares, np.dtype(np.float64), len(labels))
    return graph.model(name)


class _Graph:
    """A graph under construction, whose own names keep clear of the features' names."""

    def __init__(self, features: list[str]) -> None:
        with needing_extra("onnx"):
            import onnx
        self._onnx, self._taken = onnx, set(features)
        self._model = onnx.ModelProto(
            ir_version=_IR_VERSION,
            opset_import=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="weald",
            producer_version=__version__,
        )
        self._graph = self._model.graph

    def input(self, name: str, dtype: np.dtype[Any], *width: int) -> str:
        if not name:
            raise ValueError("ONNX cannot express a column whose name is empty; rename it")
        self._graph.input.append(self._port(name, dtype, width))
        return name

    def output(self, name: str, source: str, dtype: np.dtype[Any], *width: int) -> None:
        name = self._fresh(name)
        self._graph.node.add(op_type="Identity", input=[source], output=[name])
        self._graph.output.append(self._port(name, dtype, width))

    def apply(self, operator: str, *operands: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, and name its result. An array is a constant, or a tensor attribute."""
        inputs = [x if isinstance(x, str) else self.apply("Constant", value=x) for x in operands]
        result = self._fresh(f"{operator}_{len(self._graph.node)}")
        domain, _, operator = operator.rpartition("/")
        node = self._graph.node.add(op_type=operator, domain=domain, input=inputs, output=[result])
        kinds = self._onnx.AttributeProto
        for name, value in attributes.items():
            # `make_attribute` would inspect each of a forest's millions of items.
            if isinstance(value, np.ndarray):
                tensor = self._onnx.numpy_helper.from_array(value)
                node.attribute.add(name=name, type=kinds.TENSOR, t=tensor)
            elif not isinstance(value, list):
                node.attribute.append(self._onnx.helper.make_attribute(name, value))
            elif value and isinstance(value[0], bytes):
                node.attribute.add(name=name, type=kinds.STRINGS, strings=value)
            else:
                node.attribute.add(name=name, type=kinds.INTS, ints=value)
        return result

    def to_float64(self, source: str) -> str:
        return self.apply("Cast", source, to=self._onnx.TensorProto.DOUBLE)

    def model(self, name: str) -> "ModelProto":
        self._graph.name = name
        return self._model

    def _port(self, name: str, dtype: np.dtype[Any], width: tuple[int, ...]) -> Any:
        helper = self._onnx.helper
        element = helper.np_dtype_to_tensor_dtype(dtype)
        return helper.make_tensor_value_info(name, element, [None, *width])

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name


def _coded_cells(graph: _Graph, schema: Schema) -> str:
    """Declare the inputs, and gather them into the matrix of numbers that the trees read."""
    codings, numbers = schema.codings(), np.dtype(np.float64)
    is_text = [bool(levels) and isinstance(levels[0], str) for _, levels in codings]
    matrix = None if schema.named or any(is_text) else graph.input("X", numbers, len(codings))
    if matrix and not any(levels for _, levels in codings):
        return matrix
    columns = {}
    for at, (name, (coding, levels)) in enumerate(zip(schema.names, codings, strict=True)):
        if coding == "unread":
            continue
        dtype = np.dtype(object) if is_text[at] else numbers
        if matrix:
            column = graph.apply("Gather", matrix, np.array(at), axis=1)
        else:
            column = graph.input(name, dtype)
        if levels:
            first, unknown = (1.0, 0.0) if coding == "categorical" else (0.0, np.nan)
            column = graph.apply(
                f"{_ML}/LabelEncoder",
                column,
                keys_tensor=np.array(levels, dtype),
                values_tensor=first + np.arange(len(levels)),
                default_tensor=np.array([unknown]),
            )
        columns[at] = graph.apply("Unsqueeze", column, np.array([1]))
    if not columns:
        raise ValueError("ONNX cannot express a model whose columns are all identifiers or empty")
    # No tree tests an unread feature, so any column can hold its place.
    filler = next(iter(columns.values()))
    return graph.apply("Concat", *(columns.get(at, filler) for at in range(len(codings))), axis=1)


def _means(graph: _Graph, cells: str, attributes: dict[str, NDArray[Any]]) -> str:
    # The operator rounds its result to float32. Centred and scaled, that costs 6e-8 of the spread
    # of the targets, whatever their offset and their units.
    leaves = attributes["target_weights_as_tensor"]
    centre = np.median(leaves)
    unit = math.ldexp(1, math.frexp(np.abs(leaves - centre).max())[1])
    scaled = attributes | {"target_weights_as_tensor": (leaves - centre) / unit}
    means = graph.apply("Mul", _average(graph, cells, scaled, 1), np.array(unit))
    # onnxruntime would drop an `Add` of a centre that is zero in float32.
    return graph.apply("Sum", means, np.array(centre))


def _average(graph: _Graph, cells: str, attributes: dict[str, NDArray[Any]], width: int) -> str:
    columns = attributes | {"nodes_modes": _MODES[attributes["nodes_modes"]]}
    average = graph.apply(
        f"{_ML}/TreeEnsembleRegressor",
        cells,
        aggregate_function="AVERAGE",
        n_targets=width,
        **{name: x if name.endswith("tensor") else x.tolist() for name, x in columns.items()},
    )
    return graph.to_float64(average)


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes in their own type if ONNX has it, and otherwise as they are printed."""
    if classes.dtype.kind in "biuf" and classes.dtype.itemsize <= 8:
        return classes
    return np.array(label_names(classes), dtype=object)
