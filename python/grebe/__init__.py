"""Upserts into Apache Hudi tables, with no JVM. docs/python.md is the guide."""

from grebe import _native
from grebe._errors import (
    ConflictError,
    CorruptError,
    Error,
    InvalidError,
    NotFoundError,
    OutOfMemoryError,
    StorageError,
    UnavailableError,
    UnsupportedError,
    UsageError,
)
from grebe._rows import Rows, read_files, write_file
from grebe._table import Table

__version__ = _native.version()
__all__ = [
    "ConflictError",
    "CorruptError",
    "Error",
    "InvalidError",
    "NotFoundError",
    "OutOfMemoryError",
    "Rows",
    "StorageError",
    "Table",
    "UnavailableError",
    "UnsupportedError",
    "UsageError",
    "read_files",
    "write_file",
]
