"""The report, as text and in a real browser."""

import base64
import json
import re
import shutil
from html import unescape
from xml.etree.ElementTree import fromstring

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import weald

MARKUP = "</script><b>{{ 1 + 1 }}"


@pytest.fixture(scope="module")
def awkward():
    levels, sizes = ["<script>", "$5_to_$10", "Zürich", "東京"] * 40, np.repeat([1, 2], 80)
    price = np.tile([0, 30, 100, 100], 40) + 20 * sizes
    table = pl.DataFrame({"<script>": levels, "$5_to_$10": sizes, MARKUP: price})
    return weald.report(weald.DecisionTreeRegressor().fit(table, MARKUP), table)


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(offline=True)
        browser.close()


def nodes_of(report):
    return json.loads(re.search(r'"application/json">(.*?)</script>', report.html)[1])


def test_the_tree_folds_in_a_browser_without_errors(page, awkward, tmp_path):
    awkward.save(path := tmp_path / "report.html")
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    nodes, branches = page.locator(".node"), page.locator(".branch")

    assert page.locator("h1").inner_text() == f"DecisionTreeRegressor for {MARKUP}"
    assert page.locator("td:first-child").all_inner_texts() == ["<script>", "$5_to_$10"]
    assert "Zürich, 東京" in page.locator(".answer").all_text_contents()
    assert (page.locator("b").count(), page.locator("script").count()) == (0, 2)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    widths = [float(branch.get_attribute("stroke-width")) for branch in branches.all()]
    fractions = [node["share"] for node in nodes_of(awkward)[1:]]
    assert sorted(widths) == pytest.approx(np.sort(fractions) * max(widths) / max(fractions))

    assert nodes.count() == 11
    split = page.get_by_label("<script> in {Zürich, 東京}").locator("rect")
    split.hover()
    assert "80 (50%)" in page.locator("#details").inner_text()
    split.click()
    assert nodes.count() == 9
    page.keyboard.press("Enter")
    assert nodes.count() == 11
    page.locator("#fold").click()
    assert nodes.count() == 7
    page.locator("#unfold").click()
    assert nodes.count() == 11

    page.set_content(awkward._repr_html_())
    page.frame_locator("iframe").locator(".node rect").first.click()
    assert page.frame_locator("iframe").locator(".node").count() == 1
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_no_figure_is_broken_across_lines(page):
    X, y = np.random.default_rng(0).normal(size=(2, 90, 1))
    forest = weald.RandomForestRegressor(9, random_state=0).fit(X, y[:, 0], 1 + np.arange(90) % 2)
    page.set_content(weald.report(forest, X[1:], y[1:, 0]).html)
    lines_of_figures = """cells => cells.map(cell => {
        const figure = document.createRange();
        figure.selectNode(cell.lastChild);
        return figure.getClientRects().length;
    })"""
    assert page.locator(".beside").evaluate_all(lines_of_figures) == [1] * 6


def test_pictures_hold_names_as_typed(awkward):
    pictures = re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', awkward.html)
    drawings = [fromstring(base64.b64decode(picture)) for picture in pictures]
    words = {text for drawing in drawings for text in drawing.itertext()}
    assert {"<script>", "$5_to_$10", "Zürich", "東京", f"Observed {MARKUP}"} <= words


def test_a_forest_scores_its_training_table_out_of_bag(real_table, tmp_path):
    flowers = real_table("datasets/iris").select("Sepal.Width", "Species")
    forest = weald.RandomForestClassifier(20, random_state=0).fit(flowers, "Species")
    report = weald.report(forest, flowers.lazy(), path=tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == report.html
    assert f"<dd>{forest.oob_error_:.4g}</dd>" in report.html
    assert forest.summary() in unescape(report.html)

    other = weald.report(forest, flowers[::2]).html
    assert "Scored on the 75 rows given" in other
    assert f"<dd>{1 - forest.score(flowers[::2]):.4g}</dd>" in other


def test_merged_and_loaded_forests_show_the_out_of_bag_results_that_they_have(tmp_path):
    X, y = np.zeros((30, 1)), np.arange(30)
    parts = [weald.RandomForestRegressor(10, random_state=seed).fit(X, y) for seed in (0, 1)]
    parts[0].save(tmp_path / "forest.weald")
    curve, scatter = "Error as trees are added", "Predicted against observed"
    for forest, has_curve in (
        (weald.merge(parts), False),
        (weald.load(tmp_path / "forest.weald"), True),
    ):
        page = weald.report(forest, X, y).html
        assert f"<dd>{forest.oob_error_**0.5:.4g}</dd>" in page
        assert scatter in page
        assert (curve in page) == has_curve


def test_a_root_alone():
    X, y = np.zeros((30, 1)), np.arange(30)
    report = weald.report(weald.DecisionTreeRegressor().fit(X, y), X, y)
    assert [node["value"] for node in nodes_of(report)] == ["14.5"]
    assert "none to trace" in report.html


def test_a_survival_tree(real_table):
    patients = real_table("rpart/stagec").select("pgtime", "pgstat", "grade")
    model = weald.SurvivalTree().fit(patients, ["pgtime", "pgstat"])
    assert f"<dd>{model.score(patients):.4g}</dd>" in weald.report(model, patients).html


def test_a_large_tree_keeps_its_largest_splits():
    X, y = np.arange(5000.0)[:, None], np.random.default_rng(0).normal(size=5000).cumsum()
    model = weald.DecisionTreeRegressor(cp=None, cv=0, min_samples_split=2).fit(X, y)
    nodes = nodes_of(weald.report(model, X[:50], y[:50]))
    assert len(nodes) == 2001
    assert sum(node["leaves"] for node in nodes if not node["children"]) == model.rules().height
