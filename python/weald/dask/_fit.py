"""Growing a forest's trees on the workers of a cluster."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import dask.array as da
import dask.dataframe as dd
import polars as pl
from dask import is_dask_collection
from dask.distributed import Client, Future, as_completed, get_client, get_worker
from sklearn.base import clone

from weald._base import settings as shared_settings
from weald._base.fitted import fitted_to
from weald._base.progress import progress_bar
from weald._base.rules import NONE, whole
from weald._base.threads import thread_count
from weald._data.arguments import ColumnNames, TargetColumns, lists_columns
from weald._data.queries import Reordered
from weald._data.tables import collected
from weald._data.training import Training
from weald._forests.base import BaseForest
from weald._forests.estimators import RandomForestClassifier, RandomForestRegressor
from weald._forests.quantiles import QuantileForestRegressor
from weald._forests.survival import SurvivalForest
from weald._tasks.survival import with_entry
from weald._warnings import warn
from weald._weald import Forest
from weald.dask._partitions import make_shards
from weald.dask._send import send
from weald.dask._shard import Call, Coding, Shard

# Enough for fast workers to take more than slow ones, and for a lost task to cost little.
TASKS_PER_THREAD = 4

ClusterForestT = TypeVar(
    "ClusterForestT", RandomForestClassifier, RandomForestRegressor, SurvivalForest
)


def fit(
    estimator: ClusterForestT,
    X: Any,
    y: Any,
    client: Client | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    entry: Any = None,
    shares: int | None = None,
) -> ClusterForestT:
    """Fit a forest on a Dask cluster.

    A table that fits a worker gives the very forest that `estimator.fit` would. A Dask collection
    that does not is divided at random into shards that do, and each tree is grown on one shard.

    Parameters
    ----------
    estimator : random forest, extra trees or SurvivalForest
        The forest to fit. Its `n_jobs` is the threads of each task, by default 1.
    X : table, Dask DataFrame or Dask Array
        The features.
    y : array-like, Dask Series, Dask Array or str
        The targets, or the name of their column in `X`.
    client : dask.distributed.Client, optional
        By default, the current one.
    sample_weight, groups : array-like, Dask Series, Dask Array or str, optional
        As for `estimator.fit`. A group is never divided between shards.
    entry : array-like or str, optional
        As for the `fit` of a `SurvivalForest`, whose `X` cannot be a Dask collection.
    shares : int, optional
        How many shards a Dask collection is divided into. By default, the fewest that each take at
        most an eighth of the smallest worker's memory.

    Returns
    -------
    forest
        `estimator`, fitted. It is an ordinary forest, which no longer needs the cluster.

    Examples
    --------
    >>> import weald.dask
    >>> from dask.distributed import Client
    >>> local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    >>> no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    >>> with Client(**local, scheduler_kwargs=no_dashboard):
    ...     forest = weald.dask.fit(weald.RandomForestRegressor(), [[1], [2]] * 20, [5, 9] * 20)
    >>> forest.predict([[2]])
    array([9.])
    """
    given = Call(X if is_dask_collection(X) else collected(X), y, sample_weight, groups)
    if isinstance(estimator, SurvivalForest):
        if any(map(is_dask_collection, (X, y, entry))):
            raise TypeError(
                "a SurvivalForest needs every row's outcome for its curves, so it cannot be fitted "
                "on shards; compute the Dask collection, and pass that table"
            )
        given = replace(given, y=with_entry(y, entry))
    elif entry is not None:
        raise ValueError("entry applies only to a SurvivalForest")
    elif lists_columns(getattr(given.X, "_meta", given.X), y):
        given = replace(given, y=ColumnNames(y) if len(y) > 1 else y[0])
    _check(estimator, given, shares)
    client = client or get_client()
    seed = shared_settings.seed(estimator.random_state)
    recipe = clone(estimator).set_params(random_state=seed)
    if isinstance(X, dd.DataFrame | da.Array):
        with client.as_current():
            held, coding, columns = make_shards(client, recipe, given, shares, seed)
        for warning in client.submit(_warnings, held[0], pure=False).result():
            warn(warning)
        target_name = columns.get("y")
        facts: dict[str, Any] = {"weight_name": columns.get("sample_weight")}
    else:
        given, coding, training = _agree_here(recipe, given)
        if isinstance(estimator, SurvivalForest):
            native = _grow(client, recipe, [send(client, Shard(given, coding))])
            return estimator._keep_fit(native, training)
        target_name, facts = training.target_name, recipe._facts(training)
        del training  # The ranked table is not needed while the trees grow.
        held = [send(client, Shard(given, coding))]
    native = _grow(client, recipe, held)
    fitted = fitted_to(coding.task, native, target_name, **facts)
    return estimator._keep(fitted if sample_weight is None else replace(fitted, weights="lost"))


def _check(estimator: BaseForest, given: Call, shares: int | None) -> None:
    if not isinstance(estimator, RandomForestClassifier | RandomForestRegressor | SurvivalForest):
        raise TypeError(
            "weald.dask.fit takes a random forest, extra trees or a SurvivalForest, not the "
            f"{type(estimator).__name__} that it was given"
        )
    if isinstance(estimator, QuantileForestRegressor):
        raise TypeError("a QuantileForestRegressor keeps every target, so it is fitted locally")
    estimator._check_parameters()
    if estimator._starts_warm:
        raise ValueError(
            "weald.dask.fit cannot add to a fitted forest; set warm_start=False, or fit another "
            "forest and merge the two"
        )
    if given.y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if getattr(given.y, "shape", ())[1:2] > (1,):
        raise ValueError(
            "weald.dask.fit takes several targets only by name; make them columns of X, and pass "
            "a list of their names"
        )
    (whole(1) | NONE).check(shares=shares)
    if isinstance(given.X, dd.DataFrame | da.Array):
        return
    if shares not in (None, 1):
        raise ValueError(f"shares={shares} needs X to be a Dask DataFrame or Array")
    for name, value in vars(given).items():
        if is_dask_collection(value):
            raise TypeError(f"{name} is a Dask {type(value).__name__}, but X is not a Dask table")


def _agree_here(recipe: BaseForest, given: Call) -> tuple[Call, Coding, Training]:
    """Read a table that is at hand, so that its faults and warnings come before it is sent."""
    # A stream can be read only once, and cannot be sent.
    arguments = given.read()
    roles = [
        role for role, x in vars(given).items() if role != "X" and not isinstance(x, TargetColumns)
    ]
    X = pl.DataFrame(given.X) if isinstance(given.X, Reordered) else given.X
    given = replace(given, X=X, **{x: arguments.column(x) or arguments.values(x) for x in roles})
    training = recipe._encode(**vars(given))
    coding = Coding(training.dataset.schema.as_dict(), training.observed.task)
    return given, coding, training


def _warnings(shard: Shard) -> list[str]:
    return shard.warnings(_worker_threads())


def _grow(client: Client, recipe: BaseForest, shards: list[Future]) -> Forest:
    settings = client.submit(_resolve, shards[0], recipe, pure=False).result()
    n_trees, n_threads = settings["n_trees"], sum(client.nthreads().values()) or 1
    tasks_per_shard = math.ceil(TASKS_PER_THREAD * n_threads / len(shards))
    tasks: dict[Future, int] = {}
    results = []
    for shard, trees in zip(shards, _divide(range(n_trees), len(shards)), strict=True):
        parts = {
            client.submit(_grow_trees, shard, settings, some, recipe.n_jobs, pure=False): len(some)
            for some in _divide(trees, min(tasks_per_shard, len(trees)))
        }
        alone = len(shards) == 1
        results.append(client.submit(_score, shard, list(parts), settings, alone, pure=False))
        tasks |= parts
    try:
        with progress_bar(recipe._progress, n_trees, "tree") as report:
            n_grown = 0
            for task in as_completed(tasks):
                if task.status == "error":
                    task.result()
                n_grown += tasks[task]
                if report:
                    report(n_grown)
        grown = client.gather(results)
    finally:
        # A traceback that is kept would otherwise keep the cluster working after Ctrl-C.
        client.cancel([*results, *tasks, *shards])
    forest: Forest = grown[0] if len(shards) == 1 else Forest.from_shards(grown)
    return forest


def _divide(trees: range, n_parts: int) -> list[range]:
    ends = (len(trees) * part // n_parts for part in range(n_parts + 1))
    return [trees[start:stop] for start, stop in pairwise(ends)]


def _resolve(shard: Shard, recipe: BaseForest) -> dict[str, Any]:
    """Sizes given as fractions are resolved on one shard, so that every tree has the same."""
    return recipe._settings(shard.training(_worker_threads()))


def _grow_trees(shard: Shard, settings: dict[str, Any], trees: range, n_jobs: int | None) -> Forest:
    training = shard.training(_worker_threads())
    target, threads = training.observed.native, thread_count(n_jobs or 1)
    return Forest.fit_part(training.dataset, target, settings, trees.start, trees.stop, threads)


def _score(shard: Shard, parts: list[Forest], settings: dict[str, Any], alone: bool) -> Any:
    """Join a shard's trees. Scoring them in order gives the bits that one machine would."""
    forest, threads = Forest.merge(parts), _worker_threads()
    training, settings = shard.training(threads), settings | {"n_trees": forest.n_trees}
    forest = forest.grow_on(training.dataset, training.observed.native, settings, threads, None)
    return forest if alone else forest.as_shard()


def _worker_threads() -> int:
    """For steps that the worker's other tasks wait for."""
    return int(get_worker().state.nthreads)
