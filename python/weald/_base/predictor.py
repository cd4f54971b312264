"""What the Python side asks of any native model of a target."""

from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from weald._base.fitted import Native
from weald._weald import Axis, Rows, Target


class Predictor(Native, Protocol):
    """What a native model of a target answers."""

    @property
    def n_nodes(self) -> int: ...
    def predict(self, rows: Rows, threads: int) -> NDArray[np.float64]: ...
    def predict_shuffled(
        self, rows: Rows, target: Target, group: list[int], repeat: int, threads: int
    ) -> NDArray[np.float64]: ...
    def held_out_importance(
        self, rows: Rows, target: Target, groups: list[list[int]], n_repeats: int, threads: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def to_onnx(self, name: str, classes: bytes | None) -> bytes: ...
    def expected_value(self, threads: int) -> NDArray[np.float64]: ...
    def shap_values(self, rows: Rows, threads: int) -> NDArray[np.float64]: ...
    def shap_interaction_values(self, rows: Rows, threads: int) -> NDArray[np.float64]: ...
    def leading_reasons(
        self, rows: Rows, choices: list[tuple[int, int]], top: int, threads: int
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float64]]: ...
    def partial_dependence(
        self,
        rows: Rows,
        axes: list[Axis],
        weights: NDArray[np.float64] | None,
        exact: bool,
        threads: int,
    ) -> NDArray[np.float64]: ...
    def individual_curves(
        self, rows: Rows, axes: list[Axis], threads: int
    ) -> NDArray[np.float64]: ...


ModelT = TypeVar("ModelT", bound=Predictor)
