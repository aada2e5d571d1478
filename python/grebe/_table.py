"""A table, and all that can be done to it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Unpack

from grebe import _native
from grebe._options import Path, Settings, Upserting, Writing, check_keywords, make_options
from grebe._rows import Input, Rows, stream_of

NO_LIMIT = 2**64 - 1


class Query(NamedTuple):
    """A grebe_query, in the order in which the extension module takes it."""

    columns: tuple[bytes, ...] | None = None
    partition: str | None = None
    limit: int = NO_LIMIT
    meta: bool = False
    as_of: str | None = None
    since: str | None = None
    read_optimised: bool = False


class Table:
    """A Hudi table. Each call sees the newest commit."""

    def __init__(self, path: Path, **settings: Unpack[Settings]) -> None:
        check_keywords("Table", settings, Settings)
        self.path = os.fspath(path)
        self._settings = settings
        _native.table_open(os.fsencode(self.path), make_options(settings))

    @contextmanager
    def _handle(self, keywords: Mapping[str, Any]) -> Iterator[tuple["_native.Handle", "_native.Options"]]:
        """A handle for one call, and its options: `keywords` on top of the table's."""
        options = make_options(keywords, self._settings)
        yield _native.table_open(os.fsencode(self.path), options), options

    def upsert(self, rows: Input, **keywords: Unpack[Upserting]) -> Any:
        check_keywords("upsert", keywords, Upserting)
        with self._handle(keywords) as (handle, options):
            return _native.table_upsert(handle, stream_of(rows, options))

    def delete(self, rows: Input, **keywords: Unpack[Writing]) -> Any:
        check_keywords("delete", keywords, Writing)
        with self._handle(keywords) as (handle, options):
            return _native.table_delete(handle, stream_of(rows, options))

    def read(self, *, columns: Sequence[str] | None = None, meta: bool = False) -> Rows:
        query = Query(None if columns is None else tuple(map(str.encode, columns)), meta=meta)
        with self._handle({}) as (handle, _):
            return Rows(_native.table_read(handle, query))
