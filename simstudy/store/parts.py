"""The fits of a results folder: immutable Parquet parts, which any number of processes add without locks.

The same fit may be in several parts, and is then read once.
"""

import copy
import errno
import re
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.errors import InputError
from simstudy.files import remove_abandoned, write_atomically
from simstudy.messages import say
from simstudy.store.archive import read_provenance
from simstudy.store.columns import FIT_COLUMNS
from simstudy.study.holdings import FORMAT_1
from simstudy.study.keys import CELL, KEY

_TEXT = ["scenario", "estimator", "fingerprint", "status", "estimands", "provenance"]
_INDEXED = [*KEY, "fingerprint", "status", "estimands", "made", "seconds", "provenance", "interrupted"]
_OF_ANY_PART = [*KEY, "fingerprint", "status", "seconds", "message", "traceback", "diagnostics"]
_MOST_LISTINGS = 5
_SAVE_SECONDS, _MOST_SMALL_PARTS, _FULL_PART, _SMALLEST_GROUP = 2.0, 16, 4096, 64
_MOST_GROUPS_KEPT = 2000  # a row group's metadata takes some 30 kB


def parts(folder: Path) -> list[Path]:
    """Those that simstudy wrote, even if they have been renamed. Any other file there is left alone."""
    found = sorted((folder / "fits").glob("[!.]*.parquet"))
    return [path for path in found if re.fullmatch("[0-9a-f]{32}", path.stem) or has_columns(path, _OF_ANY_PART)]


def has_columns(path: Path, names: Iterable[str]) -> bool:
    try:
        return set(names) <= set(pq.read_schema(path).names)
    except (pa.ArrowInvalid, OSError):
        return False


class PartsMoved(InputError):
    """A running writer merged a part while it was being read."""


class Store:
    """The fits that a folder held when this was made."""

    def __init__(self, folder: Path, *, repair: bool = True) -> None:
        """With `repair`, a damaged part is set aside. Either way it is named, and its fits count as missing."""
        self._repair = repair
        self._parts: list[tuple[Path, Any]] = []
        self._groups = 0
        tables, seen = [], set[Path]()
        for _ in range(_MOST_LISTINGS):
            settled = True
            for path in (path for path in parts(folder) if path not in seen):
                seen.add(path)
                try:
                    tables.append(self._index_of(path))
                except PartsMoved:  # its fits are now in a part that the next listing shows
                    settled = False
                except InputError as damage:
                    say(str(damage))
            if settled:
                break
        empty = _located(pa.table({}), 0)
        self.index = pa.concat_tables(tables or [empty]).to_pandas()
        """A row for each stored fit: its key, fingerprint, status, estimands, date and seconds, and where it is."""
        del tables
        pa.default_memory_pool().release_unused()
        self.provenance = read_provenance(folder, self.index["provenance"].cat.categories)

    def only(self, rows: Sequence[int]) -> "Store":
        """With just these rows of the index, numbered anew, to send to another process."""
        part = copy.copy(self)
        part.index = self.index.take(rows).reset_index(drop=True)
        part._parts = [(path, None) for path, _ in self._parts]
        return part

    def _index_of(self, path: Path) -> pa.Table:
        with self._reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = _located(file.read(_INDEXED, use_threads=False), len(self._parts))
            self._groups += file.num_row_groups
            self._parts.append((path, file.metadata if self._groups <= _MOST_GROUPS_KEPT else None))
            return table

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None) in (errno.ENOENT, errno.ESTALE):
                raise PartsMoved(f"{path.parent} is being written to; try again when the run has ended") from None
            if getattr(error, "errno", None):
                raise
            fate = "is ignored"
            with suppress(OSError):
                if self._repair:
                    fate = f"was set aside as {path.rename(path.with_suffix('.damaged')).name}"
            raise InputError(f"{path} is damaged and {fate}; running the study does its fits again") from None

    def read(self, rows: Iterable[float], columns: Sequence[str]) -> pa.Table:
        """Columns of some rows of the index, in their order. An estimand's must be in all those rows."""
        part, row = (self.index[name].to_numpy()[np.asarray(rows, dtype=int)] for name in ("part", "place"))
        order, tables = np.argsort(part, kind="stable"), []
        for chosen in np.split(order, np.flatnonzero(np.diff(part[order])) + 1) if len(order) else ():
            path, metadata = self._parts[part[chosen[0]]]
            with self._reading(path), pq.ParquetFile(path, metadata=metadata, page_checksum_verification=True) as file:
                sizes = np.array([file.metadata.row_group(k).num_rows for k in range(file.num_row_groups)])
                group = np.searchsorted(sizes.cumsum(), row[chosen], "right")
                wanted = np.isin(np.arange(len(sizes)), group)
                table = file.read_row_groups(np.flatnonzero(wanted).tolist(), columns, use_threads=False)
            skipped = np.cumsum(sizes * ~wanted)
            tables.append(_with_columns(table.take(row[chosen] - skipped[group]), columns))
        if not tables:
            return _with_columns(pa.table({}), columns)
        pa.default_memory_pool().release_unused()
        return pa.concat_tables(tables).take(np.argsort(order))


