"""Sparse matrices of scipy and sparse columns of pandas, read without making them dense."""

from typing import Any

import numpy as np

from weald._weald import Column, SparseMatrix


def read_sparse(X: Any) -> SparseMatrix:
    """Check and copy a matrix of any format. Its cells are those of `X.toarray()`."""
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: split X into real and imaginary columns")
    # scipy's own conversions trust the index arrays, so the formats that have them go as they are.
    X = X if X.format in ("csr", "csc", "coo") else X.tocoo()
    indices = (X.row, X.col) if X.format == "coo" else (X.indptr, X.indices)
    matrix = _matrix(X.format, X.shape, indices, X.data)
    if not matrix.had_duplicates or X.dtype == np.float64:
        return matrix
    # Duplicates add up in the matrix's own type, where they round, wrap round or stay true.
    cells = X.tocoo()
    positions = cells.row.astype(np.int64) * X.shape[1] + cells.col
    positions, places = np.unique(positions, return_inverse=True)
    sums = np.zeros(len(positions), X.dtype)
    np.add.at(sums, places, cells.data)
    return _matrix("coo", X.shape, np.divmod(positions, X.shape[1]), sums)


def sparse_column(name: str, values: Any) -> Column | None:
    """A pandas column that is stored as its nonzero numbers, or None for any other."""
    dtype = values.dtype
    if type(dtype).__name__ != "SparseDtype" or dtype.subtype.kind not in "biuf":
        return None
    cells = values.array
    # Long integers may be category codes, whose last digits a float would lose.
    is_long = dtype.subtype.kind in "iu" and (np.abs(cells.sp_values) >= 2**53).any()
    if is_long or not isinstance(fill := dtype.fill_value, int | float | np.generic) or fill != 0:
        return None
    rows = cells.sp_index.to_int_index().indices
    matrix = _matrix("coo", (len(cells), 1), (rows, np.zeros_like(rows)), cells.sp_values)
    return matrix.column(name, dtype.subtype.kind == "b")


def _matrix(layout: str, shape: tuple[int, int], indices: Any, values: Any) -> SparseMatrix:
    arrays = [np.asarray(own) for own in (*indices, values)]
    if any(own.ndim != 1 for own in arrays) or any(
        own.dtype.kind not in "iu" for own in arrays[:2]
    ):
        raise ValueError(
            "X is a damaged sparse matrix: its indices must be flat arrays of integers, and its "
            "data a flat array; build it again from its cells"
        )
    index_type = np.int32 if arrays[0].dtype == arrays[1].dtype == np.int32 else np.int64
    first, second = (np.require(own, index_type, ["C", "A"]) for own in arrays[:2])
    return SparseMatrix(
        layout, shape, (first, second), np.require(arrays[2], np.float64, ["C", "A"])
    )
