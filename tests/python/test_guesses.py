"""`solve(guess=...)`."""

from pathlib import Path

import pytest

import etude

PROBLEM = Path(__file__).resolve().parents[2] / "examples" / "suite" / "unicycle_obstacles.toml"


def test_a_plan_a_file_and_columns_are_guesses(tmp_path):
    problem = etude.load(PROBLEM)
    best = problem.solve()
    wide = problem.solve(guess={"x": [0, 0.5, 4, 8], "y": [0, 5, 7, 6]})
    assert wide.status == "converged"
    assert wide.cost > 1.01 * best.cost
    wide.save(tmp_path / "wide.csv")
    for guess in (wide, tmp_path / "wide.csv"):
        assert problem.solve(guess=guess).cost == pytest.approx(wide.cost, rel=1e-4)
        assert problem.solve_all([None], guess=guess)[0].cost == pytest.approx(wide.cost, rel=1e-4)


def test_a_guess_without_the_problems_names_is_refused():
    with pytest.raises(etude.InputError, match="nor any other state or control"):
        etude.load(PROBLEM).solve(guess={"other": [0, 1]})
