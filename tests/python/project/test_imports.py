"""Imports run one way, and reach nothing that is private to another library."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[3] / "python" / "weald"
# Each part uses only those before it.
LAYERS = [
    *[
        "_weald",
        "_warnings",
        "_extras",
        "_data",
        "_tasks",
        "_sql",
        "_base",
        "_sklearn",
        "_inspection",
        "_trees",
    ],
    *[
        "_forests",
        "_isolation",
        "_auto",
        "_imputation",
        "_selection",
        "_loading",
        "_tuning",
        "dask",
        "plot",
        "_report",
        "_old_pickles",
    ],
]


def imports(path):
    """Every name that a file imports, at any depth, in full."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): set(imports(path))
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def test_each_part_uses_only_those_before_it():
    def layer(name):
        return LAYERS.index(name.split(".")[1])

    for module, names in IMPORTS.items():
        ours = [name for name in names if name.startswith("weald.")]
        assert [name for name in ours if layer(name) > layer(module)] == [], module


def test_no_files_import_each_other():
    uses = {
        module: {used for name in names for used in (name, name.rpartition(".")[0])}
        for module, names in IMPORTS.items()
    }
    TopologicalSorter(uses).prepare()  # Raises on a cycle.


def test_private_names_of_other_libraries_are_not_imported():
    names = set().union(*IMPORTS.values())
    assert {name for name in names if "._" in name and not name.startswith("weald.")} == {
        "sklearn.utils._safe_indexing",  # Documented, in spite of its name.
        # No public call makes a fitted tree. All three are in `_sklearn/internals.py`.
        *(f"sklearn.tree._tree.{name}" for name in ("NODE_DTYPE", "TREE_UNDEFINED", "Tree")),
        "dask.dataframe.dask_expr._expr.are_co_aligned",  # Nothing public tells this.
    }
