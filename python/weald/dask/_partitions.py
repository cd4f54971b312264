"""From a Dask collection to shards of its rows, without ever gathering it."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, Future
from numpy.typing import NDArray

from weald._data.arguments import Arguments, ColumnNames
from weald._data.labels import read_labels
from weald._data.tables import find_column, name_of, names_among
from weald._data.targets import read_observed
from weald._data.task import Task
from weald._data.training import training_table
from weald._forests.base import BaseForest
from weald._warnings import warn
from weald._weald import Schema
from weald.dask._frames import as_partitions
from weald.dask._shard import Call, Coding, Shard

# A worker also holds the pieces of a shard, its ranks, and the samples and trees of its threads.
MEMORY_PER_SHARD_BYTE = 8
# For a worker that was started without a memory limit.
ASSUMED_MEMORY = 4 * 2**30
SURVEYS_JOINED_AT_ONCE = 16


@dataclass(frozen=True)
class Findings:
    """What some partitions hold."""

    survey: dict[str, Any]
    task: Task
    n_rows: int
    n_bytes: int


def make_shards(
    client: Client, forest: BaseForest, given: Call, n_shards: int | None, seed: int
) -> tuple[list[Future], Coding, dict[str, str]]:
    """Agree how the rows are coded, and start dividing them at random into shards.

    The last result names the column of `X` for each argument that is one.
    """
    frame, partitions, roles, task = as_partitions(given, forest._task_type)
    found = _survey(client, forest, partitions, roles, repeating=[])
    if repeating := _repeating(client, frame, found.survey):
        found = _survey(client, forest, partitions, roles, repeating)
    schema, warnings = Schema.from_survey(found.survey, named=isinstance(given.X, dd.DataFrame))
    for warning in warnings:
        warn(warning)

    n_shards = n_shards or math.ceil(found.n_bytes * MEMORY_PER_SHARD_BYTE / _least_memory(client))
    if n_shards > (n_trees := forest.n_estimators):
        raise ValueError(
            f"X is divided into {n_shards} shards, each of which needs a tree, but "
            f"n_estimators={n_trees}; grow more trees, or pass fewer shares"
        )
    cut = dask.delayed(_cut, nout=n_shards)
    pieces = [cut(part, roles, n_shards, (seed, at)) for at, part in enumerate(partitions)]
    coding = Coding(schema.as_dict(), task or found.task)
    shared = dask.delayed(coding, traverse=False)
    shards = [dask.delayed(_join)(own, roles, shared) for own in zip(*pieces, strict=True)]
    own = set(map(str, getattr(given.X, "columns", ())))
    columns = {
        role: name for role, x in vars(roles).items() if (name := name_of(x)) and name in own
    }
    return client.compute(shards), coding, columns


def _survey(
    client: Client,
    forest: BaseForest,
    partitions: list[Any],
    roles: Call,
    repeating: list[str],
) -> Findings:
    declarations = forest.categorical_features, forest.ordinal_features
    inspect = dask.delayed(_inspect)
    task_type = forest._task_type_for(len(roles.y) if isinstance(roles.y, ColumnNames) else 1)
    level = [
        inspect(part, at, roles, declarations, repeating, task_type)
        for at, part in enumerate(partitions)
    ]
    while len(level) > 1:
        starts = range(0, len(level), SURVEYS_JOINED_AT_ONCE)
        level = [dask.delayed(_add)(level[at : at + SURVEYS_JOINED_AT_ONCE]) for at in starts]
    found: Findings | None = client.compute(level[0]).result()
    if found is None:
        raise ValueError("X has 0 rows; fitting needs at least one")
    return found


def _inspect(
    part: pd.DataFrame,
    at: int,
    roles: Call,
    declarations: tuple[Any, Any],
    repeating: list[str],
    task_type: type[Task],
) -> Findings | None:
    if len(part) == 0:
        return None
    try:
        given = Arguments(part, y=roles.y)
        skip = [*given.columns, *names_among(roles.sample_weight, roles.groups)]
        table = training_table(part, skip, *declarations)
        # Weights are checked shard by shard: all those of one partition may well be 0.
        task = read_observed(given, task_type).task
    except (TypeError, ValueError) as error:
        error.add_note(f"This is in partition {at} of X.")
        raise
    n_bytes = max(int(part.memory_usage(deep=True).sum()), 8 * part.size)
    return Findings(Schema.survey(table, repeating), task, len(part), n_bytes)


def _add(findings: list[Findings | None]) -> Findings | None:
    if not (parts := [part for part in findings if part is not None]):
        return None
    return Findings(
        reduce(Schema.join_surveys, (part.survey for part in parts)),
        reduce(type(parts[0].task).joined, (part.task for part in parts)),
        sum(part.n_rows for part in parts),
        sum(part.n_bytes for part in parts),
    )


def _repeating(client: Client, X: dd.DataFrame, survey: dict[str, Any]) -> list[str]:
    """The possible identifiers whose values, over all partitions, recur too often for one."""
    labels, names = {str(label): label for label in X.columns}, Schema.possible_identifiers(survey)
    counts = [
        X[labels[name]].astype("string").value_counts(sort=False, split_out=True) for name in names
    ]
    found = client.gather([client.compute([rows.count(), rows.max()]) for rows in counts])
    return [
        name
        for name, (n_distinct, most_rows) in zip(names, found, strict=True)
        if not Schema.is_identifier(survey, name, int(n_distinct), int(most_rows))
    ]


def _least_memory(client: Client) -> int:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    limits = (worker["memory_limit"] or ASSUMED_MEMORY for worker in workers)
    return min(limits, default=ASSUMED_MEMORY)


def _cut(
    part: pd.DataFrame, roles: Call, n_shards: int, seed: tuple[int, int]
) -> list[pd.DataFrame]:
    """Divide a partition's rows among the shards, and keep them in order within each piece."""
    if roles.groups is None or len(part) == 0:
        random = np.random.default_rng(seed)
        owners = (random.permutation(len(part)) + random.integers(n_shards)) % n_shards
    else:
        owners = _hash_groups(find_column(part, roles.groups, "groups")) % n_shards
    order = np.argsort(owners, kind="stable")
    starts = np.searchsorted(owners[order], np.arange(1, n_shards))
    return [part.take(rows) for rows in np.split(order, starts)]


def _hash_groups(groups: pd.Series) -> NDArray[np.uint64]:
    """Hash labels as text, so that a group has one owner whatever type a partition gives it."""
    positions, labels = read_labels(groups, "groups")
    texts = np.array([str(label).removesuffix(".0") for label in labels], dtype=object)
    hashes: NDArray[np.uint64] = pd.util.hash_array(texts)[positions]
    return hashes


def _join(pieces: list[pd.DataFrame], roles: Call, coding: Coding) -> Shard:
    if not (pieces := [piece for piece in pieces if len(piece)]):
        raise ValueError("X has too few rows or groups to give each shard some; pass fewer shares")
    return Shard(replace(roles, X=pd.concat(pieces, ignore_index=True)), coding)
