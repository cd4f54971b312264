"""The crate's ONNX models, as objects of the `onnx` package."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from weald._data.labels import label_names
from weald._data.task import Task
from weald._extras import needing_extra

if TYPE_CHECKING:
    from onnx import ModelProto


def export(to_onnx: Callable[[str, bytes | None], bytes], name: str, task: Task) -> "ModelProto":
    """Call a native model's `to_onnx`, for a graph of this name that answers this task."""
    with needing_extra("onnx"):
        import onnx

    tensor = None
    if lists := task.class_lists:
        tensor = onnx.numpy_helper.from_array(_labels(lists)).SerializeToString()
    return onnx.load_model_from_string(to_onnx(name, tensor))


def _labels(lists: list[NDArray[Any]]) -> NDArray[Any]:
    """All the classes, in their own type if they share one that ONNX has, or else as text."""
    kinds = {classes.dtype.kind for classes in lists}
    if len(kinds) == 1 and kinds <= set("biuf") and all(x.dtype.itemsize <= 8 for x in lists):
        return np.concatenate(lists)
    return np.array([name for classes in lists for name in label_names(classes)], dtype=object)
