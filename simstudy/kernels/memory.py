"""Keeping the C allocator from handing each fit's draws back to the system."""

import numpy as np

_BLOCK = 31 * 2**20  # bytes; just under the most that glibc raises its threshold to


def keep_freed_blocks() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones for reuse.

    Otherwise faulting the pages of each fit's draws in again takes a quarter of a quick fit's time.
    """
    np.empty(_BLOCK, np.uint8)
