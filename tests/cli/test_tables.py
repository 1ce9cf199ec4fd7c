"""Tables of two arguments: their values, their shape, their derivatives and their errors."""

import os
from pathlib import Path

import casadi
import numpy as np
import pytest
from numpy.testing import assert_allclose

X = np.array([0.0, 0.3, 0.5, 1.0, 1.2, 1.7, 2.0])
Y = np.array([-1.0, -0.5, 0.25, 0.5, 1.0])


def write_csv(name, header, *columns):
    rows = np.column_stack([np.ravel(column) for column in columns])
    np.savetxt(name, rows, fmt="%.17g", delimiter=",", header=header, comments="")


def inline(x, y, values):
    return f"{{ grid = [{x.tolist()}, {y.tolist()}], values = {values.tolist()} }}"


def write_problem(table, rest=""):
    Path("table.toml").write_text(f"""
        model = {{ states = ["z"], controls = ["x", "y"], integrator = "discrete" }}
        tables = {{ f = {table} }}
        dynamics = {{ z = "f(x, y)" }}
        {rest or "horizon = { steps = 1, duration = 1 }"}
    """)
    return "table.toml"


def looked_up(etude, table, x, y, **options):
    write_problem(table, f"horizon = {{ steps = {len(x)}, duration = {len(x)} }}")
    write_csv("points.csv", "t,x,y", np.arange(len(x)), x, y)
    etude("simulate", "table.toml", "--controls", "points.csv", "--out", "out.csv", **options)
    return np.genfromtxt("out.csv", delimiter=",", names=True)["z"][1:]


@pytest.mark.parametrize("backend", [None, "interpreter"])
def test_smooth_samples_give_the_bicubic_spline_held_at_its_edges(etude, backend):
    values = np.exp(0.5 * X[:, None] + 0.3 * Y) + X[:, None] * np.exp(Y)
    x, y = np.random.default_rng(0).uniform([-0.3, -1.3], [2.3, 1.3], (200, 2)).T
    environment = os.environ | ({"ETUDE_BACKEND": backend} if backend else {})
    found = looked_up(etude, inline(X, Y, values), x, y, env=environment)
    spline = casadi.interpolant("f", "bspline", [X, Y], values.ravel(order="F"))
    expected = spline(np.array([x.clip(0, 2), y.clip(-1, 1)]))
    assert_allclose(found, expected.full().ravel(), rtol=1e-8)


def test_a_map_of_walls_neither_rings_nor_leaks(etude):
    random = np.random.default_rng(1)
    axis = np.arange(200.0)
    walls = np.kron(random.random((40, 40)) < 0.3, np.ones((5, 5)))
    order = random.permutation(walls.size)
    columns = (*np.meshgrid(axis, axis, indexing="ij"), walls)
    write_csv("map.csv", "east,north,f", *(column.ravel()[order] for column in columns))
    x, y = random.uniform(0, 199, (2, 2000))
    found = looked_up(etude, '{ file = "map.csv", over = ["east", "north"] }', x, y)
    corners = np.array(
        [walls[x.astype(int) + i, y.astype(int) + j] for i in (0, 1) for j in (0, 1)]
    )
    assert (found >= corners.min(axis=0) - 1e-12).all()
    assert (found <= corners.max(axis=0) + 1e-12).all()


def test_the_solver_finds_a_lowest_point_between_the_samples(etude):
    x, y = np.linspace(-2, 2, 9), np.linspace(-2, 2, 11)
    a, b = x[:, None] - 0.37, y + 0.52
    rest = """
        horizon = { steps = 1, duration = 1 }
        cost.running = { low = "f(x + z, y + z)" }
        guess = { x = "f(-2, -2) / 20" }
    """
    problem = write_problem(inline(x, y, 1 + a**2 + 0.2 * a * b + b**2), rest)
    (line,) = etude.json("solve", problem, "--out", "plan.csv")
    assert line["iterations"] <= 3  # as Newton's method takes with true second derivatives
    first = np.genfromtxt("plan.csv", delimiter=",", names=True)[0]
    assert [first["x"], first["y"], line["cost"]] == pytest.approx([0.37, -0.52, 1])


FILE = '{ file = "f.csv", over = ["a", "b"] }'


@pytest.mark.parametrize(
    ("table", "rows", "cause"),
    [
        (FILE, "0,0,1\n0,1,2\n1,1,3", "2 x 2 grid, but has no f at a = 1, b = 0"),
        (FILE, "0,0,1\n1,1,2\n2,2,3\n3,3,4", "4 x 4 grid, but has no f at a = 0, b = 1"),
        (FILE, "0,0,1\n0,1,2\n1,0,3\n1,1,4\n0,1,5", "at a = 0, b = 1, f is both 2 and 5"),
        (FILE, "0,0,1\n1,0,2", "2 or more points for its second argument"),
        ('{ file = "f.csv", over = ["a", "b", "f"] }', "0,0,1", "one argument or two"),
        ('{ file = "f.csv", over = ["a", "b"], periodic = true }', "0,0,1", "one argument"),
        ("{ grid = [[0, 1], [0, 1, 2]], values = [[1, 2], [3, 4], [5, 6]] }", "", "a row for each"),
        ("{ grid = [[0, 1], [0, 1, 2]], values = [[1, 2, 3], [4, 5]] }", "", "a value for each"),
        ("{ grid = [[0, 1], [1, 0]], values = [[1, 2], [3, 4]] }", "", "must rise"),
        ("{ over = [0, 1], values = [[1, 2], [3, 4]] }", "", "need a `grid`"),
    ],
)
def test_a_bad_grid_is_named(etude, table, rows, cause):
    Path("f.csv").write_text(f"a,b,f\n{rows}\n")
    error = etude("check", write_problem(table), status=2).err
    assert "tables.f" in error
    assert cause in error
