"""What a model offers because it is a classifier, or a regressor."""

from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from weald._base.exporting import Exportable
from weald._base.model import Model
from weald._base.predictor import ModelT
from weald._data.task import Task
from weald._tasks.classification import Classification


class Classifier(ClassifierMixin, Exportable[ModelT]):
    """A model whose leaves hold a probability for each class."""

    _task_type: ClassVar[type[Task]] = Classification

    @property
    def classes_(self) -> Any:
        """The labels that occurred in training, sorted. With several targets, a list of arrays."""
        lists = self._task.class_lists
        return lists if len(lists) > 1 else lists[0]

    @property
    def n_classes_(self) -> Any:
        """The number of classes. With several targets, an array of those numbers."""
        counts = [len(classes) for classes in self._task.class_lists]
        return np.array(counts) if len(counts) > 1 else counts[0]

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's most probable class, or on a tie the first in `classes_`.

        With `costs`, it is the class of least expected cost.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_targets)
            Labels, of the type that `y` had.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict([[1], [0]])
        array(['yes', 'no'], dtype=object)
        """
        return self._task.predict(self._values(X))

    def predict_proba(self, X: Any) -> Any:
        """Predict the probability of each class.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list with one for each target
            Probabilities, in the order of `classes_`.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict_proba([[1]])
        array([[0., 1.]])
        """
        return self._task.shape(self._values(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Predict the natural logarithm of each class's probability.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list with one for each target
            The logarithms of `predict_proba`, with minus infinity for a probability of 0.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict_log_proba([[1]])
        array([[-inf,   0.]])
        """
        values = self._values(X)
        with np.errstate(divide="ignore"):
            return self._task.shape(np.log(values))

    def predict_table(self, X: Any) -> pl.DataFrame:
        """Predict classes and probabilities, as a table to join onto `X`.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        polars.DataFrame
            `prediction`, and `probability_<label>` for each class. With several targets,
            `prediction_<target>` and `probability_<target>_<label>`.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict_table([[1]]).to_dicts()
        [{'prediction': 'yes', 'probability_no': 0.0, 'probability_yes': 1.0}]
        """
        task, values = self._task, self._values(X)
        predictions = task.prediction_columns("prediction", values)
        return pl.DataFrame([*predictions, *task.probability_columns(values)])

    score = Model.score  # The mixin's would not find `y` by name.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags

    def _predict_column(self, method: str, arguments: dict[str, Any], X: Any) -> pl.Series:
        if method not in ("predict", "predict_proba"):
            return super()._predict_column(method, arguments, X)
        # The table has the labels in their own type, which an empty array of objects would lose.
        table, n_targets = self.predict_table(X, **arguments), self.n_outputs_
        if method == "predict_proba":
            return table[:, n_targets:].to_struct("probabilities")
        return table[:, :n_targets].to_struct("prediction") if n_targets > 1 else table.to_series()


class Regressor(RegressorMixin, Exportable[ModelT]):
    """A model whose leaves hold a number."""

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict each row's target.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_targets)
            The predictions.

        Examples
        --------
        >>> import weald
        >>> weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20).predict([[2], [1]])
        array([9., 5.])
        """
        return self._task.predict(self._values(X))

    def predict_table(self, X: Any) -> pl.DataFrame:
        """Predict, as a table to join onto `X`.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        polars.DataFrame
            One column, `prediction`, or with several targets `prediction_<target>` for each.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> model.predict_table([[2]]).to_dicts()
        [{'prediction': 9.0}]
        """
        return pl.DataFrame(self._task.prediction_columns("prediction", self.predict(X)))

    score = Model.score
