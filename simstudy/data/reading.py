"""A data file as a DataFrame, indexed by the row numbers that its owner sees."""

import csv
import io
import itertools
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from simstudy.data import packages
from simstudy.data.columns import MOST_ROWS, folded
from simstudy.errors import InputError, require_known, unknown

_MOST_BYTES = 500 * 10**6
_HEADER_WITHIN = 100  # rows
_SEPARATORS = ",;\t|"
_WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"
_TEXT, _PARQUET = (".csv", ".tsv", ".txt", ".dat", ".tab", ".psv"), (".parquet", ".pq")


def read_table(
    path: Path, columns: Sequence[str], *, encoding: str = "utf-8-sig", sheet: str | None = None
) -> pd.DataFrame:
    """The header is the first row that names all of `columns`. Cells of text files stay text."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    _limit(path, path.stat().st_size, _MOST_BYTES, "bytes")
    suffix, named = path.suffix.lower(), None if encoding == "utf-8-sig" else encoding
    try:
        if suffix in _WORKBOOKS:
            return _read_workbook(path, columns, sheet)
        if suffix in _PARQUET:
            _limit(path, pq.read_metadata(path).num_rows, MOST_ROWS, "rows")
            frame = pq.read_table(path).to_pandas(ignore_metadata=True)
        elif suffix in packages.OF_READSTAT:
            frame = packages.read_readstat(path, columns, named)
        elif suffix in packages.OF_R:
            frames = packages.read_r(path, named)
            frame = frames[
                _with_columns(path, {k: [list(each)] for k, each in frames.items()}, columns, sheet, "data frame")
            ]
        else:
            return _read_text(path, columns, encoding)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has errors of its own
        raise InputError(f"cannot read {path}: {error}") from None
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _unknown_format(path: Path) -> InputError:
    known = ", ".join([*_TEXT[:3], *_WORKBOOKS, _PARQUET[0], *packages.OF_READSTAT, *packages.OF_R])
    return InputError(f"{path} is of an unknown format, and is no table as text; save it as one of {known}")


def _limit(path: Path, size: int, most: int, unit: str) -> None:
    if size > most:
        raise InputError(f"{path} holds {size:,} {unit}; the limit is {most:,}")


def _names_all(cells: Iterable[Any], columns: Sequence[str]) -> bool:
    return {folded(name) for name in columns} <= {folded(cell) for cell in cells}


def _no_header(path: Path, rows: Iterable[Sequence[Any]], columns: Sequence[str]) -> InputError:
    """Name a column that the likeliest header lacks."""
    wanted = {folded(name) for name in columns}
    cells = ([str(cell).strip() for cell in row if str(cell).strip()] for row in rows)
    header = max(cells, key=lambda row: (len(wanted & set(map(folded, row))), len(row)), default=[])
    if not header:
        return InputError(f"{path} is empty")
    absent = [name for name in columns if not _names_all(header, [name])]
    return InputError(f"{path}: {unknown('column', absent[0], header) if absent else 'cannot tell the separator'}")


def _with_columns(path: Path, tops: Mapping[str, list], columns: Sequence[str], sheet: str | None, kind: str) -> str:
    """The one table of a file in whose top rows the columns are named."""
    if not tops:
        raise InputError(f"{path} holds no {kind}")
    require_known(kind, [] if sheet is None else [sheet], tops)
    tops = {name: rows for name, rows in tops.items() if sheet in (None, name)}
    found = [name for name, rows in tops.items() if any(_names_all(row, columns) for row in rows)]
    if not found:
        raise _no_header(path, itertools.chain(*tops.values()), columns)
    if found[1:]:
        raise InputError(f"{path} has these columns in several {kind}s ({', '.join(found)}); choose one with --sheet")
    return found[0]


def _read_text(path: Path, columns: Sequence[str], encoding: str) -> pd.DataFrame:
    try:
        text = path.read_text(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        if path.suffix.lower() not in _TEXT:
            raise _unknown_format(path) from None
        advice = "name its encoding, such as --encoding cp1252 or --encoding utf-16, or save it as UTF-8"
        raise InputError(f"{path} is not {encoding.removesuffix('-sig')} text; {advice}") from None
    _limit(path, text.count("\n") - _HEADER_WITHIN, MOST_ROWS, "rows")
    lines, seen = list(itertools.islice(io.StringIO(text), _HEADER_WITHIN + 5)), []
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        try:
            sample = [line, *filter(str.strip, lines[start + 1 : start + 5])]
            separator = csv.Sniffer().sniff("".join(sample)[:20_000], _SEPARATORS).delimiter
        except csv.Error:
            separator = max(_SEPARATORS, key=line.count)
        rows = csv.reader(itertools.islice(io.StringIO(text), start, None), delimiter=separator, skipinitialspace=True)
        seen.append(header := next(rows))
        if _names_all(header, columns):
            return _body(path, header, rows, start, separator)
    if path.suffix.lower() not in _TEXT and not any(_names_all(row, [name]) for row in seen for name in columns):
        raise _unknown_format(path)
    raise _no_header(path, seen, columns)


def _body(path: Path, header: list[str], rows: Any, above: int, separator: str) -> pd.DataFrame:
    cells, numbers, width = [], list[int](), len(header)
    for row in rows:
        if len(row) > width and any(map(str.strip, row[width:])):
            raise InputError(f"{path}, row {above + rows.line_num}: {len(row)} fields under a header of {width}")
        if any("\n" in cell and cell.count(separator) >= width - 1 for cell in row):
            raise InputError(f"{path}, row {(numbers or [above + 1])[-1] + 1}: a quote is not closed")
        if any(map(str.strip, row)):
            cells.append(row[:width] + [""] * (width - len(row)))
            numbers.append(above + rows.line_num)
    frame = pd.DataFrame(cells, numbers, header, dtype=object)
    frame.attrs["separator"] = separator
    return frame


def _read_workbook(path: Path, columns: Sequence[str], sheet: str | None) -> pd.DataFrame:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _limit(path, sum(entry.file_size for entry in archive.infolist()), _MOST_BYTES, "bytes unpacked")
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    tops = {name: cells.head(_HEADER_WITHIN).to_numpy().tolist() for name, cells in sheets.items()}
    cells = sheets[name := _with_columns(path, tops, columns, sheet, "sheet")]
    header = next(k for k, row in enumerate(tops[name]) if _names_all(row, columns))
    body = cells.iloc[header + 1 :].set_axis(cells.iloc[header].tolist(), axis=1)
    return body.set_axis(body.index + 1)[(body != "").any(axis=1).to_numpy()]
