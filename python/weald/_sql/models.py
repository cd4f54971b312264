"""A tree's or a forest's prediction as one expression."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Protocol

import numpy as np

from weald._data.labels import label_names
from weald._sql.dialects import Dialect
from weald._sql.features import Features
from weald._sql.trees import Leaf, tree_sql
from weald._tasks.classification import Classification
from weald._weald import Schema

# As in the crate, expected costs within this factor of the least are tied.
_COST_TIE = 1 + 1e-12


class Trees(Protocol):
    """A native tree or forest."""

    @property
    def schema(self) -> Schema: ...
    @property
    def n_nodes(self) -> int: ...
    def plain_nodes(self, index: int) -> list[Any] | None: ...


class Writer:
    """Writes one model in one dialect. Sums run in the crate's order, and so give its bits."""

    def __init__(self, model: Trees, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        self._n_trees: int = getattr(model, "n_trees", 1)
        self._expect(model.n_nodes, dialect.most_nodes, "nodes")
        self._features = Features(model.schema, dialect, model.n_nodes)
        self._number = cache(dialect.number)
        self._n_characters = 0

    def mean(self, output: int) -> str:
        """One output: a number, or a class's probability."""

        def value(leaf: Leaf) -> str:
            return self._number(dict(leaf).get(output, 0.0))

        trees = [self._dialect.double(self._tree(nodes, value)) for nodes in self._trees()]
        return self._mean(trees)

    def label(self, task: Classification, first_output: int) -> str:
        """The predicted class of one target, whose outputs start at `first_output`."""
        outputs, dialect = range(first_output, first_output + len(task.classes)), self._dialect
        labels = list(map(dialect.label, task.classes.tolist(), label_names(task.classes)))
        if task.classes.dtype.kind in "mM" and task.classes.dtype != "M8[D]":
            labels = list(map(dialect.text, label_names(task.classes)))
        if len(labels) == 1:
            return labels[0]
        if self._n_trees == 1:
            return self._label_of_one_tree(task, outputs, labels)
        self._expect(self._n_trees, dialect.most_bound, "trees")
        self._expect(len(labels), dialect.most_bound - 1, "classes")
        # Each tree is written once, and gives a code for its leaf. Each class then looks up only
        # the codes of the leaves that hold it, so the text grows with the model and no faster.
        trees, lookups = [], [defaultdict[int, list[str]](list) for _ in labels]
        for at, nodes in enumerate(self._trees()):
            codes: dict[tuple[tuple[int, float], ...], int] = {}

            def code(leaf: Leaf, codes: dict[Any, int] = codes) -> str:
                own = tuple(pair for pair in leaf if pair[0] in outputs)
                return str(codes.setdefault(own, len(codes)))

            trees.append(self._tree(nodes, code))
            for leaf, number in codes.items():
                for output, probability in leaf:
                    branch = self._counted(f"WHEN {number} THEN {self._number(probability)}")
                    lookups[output - first_output][at].append(branch)

        def choose(leaves: list[str]) -> str:
            def vote(tree: int, branches: list[str]) -> str:
                return dialect.double(f"CASE {leaves[tree]} {' '.join(branches)} ELSE 0 END")

            means = [self._mean([vote(*each) for each in own.items()]) for own in lookups]
            return self._bind("p", means, lambda bound: self._choice(task, bound, labels))

        return self._bind("leaf", trees, choose)

    def _label_of_one_tree(self, task: Classification, outputs: range, labels: list[str]) -> str:
        def label(leaf: Leaf) -> str:
            probabilities = np.zeros((1, len(labels)))
            for output, probability in leaf:
                if output in outputs:
                    probabilities[0, output - outputs.start] = probability
            return labels[int(task.decide(probabilities)[0])]

        return self._tree(next(self._trees()), label)

    def _choice(self, task: Classification, probabilities: list[str], labels: list[str]) -> str:
        """The first class of the highest probability, or of the least expected cost."""
        dialect = self._dialect
        if task.costs is None:
            branches = map("WHEN {} THEN {}".format, probabilities, labels)
            return f"CASE {dialect.greatest(probabilities)} {' '.join(branches)} END"

        def expected(column: dict[int, float]) -> str:
            terms = [f"{probabilities[at]} * {self._number(cost)}" for at, cost in column.items()]
            if len(column) < len(labels):  # The errors that are not listed cost 1.
                listed = dialect.sum([probabilities[at] for at in column])
                terms.append(dialect.greatest([f"1 - ({listed})", "0"]))
            return dialect.sum(terms)

        def cheapest(bound: list[str]) -> str:
            *own, bar = bound
            branches = (f"WHEN {x} <= {bar} THEN {y}" for x, y in zip(own, labels, strict=True))
            return f"CASE {' '.join(branches)} END"

        costs = list(map(expected, task.cost_columns))
        bar = f"{dialect.greatest(costs, least=True)} * {self._number(_COST_TIE)}"
        return self._bind("cost", [*costs, bar], cheapest)

    def _trees(self) -> Iterator[list[Any]]:
        return filter(None, map(self._model.plain_nodes, range(self._n_trees)))

    def _tree(self, nodes: list[Any], leaf_sql: Callable[[Leaf], str]) -> str:
        text, depth = tree_sql(nodes, self._features, leaf_sql, self._counted)
        self._expect(depth, self._dialect.most_nested, "levels of nested CASE")
        return text

    def _mean(self, terms: list[str]) -> str:
        if self._n_trees == 1:
            return terms[0]
        return (
            f"(({self._dialect.sum(terms) if terms else 0}) / {self._number(float(self._n_trees))})"
        )

    def _bind(self, name: str, values: list[str], body: Callable[[list[str]], str]) -> str:
        return self._dialect.bind(self._features.free_name(name), values, body)

    def _counted(self, text: str) -> str:
        """Refuse a model as soon as its text is too long, as long lists of levels can make it."""
        self._n_characters += len(text)
        self._expect(self._n_characters, self._dialect.most_characters, "characters of SQL or more")
        return text

    def _expect(self, size: int, most: int, what: str) -> None:
        if size > most:
            raise ValueError(
                f"this model is too large for {self._dialect.name}: it has {size:,} {what}, and "
                f"the limit is {most:,}; use fewer trees, or raise min_samples_leaf"
            )
