"""Each example runs, at small size."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"

# What each prints, and one of the files that it writes.
EXPECTED = {
    "house_prices": (["wt <= 2.26", "32.2", "tuned forest", "ames.html"], "ames.html"),
    "lending": (["confirmed", "mean_cost", "contribution", "SELECT CASE WHEN"], "lending.html"),
    "diagnosis": (["Over repeated splits", "On the test quarter"], "caravan_search.png"),
    "diamonds": (["carat <= 0.995", "carat + x + y + z"], "diamonds_importance.png"),
    "unemployment": (["six leaves", "tuned forest"], "unemployment.html"),
    "car_seats": (["probability_high", "median and mode"], "seats_proximity.png"),
}


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    def run(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, "--small", "--out", str(tmp_path), *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_example(name, run, tmp_path):
    printed, (phrases, file) = run(name), EXPECTED[name]
    assert [phrase for phrase in phrases if phrase not in printed] == []
    assert (tmp_path / file).stat().st_size > 1000


def test_an_example_reads_a_file_that_r_wrote(run, real_table, tmp_path):
    seats = real_table("ISLR/Carseats")[:200].rename({"Sales": "sold"}).with_row_index("")
    seats[0, "Age"] = None
    seats.write_csv(path := tmp_path / "seats.csv", null_value="NA")
    printed = run("car_seats", "--data", str(path), "--target", "sold")
    assert "Training rows             140" in printed
    assert " of 10\n" in printed
