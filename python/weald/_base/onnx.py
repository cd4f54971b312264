"""The crate's ONNX models, as objects of the `onnx` package."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from weald._data.targets import label_names
from weald._extras import needing_extra

if TYPE_CHECKING:
    from onnx import ModelProto


def export(
    to_onnx: Callable[[str, bytes | None], bytes], name: str, classes: NDArray[Any] | None
) -> "ModelProto":
    """Call a native model's `to_onnx`, for a graph of this name that predicts these classes."""
    with needing_extra("onnx"):
        import onnx

    tensor = None
    if classes is not None:
        tensor = onnx.numpy_helper.from_array(_labels(classes)).SerializeToString()
    return onnx.load_model_from_string(to_onnx(name, tensor))


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes in their own type if ONNX has it, and otherwise as they are printed."""
    if classes.dtype.kind in "biuf" and classes.dtype.itemsize <= 8:
        return classes
    return np.array(label_names(classes), dtype=object)
