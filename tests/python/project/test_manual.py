"""The manual's code runs, its links lead somewhere, and `help()` and the stubs tell the truth."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import weald
import weald.dask
import weald.plot

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def public_callables():
    for module in (weald, weald.plot, weald.dask):
        for name in module.__all__:
            item = getattr(module, name)
            if callable(item):
                yield pytest.param(item, id=f"{module.__name__}.{name}")
            if inspect.isclass(item):
                for attribute, method in inspect.getmembers(item, inspect.isfunction):
                    if not attribute.startswith("_") and method.__module__.startswith("weald"):
                        yield pytest.param(method, id=f"{name}.{attribute}")


@pytest.mark.filterwarnings("ignore::weald.WealdWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if CODE.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(CODE.findall(page.read_text("utf-8")))
    if "import onnxruntime" in code:
        pytest.importorskip("onnxruntime")
    exec(compile(code, page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("item", list(public_callables()))
def test_help_gives_the_parameters_and_an_example(item):
    text = inspect.getdoc(item)
    assert ">>>" in text
    if not (inspect.isclass(item) and issubclass(item, Warning)):
        names = [name for name in inspect.signature(item).parameters if name != "self"]
        assert [name for name in names if not re.search(rf"\b{name}\b", text)] == []


def test_the_stubs_match_the_binary():
    command = [sys.executable, "-m", "mypy.stubtest", "weald._weald", "--concise"]
    result = subprocess.run(
        [*command, "--mypy-config-file", "pyproject.toml"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout
