"""A model's predictions as a polars expression."""

from collections.abc import Callable
from typing import Any

import polars as pl

from weald._weald import Schema


def expression(predict: Callable[[pl.DataFrame], pl.Series], schema: Schema) -> pl.Expr:
    """Apply `predict` to each batch of a query's rows."""
    # Predicting no rows gives the result's name and type, and refuses bad arguments at once.
    empty = predict(pl.DataFrame(schema=dict.fromkeys(schema.names, pl.Null)))

    def on_batch(rows: pl.Series) -> pl.Series:
        return predict(rows.struct.unnest())

    # Naming the columns lets polars read no others. As rows are independent, it can also stream.
    features = pl.struct(_columns(schema))
    return features.map_batches(on_batch, empty.dtype, is_elementwise=True).alias(empty.name)


def _columns(schema: Schema) -> Any:
    if not schema.named:
        return pl.all()
    # `pl.col` would take a name such as "*" or "^a$" for a pattern.
    return [pl.selectors.by_name(name).as_expr() for name in schema.names]
