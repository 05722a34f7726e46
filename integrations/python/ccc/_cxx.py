"""Loads a conda environment's own libstdc++, before the extension can load the system's.

A process has only one, and the environment's PyTorch may not start with an older.
"""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

if (Path(sys.base_prefix) / "conda-meta").is_dir():
    with suppress(OSError):
        ctypes.CDLL(f"{sys.base_prefix}/lib/libstdc++.so.6")
