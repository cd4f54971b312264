"""A MkDocs hook that adds the API reference: an index, and a page for each public name.

It reads the imported package, as `help()` does, since docstrings are put together at import and
many methods are inherited. Their text is only marked up. mkdocstrings would parse each type as
Python, which turns "array-like" into a subtraction and cuts "or dict" from a set of choices.
"""

import inspect
import re
import textwrap
from collections.abc import Callable

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import weald
import weald.dask
import weald.plot


def exported(module: object) -> dict[str, object]:
    """A module's public classes and functions, by their full names."""
    items = {f"{module.__name__}.{name}": getattr(module, name) for name in sorted(module.__all__)}
    return {name: item for name, item in items.items() if callable(item)}


SECTIONS = {
    "Classes": {name: item for name, item in exported(weald).items() if inspect.isclass(item)},
    "Functions": {name: item for name, item in exported(weald).items() if inspect.isroutine(item)},
    "Plots": exported(weald.plot),
    "Dask": exported(weald.dask),
}


def signature(name: str, item: Callable[..., object]) -> str:
    """A call as a code block. Annotations are left out, since the docstring gives the types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
        if parameter.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    lines = textwrap.fill(call, 90, subsequent_indent="    ", break_on_hyphens=False)
    return f"```python\n{lines}\n```"


def entries(title: str, section: str) -> str:
    """A section such as "Parameters", whose unindented lines are `name : type`, as a list."""
    marked = []
    for entry in re.split(r"\n+(?=\S)", section):
        term, _, description = entry.partition("\n")
        name, _, kind = term.partition(" : ")
        if kind:
            term = f"**`{name}`** : *{kind}*"
        else:
            # A result has a type and no name. Elsewhere it is the type that may be left out.
            term = f"*{term}*" if title == "Returns" else f"**`{name}`**"
        marked.append(f"- {term}  \n{description}")
    return "\n".join(marked)


def docstring(item: object) -> str:
    """A docstring in numpy's style, as Markdown."""
    summary, *rest = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.getdoc(item))
    marked = [summary]
    for title, section in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            session = section.replace("<BLANKLINE>", "")
            marked += [f"**{title}**", f"```pycon\n{session}\n```"]
        else:
            marked += [f"**{title}**", entries(title, section)]
    return "\n\n".join(marked)


def members(owner: type, package: str) -> dict[str, object]:
    """The public methods and properties that a class gets from a package."""
    found = inspect.getmembers(owner, lambda x: inspect.isfunction(x) or isinstance(x, property))
    return {
        name: member
        for name, member in found
        if not name.startswith("_")
        and getattr(member, "fget", member).__module__.startswith(package)
    }


def page(name: str, item: Callable[..., object]) -> str:
    """The Markdown of one class or function."""
    # Many classes share a method, and would otherwise crowd the manual out of a search.
    parts = ["---\nsearch:\n  boost: 0.5\n---", f"# {name}"]
    if not (inspect.isclass(item) and issubclass(item, Warning)):
        parts.append(signature(name, item))
    parts.append(docstring(item))
    if not inspect.isclass(item):
        return "\n\n".join(parts)

    methods, properties = [], []
    for own, member in members(item, "weald").items():
        if isinstance(member, property):
            properties += [f"### `{own}`", docstring(member)]
        else:
            methods += [f"### `{own}`", signature(own, member), docstring(member)]
    inherited = [f"- `{own}`" for own in members(item, "sklearn")]
    groups = {"Methods": methods, "Properties": properties, "From scikit-learn": inherited}
    for title, group in groups.items():
        if group:
            parts += [f"## {title}", *group]
    return "\n\n".join(parts)


def index() -> str:
    """The Markdown of the list of all public names."""
    lines = ["# API reference", "", "These pages have the same text as Python's `help()`."]
    for title, items in SECTIONS.items():
        lines += ["", f"## {title}", "", "| name | purpose |", "|---|---|"]
        for name, item in items.items():
            lines.append(f"| [`{name}`]({name}.md) | {inspect.getdoc(item).splitlines()[0]} |")
    return "\n".join(lines)


def on_config(config: MkDocsConfig) -> None:
    """Add the reference to the navigation."""
    sections = [
        {title: [{name.rpartition(".")[2]: f"reference/{name}.md"} for name in items]}
        for title, items in SECTIONS.items()
    ]
    config.nav.append({"API reference": [{"All names": "reference/index.md"}, *sections]})


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the pages of the reference, which exist only in memory."""
    pages = {name: page(name, item) for items in SECTIONS.values() for name, item in items.items()}
    for name, text in {"index": index(), **pages}.items():
        files.append(File.generated(config, f"reference/{name}.md", content=text))
