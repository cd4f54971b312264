"""What the estimators share that take a table and give one back."""

from typing import Any

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from weald._base.estimator import Estimator
from weald._base.fitted import NativeT
from weald._data.columns import as_column, is_instance

# Whole numbers of no more values than this are taken for classes.
MOST_NUMBERED_CLASSES = 10


class Transformer(TransformerMixin, Estimator[NativeT]):
    """An estimator whose result is the kind of table that it was given."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _output(self) -> str:
        """The kind of frame that `set_output` has asked for."""
        own = vars(self).get("_sklearn_output_config", {})
        return str(own.get("transform", get_config()["transform_output"]))

    def _as_asked(self, X: Any, result: Any) -> Any:
        """The result for `X`, as lazy as that was, or ready for what `set_output` makes of it."""
        if self._output == "default":
            return result.lazy() if isinstance(X, pl.LazyFrame) else result
        # scikit-learn would make a pandas frame through one array, and lose the columns' types.
        converts = self._output == "pandas" and not is_instance(result, "pandas", "DataFrame")
        return result.to_pandas() if converts and hasattr(result, "to_pandas") else result


def holds_classes(y: Any) -> bool:
    """Whether a target is to be read as classes, where no estimator's type says so."""
    column = as_column("y", y)
    values = np.unique(column.cells())
    return (
        column.labels is not None
        or is_instance(getattr(y, "array", y), "pandas", "Categorical")
        or (len(values) <= MOST_NUMBERED_CLASSES and bool((values == values.round()).all()))
    )
