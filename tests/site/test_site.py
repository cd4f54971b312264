"""The site that `make docs` built has the whole API, can be searched, and needs no other host."""

import inspect
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import weald
import weald.dask
import weald.plot

SITE = Path(__file__).parents[2] / "site"
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (weald, weald.plot, weald.dask)
    for name in module.__all__
    if name != "__version__"
}


def words(text):
    return " ".join(re.findall(r"\w+", text.replace("<BLANKLINE>", "")))


def members(item):
    """The public methods and properties of a class, inherited ones included."""
    found = inspect.getmembers(item, lambda x: inspect.isfunction(x) or isinstance(x, property))
    return {name: member for name, member in found if not name.startswith("_")}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_reference_says_what_help_does(name):
    html = (SITE / "reference" / name / "index.html").read_text("utf-8")
    article = BeautifulSoup(html, "html.parser").article
    shown, item = words(article.get_text(" ")), PUBLIC[name]
    assert words(inspect.getdoc(item)) in shown

    for attribute, member in members(item).items():
        if getattr(member, "fget", member).__module__.startswith("weald"):
            assert article.find("h3", id=attribute), attribute
            assert words(inspect.getdoc(member)) in shown, attribute
        else:
            assert attribute in shown.split()


@pytest.fixture
def address():
    handler = partial(SimpleHTTPRequestHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_search_finds_the_manual_and_the_reference_without_another_host(address):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    elsewhere, errors = [], []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.context.route(lambda url: not url.startswith(address), refuse)
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(address)
        for query, path in [("competing risks", "survival/"), ("RoughImputer", "RoughImputer/")]:
            page.get_by_role("textbox", name="Search").clear()
            page.get_by_role("textbox", name="Search").press_sequentially(query)
            results = page.locator(f".md-search-result__link[href*='{path}']")
            expect(results.first).to_be_visible(timeout=30_000)
    assert (elsewhere, errors) == ([], [])
