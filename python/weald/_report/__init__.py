"""A model's report: one HTML page that needs no network."""

import os
from dataclasses import dataclass
from html import escape
from typing import Any

from weald._base.pickling import Picklable
from weald._extras import needing_extra
from weald._weald import replace_file


@dataclass(frozen=True, repr=False)
class Report(Picklable):
    """The page that `report` makes. A notebook shows it when it ends a cell.

    Attributes
    ----------
    html : str
        The whole page, which `str` gives too.

    Examples
    --------
    >>> import weald
    >>> X, y = [[1], [2]] * 20, [5, 9] * 20
    >>> weald.report(weald.DecisionTreeRegressor().fit(X, y), X, y).html[:15]
    '<!doctype html>'
    """

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file. If that fails, any earlier file at `path` is left whole.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.

        Examples
        --------
        >>> import pathlib, tempfile, weald
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     weald.Report("<p>Zürich").save(path := pathlib.Path(folder, "report.html"))
        ...     path.read_text("utf-8")
        '<p>Zürich'
        """
        replace_file(os.fsdecode(path), self.html.encode())

    def __str__(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"<Report of {len(self.html) / 1000:,.0f} kB; write it out with save(path)>"

    def _repr_html_(self) -> str:
        # In a frame of its own, the page and the notebook keep their styles and scripts apart.
        frame = 'title="Model report" sandbox="allow-scripts" width="100%" height="800"'
        return f'<iframe {frame} style="border: 0" srcdoc="{escape(self.html)}"></iframe>'


def report(
    model: Any,
    X: Any,
    y: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    label: Any = None,
    sample_weight: Any = None,
) -> Report:
    """Describe a model on one page, which opens with how good it is against a constant prediction.

    Plots of its errors follow, then importance, partial dependence, and a tree to browse.

    Parameters
    ----------
    model : tree or forest
        A fitted model.
    X : table
        The rows to score and explain it on. A forest scores its training table out of bag.
    y : array-like or str, optional
        Their targets. By default, the column that was named in `fit`.
    path : str or path, optional
        A file to write the page to.
    label : optional
        The class that the page follows. By default, the one that was rarest in training.
    sample_weight : array-like or str, optional
        How much each row counts in every figure, as in a model's `partial_dependence`.

    Returns
    -------
    Report
        The page, with `html` and `save`.

    Examples
    --------
    >>> import polars as pl, weald
    >>> homes = pl.DataFrame({"town": ["Rye", "Hove"] * 20, "price": [5, 9] * 20})
    >>> "Hove" in weald.report(weald.DecisionTreeRegressor().fit(homes, "price"), homes).html
    True
    """
    with needing_extra("plot"):
        from weald._report.page import render

    page = Report(render(model, X, y, label, sample_weight))
    if path is not None:
        page.save(path)
    return page
