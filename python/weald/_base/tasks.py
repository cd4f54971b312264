"""What a model offers because it is a classifier, or a regressor."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from weald._base.model import Model, ModelT
from weald._data.targets import label_series, probability_names


class Classifier(ClassifierMixin, Model[ModelT]):
    """A model whose leaves hold a probability for each class."""

    _classifies = True

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels that occurred in training, sorted. They order every per-class output."""
        classes = self._state.classes
        assert classes is not None
        return classes

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's most probable class, or on a tie the first in `classes_`.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels, of the type that `y` had.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict([[1], [0]])
        array(['yes', 'no'], dtype=object)
        """
        likeliest: NDArray[np.intp] = self._values(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Probabilities, in the order of `classes_`.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict_proba([[1]])
        array([[0., 1.]])
        """
        return self._values(X)

    def predict_table(self, X: Any) -> pl.DataFrame:
        """Predict classes and probabilities, as a table to join onto `X`.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        polars.DataFrame
            `prediction`, and `probability_<label>` for each class.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestClassifier().fit([[0], [1]] * 20, ["no", "yes"] * 20)
        >>> model.predict_table([[1]]).to_dicts()
        [{'prediction': 'yes', 'probability_no': 0.0, 'probability_yes': 1.0}]
        """
        probabilities = self._values(X)
        names = probability_names(self.classes_)
        prediction = label_series("prediction", self.classes_).gather(probabilities.argmax(axis=1))
        return pl.DataFrame([prediction, *map(pl.Series, names, probabilities.T)])

    score = Model.score  # The mixin's would not find `y` by name.

    def _predict_column(self, method: str, arguments: dict[str, Any], X: Any) -> pl.Series:
        if method not in ("predict", "predict_proba"):
            return super()._predict_column(method, arguments, X)
        # The table has the labels in their own type, which an empty array of objects would lose.
        table = self.predict_table(X, **arguments)
        labels = table.drop_in_place("prediction")
        return labels if method == "predict" else table.to_struct("probabilities")


class Regressor(RegressorMixin, Model[ModelT]):
    """A model whose leaves hold a number."""

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict each row's target.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predictions.

        Examples
        --------
        >>> import weald
        >>> weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20).predict([[2], [1]])
        array([9., 5.])
        """
        return self._values(X).ravel()

    def predict_table(self, X: Any) -> pl.DataFrame:
        """Predict, as a table to join onto `X`.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        polars.DataFrame
            One column, `prediction`.

        Examples
        --------
        >>> import weald
        >>> model = weald.RandomForestRegressor().fit([[1], [2]] * 20, [5, 9] * 20)
        >>> model.predict_table([[2]]).to_dicts()
        [{'prediction': 9.0}]
        """
        return pl.DataFrame({"prediction": self.predict(X)})

    score = Model.score