def _with_columns(table: pa.Table, columns: Sequence[str]) -> pa.Table:
    """A column that the part's format lacks is null."""
    kinds = dict(zip(FIT_COLUMNS.names, FIT_COLUMNS.types, strict=True))
    present = set(table.column_names)
    return pa.table(
        {c: table[c] if c in present else pa.nulls(len(table), kinds.get(c, pa.float64())) for c in columns}
    )


def _located(table: pa.Table, part: int) -> pa.Table:
    table, rows = _with_columns(table, _INDEXED), np.arange(len(table), dtype=np.int32)
    table = table.set_column(_INDEXED.index("estimands"), "estimands", table["estimands"].fill_null(FORMAT_1))
    for name in _TEXT:  # long texts that few rows differ in
        table = table.set_column(_INDEXED.index(name), name, table[name].dictionary_encode())
    return table.append_column("part", pa.array(np.full_like(rows, part))).append_column("place", pa.array(rows))


class Writer:
    """Saves fits every few seconds, and merges its own small parts so that few files remain."""

    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self._folder, self._schema, self._saved_at = folder / "fits", schema, time.monotonic()
        self._rows: list[dict[str, Any]] = []
        self._small: dict[Path, pa.Table] = {}
        remove_abandoned(self._folder)

    def add(self, row: dict[str, Any]) -> None:
        self._rows.append(row)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= _SAVE_SECONDS:
            self._save()
            if len(self._small) >= _MOST_SMALL_PARTS or sum(map(len, self._small.values())) >= _FULL_PART:
                self._merge()

    def close(self) -> None:
        self._save()
        self._merge()

    def _save(self) -> None:
        if self._rows:
            table, self._rows = pa.Table.from_pylist(self._rows, self._schema), []
            self._small[self._write(table, by_cell=len(table) >= _FULL_PART)] = table
        self._saved_at = time.monotonic()

    def _merge(self) -> None:
        if len(self._small) > 1:
            table = pa.concat_tables(self._small.values())
            merged, self._small = self._small, {self._write(table, by_cell=True): table}
            for path in merged:
                path.unlink(missing_ok=True)
        self._small = {path: table for path, table in self._small.items() if len(table) < _FULL_PART}

    def _write(self, table: pa.Table, by_cell: bool) -> Path:
        """With a row group for each scenario and size, or a few, a reader can take one without the rest."""
        table, sink = table.sort_by([(name, "ascending") for name in KEY]), pa.BufferOutputStream()
        starts = [0]
        for start in np.flatnonzero(~table.select(CELL).to_pandas().duplicated()).tolist() if by_cell else ():
            if start - starts[-1] >= _SMALLEST_GROUP:
                starts.append(start)
        options = {"use_dictionary": _TEXT, "write_statistics": False, "write_page_checksum": True}
        with pq.ParquetWriter(sink, self._schema, **options) as writer:
            for start, stop in zip(starts, [*starts[1:], len(table)], strict=True):
                writer.write_table(table.slice(start, stop - start))
        path = self._folder / f"{uuid.uuid4().hex}.parquet"
        write_atomically(path, memoryview(sink.getvalue()))
        return path
