"""The estimands' values in stored fits, as arrays."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.core.samples import Array
from simstudy.store.columns import SUFFIXES
from simstudy.store.parts import Store
from simstudy.study.holdings import holding
from simstudy.study.plan import row_of, status_of
from simstudy.study.spec import Study


def read_values(store: Store, study: Study, fits: pd.DataFrame, sizes: Mapping[str, int]) -> dict[str, Array]:
    """Estimate, SE and limits, (4, fits, size), of the stored estimands that `sizes` names. NaN where a fit has none.

    `fits` are rows of the ledger.
    """
    rows = {label: fits[row_of(label)].where(fits[status_of(label)] == "ok").to_numpy() for label in sizes}
    every = np.unique(np.concatenate(list(rows.values())))
    needed = store.index.iloc[every[~np.isnan(every)].astype(int)]
    # Rows are read together if they keep the same estimands in the same columns.
    alike: dict[tuple[tuple[str, str, int], ...], list[pd.Index]] = defaultdict(list)
    for (text, status), members in needed.groupby(["estimands", "status"], observed=True).groups.items():
        held = {label: holding(text, status, study.estimands[label].fingerprint) for label in sizes}
        alike[tuple((label, each.column, each.block) for label, each in held.items() if each)].append(members)
    values = {label: np.full((len(SUFFIXES), len(fits), size), np.nan) for label, size in sizes.items()}
    for places, groups in alike.items():
        members = pd.Index(np.concatenate(groups))
        table = store.read(members, list(dict.fromkeys(column + end for _, column, _ in places for end in SUFFIXES)))
        for label, column, block in places:
            source = members.get_indexer(rows[label])
            for matrix, suffix in zip(values[label], SUFFIXES, strict=True):
                matrix[source >= 0] = _matrix(table[column + suffix], sizes[label], block)[source[source >= 0]]
    return values


def _matrix(column: pa.ChunkedArray, size: int, block: int) -> Array:
    array, matrix = column.combine_chunks(), np.full((len(column), size), np.nan)
    if count := len(array) - array.null_count:
        flat = array.flatten() if pa.types.is_list(array.type) else array.drop_null()
        matrix[array.is_valid().to_numpy(zero_copy_only=False)] = flat.to_numpy().reshape(count, -1, size)[:, block]
    return matrix
