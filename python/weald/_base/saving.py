"""Fitted estimators to files and to pickles, which hold a model in the same format."""

import copyreg
import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from weald import _weald
from weald._base.plain import to_plain
from weald._base.threads import thread_count
from weald._warnings import warn


class Saving:
    """Gives an estimator its `save` method."""

    if TYPE_CHECKING:

        @property
        def _state(self) -> Any: ...
        @property
        def _threads(self) -> int: ...
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def save(self, path: str | os.PathLike[str], *, oob_predictions: bool = False) -> None:
        """Write the fitted model to one file, which `weald.load` and the Rust crate read.

        If the save fails, any earlier file at `path` is left whole.

        Parameters
        ----------
        path : str or path
            The file to write. By custom its name ends in `.weald`.
        oob_predictions : bool, default=False
            Whether a forest keeps each training row's out-of-bag prediction, which says much
            about that row's target. Its out-of-bag errors are kept either way.

        Examples
        --------
        >>> import tempfile, weald
        >>> model = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.weald")
        ...     weald.load(f"{folder}/model.weald").predict([[2]])
        array([9.])
        """
        kind, fitted = type(self), dict(vars(self._state))
        if not kind.__module__.startswith("weald."):
            raise TypeError(
                f"{kind.__name__} is a subclass, whose code a model file cannot hold; pickle it"
            )
        native = fitted.pop("native")
        if "quantiles" in fitted:
            native = native, fitted.pop("quantiles")
        metadata = {
            "estimator": kind.__name__,
            "parameters": _plain_parameters(self.get_params(deep=False)),
            "fitted": {name: _plain_fact(fact) for name, fact in fitted.items()},
            "written_by": f"weald {_weald.__version__}",
        }
        text = json.dumps(metadata, separators=(",", ":"))
        _weald.save(native, text, bool(oob_predictions), os.fsdecode(path), self._threads)


def _plain_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    plain = {}
    for name, value in parameters.items():
        try:
            plain[name] = to_plain(value)
        except TypeError as cause:
            warn(f"{name} is left out of the file, as {cause}; only fitting again would need it")
    return plain


def _plain_fact(fact: str | NDArray[Any] | None) -> Any:
    try:
        return to_plain(fact)
    except TypeError as cause:
        warn(f"the classes are saved as text, as {cause}; pickle the model to keep their type")
        labels = np.asarray(fact).tolist()
        texts = [str.__str__(x) if isinstance(x, str) else str(x) for x in labels]
        return to_plain(np.array(texts, dtype=object))


def to_pickle(native: object) -> bytes:
    """Write a native model as the bytes of a file that leaves nothing out."""
    return _weald.to_bytes(native, thread_count(None))


# Pickles call this by name, so it can never be moved or renamed.
def unpickle(file: bytes) -> Any:
    """Read a native model from the bytes of a file."""
    return _weald.from_bytes(file, thread_count(None))


for _kind in (_weald.Forest, _weald.DecisionTree, _weald.RoughImputer, _weald.ProximityImputer):
    copyreg.pickle(_kind, lambda native: (unpickle, (to_pickle(native),)))
