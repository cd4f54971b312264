"""The arguments of `to_sql`, which pick one of a model's answers."""

from typing import Any

from weald._base.rules import one_of
from weald._data.labels import class_position
from weald._data.task import Task
from weald._tasks.classification import Classification
from weald._tasks.multi_output import MultiOutput


def export(native: Any, task: Task, dialect: str, method: str, label: Any, target: Any) -> str:
    """Write a native tree or forest, which answers this task, as SQL."""
    from weald._sql.dialects import DIALECTS  # It needs an extra.
    from weald._sql.models import Writer

    one_of(*DIALECTS).check(dialect=dialect)
    one_of("predict", *["predict_proba"] * bool(task.class_lists)).check(method=method)
    first_output = 0
    if isinstance(task, MultiOutput):
        one_of(*task.names).check(target=target)
        *earlier, task = task.parts[: task.names.index(target) + 1]
        first_output = sum(len(part.output_names) for part in earlier)
    elif target is not None:
        raise ValueError("target picks one of several targets, and this model has only one")
    if (label is None) == (method == "predict_proba"):
        raise ValueError(
            "method='predict_proba' and label go together: one expression gives one class's "
            "probability"
        )
    writer = Writer(native, DIALECTS[dialect])
    if not isinstance(task, Classification):
        return writer.mean(first_output)
    if label is None:
        return writer.label(task, first_output)
    return writer.mean(first_output + class_position(label, task.classes))
