"""MATLAB, Parquet and Excel files are tables."""

import datetime
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

import etude

T = 0.1 * np.arange(6)
U = np.array([1.0, -1, 2, 0, 3, 3])
X = np.outer(0.1 * np.cumsum([0, *U[:-1]]), [1, 2])


@pytest.fixture(scope="module")
def slider():
    return etude.Problem(
        {
            "model": {"states": ["x[2]"], "controls": ["u"]},
            "dynamics": {"x": "[u, 2 * u]"},
            "horizon": {"steps": 5, "dt": 0.1},
            "units": {"x": "m"},
        }
    )


def assert_is_the_run(slider, table):
    assert slider.simulate(table)["x"] == pytest.approx(X, abs=1e-5)
    assert slider.score(table, 0.2)["x"] == pytest.approx(0, abs=1e-5)


def structs(**members):
    """A MATLAB array of structs."""
    return np.array([*zip(*members.values(), strict=True)], [(name, object) for name in members])


@pytest.mark.parametrize(
    "variables",
    [
        {"t": T, "x": X, "u": U, "gain": 3.0, "note": "run 4", "K": np.eye(3)},
        {"tout": T[:, None], "x": X.T, "u": U[:-1]},
        {"log": {"time": T, "plant": {"x": X}, "u": U.astype(np.int16)}},
        {"x": {"time": T, "signals": {"values": X, "label": ""}}, "u": U},
        {"scope": {"time": T, "signals": structs(values=[X, U], label=["<x>", "u"])}},
        {"encoder": {"t": T, "x": X}, "drive": {"t": T[:-1], "u": U[:-1]}},
        {
            "rec1_001": {
                "X": {"Name": "", "Data": T},
                "Y": structs(
                    Name=["x[0]", "x[1]", "Out1"],
                    Path=["Labels", "Labels", "Model Root/u"],
                    Unit=["mm", "", ""],
                    Data=[1000 * X[:, 0], X[:, 1], U],
                ),
            }
        },
    ],
)
def test_matlab(slider, variables):
    savemat("run.mat", variables)
    assert_is_the_run(slider, "run.mat")


def test_matlab_7_3_and_one_matrix_as_simulink_writes_it(slider):
    with h5py.File("run.mat", "w", userblock_size=512) as file:
        file["ans"] = np.column_stack([T, 1000 * X, U])
        file["ans"].attrs["MATLAB_class"] = np.bytes_("double")
    with open("run.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(9) + b"\x02IM")
    assert_is_the_run(slider, etude.read_table("run.mat", names="t,x[0] [mm],x[1] [mm],u"))


def test_parquet(slider):
    columns = {
        "timestamp": pa.array((1.7e12 + 1000 * T).round().astype(int), pa.timestamp("ms", "UTC")),
        "x [mm]": (1000 * X).tolist(),
        "u": [*U[:-1], None],
        "mode": pa.array(["on"] * 6).dictionary_encode(),
        "ragged": [[1] * k for k in range(6)],
        "blob": [b"\xff"] * 6,
        "nested": [{"a": True, "b": {"c": 1}}] * 6,
    }
    pq.write_table(pa.table(columns), "run.parquet")
    assert slider.simulate("run.parquet")["x"] == pytest.approx(X, abs=1e-5)


def test_tables_in_memory(slider):
    frame = pd.DataFrame({"t": T, "x[0]": X[:, 0], "x[1]": X[:, 1], "u": U})
    assert_is_the_run(slider, frame.to_records(index=False))
    assert_is_the_run(slider, [frame.assign(spare=[{"a": 1}, [1], None, 1j, (), "b"])])
    uneven = pd.concat([frame, frame[:-1].assign(t=T[:-1] + 0.05)[["t", "u"]]]).sort_values("t")
    assert_is_the_run(slider, uneven.set_index("t"))
    stamps = pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(uneven.pop("t"), unit="s")
    assert_is_the_run(slider, uneven.set_axis(stamps.to_numpy()))
    masked = np.ma.masked_equal([*U[:-2], -999, 3], -999)
    assert slider.simulate({"t": T, "u": masked})["u"][4] == U[3]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("run.xlsx")
    return "run.xlsx"


ROWS = np.column_stack([T, 1000 * X, U]).tolist()
TITLES = [["Time", "x[0]", "x[1]", "u"], ["s", "mm", "mm"]]


def test_a_sheet_is_read_as_csv_is(slider):
    rows = [["Bench 2,\nMonday"], [], *TITLES, *ROWS, [], ["Mean", 1, 2, 3]]
    assert_is_the_run(slider, workbook(notes=[["Operator", "B"]], run=rows))
    clock = [[datetime.timedelta(seconds=row[0]), *row[1:]] for row in ROWS]
    assert_is_the_run(slider, workbook(run=[*TITLES, *clock]))
    midnight = datetime.datetime(2024, 3, 1)
    assert_is_the_run(slider, workbook(run=[*TITLES, *([midnight + t, *it] for t, *it in clock)]))
    named = etude.read_table(workbook(run=ROWS), names=["t", "x[0] [mm]", "x[1] [mm]", "u"])
    assert_is_the_run(slider, named)


def test_a_sheet_is_never_guessed_and_a_faulty_cell_is_named(slider):
    faulty = [*TITLES, *ROWS[:2], [0.2, "#DIV/0!", 0, 2], *ROWS[3:]]
    path = workbook(good=[*TITLES, *ROWS], bad=faulty)
    with pytest.raises(etude.InputError, match=r"\['good', 'bad'\] all hold tables"):
        slider.score(path, 0.2)
    assert_is_the_run(slider, etude.read_table(path, sheet="good"))
    with pytest.raises(etude.InputError, match=r"run.xlsx\[bad\]:5: column 'x\[0\]': '#DIV/0!'"):
        slider.score(etude.read_table(path, sheet="bad"), 0.2)


def test_starts_come_from_such_a_file_which_results_may_not_replace(slider):
    path = workbook(starts=[["x[0]", "x[1]", "remark"], [1, 2, "near"], [3, 4, "far"]])
    for table in (path, etude.read_table(path)):
        plans = slider.solve_all(table)
        assert [list(plan["x"][0]) for plan in plans] == [[1, 2], [3, 4]]
        with pytest.raises(etude.InputError):
            plans.save(path)


@pytest.mark.parametrize("name", ["run.mat", "run.parquet", "run.xls"])
def test_text_is_text_under_any_name_and_a_damaged_file_is_bad_input(slider, name):
    np.savetxt(name, np.column_stack([T, X, U]), header="t x[0] x[1] u")
    assert_is_the_run(slider, name)
    Path(name).write_bytes(bytes(range(200)))
    with pytest.raises(etude.InputError, match=f"{name}: cannot be read as"):
        slider.score(name, 0.2)
