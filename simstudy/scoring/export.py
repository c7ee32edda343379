"""A study's estimates as one file, written a cell at a time."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from simstudy.errors import InputError
from simstudy.files import as_text_cell, new_file
from simstudy.scoring.results import Results

_WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pq.ParquetWriter}


def require_known_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"cannot tell the format of {path}; end its name in {' or '.join(_WRITERS)}")


def export(results: Results, path: Path, estimands: Sequence[str]) -> int:
    """Returns the number of rows."""
    is_csv, pieces, rows = path.suffix.lower() == ".csv", results.estimates_by_cell(estimands), 0
    schema = _as_arrow(next(pieces), is_csv).schema
    with new_file(path) as file, _WRITERS[path.suffix.lower()](file, schema) as writer:
        for piece in pieces:
            writer.write_table(_as_arrow(piece, is_csv).cast(schema))
            rows += len(piece)
    return rows


def _as_arrow(piece: pd.DataFrame, is_csv: bool) -> pa.Table:
    texts = {name: piece[name].astype("category") for name in piece.select_dtypes(["category", "str"])}
    if is_csv:
        texts = {name: column.cat.rename_categories(as_text_cell) for name, column in texts.items()}
    table = pa.Table.from_pandas(piece.assign(**texts), preserve_index=False)
    return table.cast(pa.schema([(f.name, pa.string() if f.name in texts else f.type) for f in table.schema]))
