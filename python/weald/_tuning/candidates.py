"""From a grid to the candidates of a search."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

Params: TypeAlias = dict[str, Any]

MOST_DRAWN = 10_000
"""The candidates of a random search that is given no `n_iter`."""
_MOST_CELLS = 100_000


class Grid:
    """Lists of values or distributions by parameter, or several such grids."""

    def __init__(self, grid: Any) -> None:
        grids = [grid] if isinstance(grid, Mapping) else grid
        grids = grids.param_grid if isinstance(grids, ParameterGrid) else grids
        if not (isinstance(grids, list | tuple) and all(isinstance(one, Mapping) for one in grids)):
            raise TypeError(f"grid must map parameters to lists of values, but is {grid!r:.80}")
        if not any(grids):
            raise ValueError(
                "grid is empty; give some values to try, such as {'max_depth': [4, 8]}"
            )
        self._grids = [{name: _options(name, one[name]) for name in one} for one in grids]
        self._drawn = [n for one in self._grids for n in one if not isinstance(one[n], list)]
        self.size = None if self._drawn else len(ParameterGrid(self._grids))
        """The number of cells, unless there are distributions."""

    def cells(self) -> Iterator[Params]:
        """Every combination."""
        if self.size is None or self.size > _MOST_CELLS:
            cause = f"{self.size:,} cells" if self.size else f"a distribution for {self._drawn[0]}"
            raise ValueError(f"grid has {cause}; pass n_iter, max_time or patience to sample it")
        return map(self._as_given, ParameterGrid(self._grids))

    def sample(self, count: int, seed: int) -> Iterator[Params]:
        """Random candidates. Cells are not repeated, so `count` may not exceed their number."""
        random = np.random.RandomState(seed % 2**32)
        sample = map(self._as_given, ParameterSampler(self._grids, count, random_state=random))
        if self.size is None:
            return sample
        # The sampler leaves a large sample in the grid's order.
        cells = list(sample)
        return (cells[at] for at in random.permutation(count))

    def covering_candidates(self, seed: int) -> Iterator[Params]:
        """A few candidates that hold every listed value between them."""
        for grid in self._grids:
            (first,) = ParameterSampler(grid, 1, random_state=seed % 2**32)
            for name, options in grid.items():
                values = options if isinstance(options, list) else [first[name]]
                yield from (self._as_given(first | {name: value}) for value in values)

    def _as_given(self, params: Params) -> Params:
        names = (name for grid in self._grids for name in grid if name in params)
        return {name: _plain(params[name]) for name in names}


def _options(name: object, options: Any) -> Any:
    if not isinstance(name, str):
        raise TypeError(f"grid has the key {name!r}, but must be keyed by parameter name")
    if hasattr(options, "rvs"):
        return options
    if isinstance(options, str | Mapping) or not isinstance(options, Iterable):
        raise TypeError(f"grid gives {name} the value {options!r}; list it, as [{options!r}]")
    if not (values := list(options)):
        raise ValueError(f"grid lists no values for {name}")
    return values


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
