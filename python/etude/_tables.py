"""Tables from files: CSV and its kin, MATLAB, Parquet and Excel."""

import csv
import datetime
import importlib
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _core
from ._columns import FileTable, make_columns, without_unit
from ._core import Error, InputError
from ._matlab import matlab_columns
from ._trajectory import FilePath

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def optional_module(name: str, extra: str) -> Any:
    """Imports a library that one of the package's extras brings."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Error(f"{error}; it comes with `pip install 'etude[{extra}]'`") from error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise whatever they meet in a damaged file. That becomes an InputError."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: cannot be read as {kind}: {error}") from error


def _is_binary(path: Path) -> bool:
    """Rigs also write plain text under such names as `.xls` and `.mat`."""
    with reading(path, "a table"), path.open("rb") as file:
        head = file.read(512)
    return b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))


def _parquet(path: Path) -> _core.Columns:
    with reading(path, "Parquet"):
        table = optional_module("pyarrow.parquet", "tables").ParquetFile(path).read().flatten()
    if len(set(table.column_names)) < table.num_columns:
        raise InputError(f"{path}: two columns have one name; rename one")
    arrays = (column.to_numpy(zero_copy_only=False) for column in table.columns)
    return make_columns(str(path), dict(zip(table.column_names, arrays, strict=True)))


def _sheet_text(sheet: Any) -> str:
    """With a line for each row, so that it is read as CSV is, and messages name its rows."""

    def text_of(cell: Any) -> str:
        if type(cell) is datetime.date:  # a stamp at midnight
            return f"{cell} 00:00:00"
        shown = int(cell) if isinstance(cell, bool) else getattr(cell, "value", cell)
        return " ".join(str(shown).split())

    text = io.StringIO()
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    csv.writer(text, delimiter="\t").writerows(map(text_of, row) for row in rows)
    return text.getvalue()


def _workbook(path: Path, header: int | None, names: list[str], sheet: str | None) -> _core.Columns:
    calamine = optional_module("python_calamine", "tables")
    with reading(path, "a workbook"), calamine.CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path}: {_core.unknown_name('sheet', sheet, book.sheet_names)}")
        chosen = book.sheet_names if sheet is None else [sheet]
        texts = {
            name: _sheet_text(book.get_sheet_by_name(name, load_merged_cells=False))
            for name in chosen
        }
    tables, faults = {}, []
    for name, text in texts.items():
        try:
            tables[name] = _core.parse_csv(text, f"{path}[{name}]", header, names)
        except InputError as fault:
            faults.append(str(fault))
    if not tables:
        raise InputError("; ".join(faults))
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {list(tables)} all hold tables; "
            "choose one with etude.read_table(path, sheet=...)"
        )
    return tables.popitem()[1]


def _renamed(path: Path, columns: _core.Columns, names: list[str]) -> _core.Columns:
    if len(names) != (count := len(columns.units())):
        raise InputError(f"{path}: has {count} columns, but names gives {len(names)}")
    renamed = {}
    for new, (old, values), unit in zip(names, columns.items(), columns.units(), strict=True):
        title = new or old
        renamed[f"{title} [{unit}]" if unit and title == without_unit(title) else title] = values
    return make_columns(str(path), renamed)


def read_table(
    path: FilePath,
    *,
    header: int | None = None,
    names: str | Sequence[str] = (),
    sheet: str | None = None,
) -> FileTable:
    """A file as a table: CSV, LabVIEW's or dSPACE's text, `.mat`, `.parquet` or a workbook.

    `header` is the line of the titles, or 0 if there are none, and `names` gives a title for each
    column, as `--header` and `--names` do. `sheet` picks one of a workbook's.
    """
    path = Path(path)
    titles = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    if header is not None and header < 0:
        raise InputError(f"header: {header} is not the number of a line")
    suffix = path.suffix.lower()
    if suffix not in (*_WORKBOOKS, ".mat", ".parquet") or not _is_binary(path):
        suffix = ".csv"
    if sheet is not None and suffix not in _WORKBOOKS:
        raise InputError(f"{path}: is no workbook, and so has no sheets")
    if suffix == ".csv":
        return FileTable(_core.read_csv(path, header, titles), [path])
    if suffix in _WORKBOOKS:
        return FileTable(_workbook(path, header, titles, sheet), [path])
    if header:
        raise InputError(f"{path}: has no lines for header to count")
    if suffix == ".mat":
        with reading(path, "a MATLAB file"):
            columns = matlab_columns(
                str(path), optional_module("pymatreader", "tables").read_mat(path)
            )
    else:
        columns = _parquet(path)
    return FileTable(_renamed(path, columns, titles) if titles else columns, [path])
