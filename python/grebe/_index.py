"""Indexes written in Python. The contract is that of include/grebe/index.h."""

import functools
import itertools
import os
import pathlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from grebe._errors import Error, UsageError, status_of

BUILT_IN = {"bloom", "global-bloom", "simple", "global-simple", "bucket", "record", "memory", "hbase", "redis", "mysql"}
GLOBAL, IMPLICIT, EXTERNAL, ALL_UPDATES, CONCURRENT = 1, 2, 4, 8, 32


class Index(ABC):
    """Says which file group holds a key. The engine keeps it in step, and verifies, repairs and rebuilds it.

    An instance serves one table. Its methods are called one at a time, from any thread. An error is never "absent":
    raise ConflictError for a wrong token, ConnectionError or TimeoutError for what may pass, and CorruptError for a
    store that has lost a part.
    """

    name: str
    """What the table remembers it by: lower-case letters, digits, - and _."""
    is_global: bool = False
    """A key is unique within the table, and not only within its partition."""
    is_implicit: bool = False
    """It stores nothing, and needs only `tag_location`, whose answers then mean "here if anywhere"."""
    is_external: bool = True
    """Its store is outside `Host.folder`, so a copy of the table must not use it."""
    wants_all_updates: bool = False
    """It also gets a change, with `before` equal to `after`, for each row that changes in place."""
    is_concurrent: bool = False
    """Copies of it may change different keys at once, and hold no change back. Spark's executors then share that."""

    class Location(NamedTuple):
        """A file group. The partition path is empty in a table without partitions."""

        partition: str
        file_id: str

    class Change(NamedTuple):
        """An insert has no `before`, and a delete no `after`. A change may come again."""

        key: str
        before: "Index.Location | None"
        after: "Index.Location | None"

    class Mark(NamedTuple):
        """How fresh the entries are. It is kept with them, so that both are lost together. A token of 0 means none."""

        token: int = 0
        data: bytes = b""

    @dataclass(frozen=True, kw_only=True)
    class Host:
        table_name: str
        table_id: str
        folder: pathlib.Path
        """A place inside the table for the index's own files. It may not exist yet."""

    @dataclass(frozen=True, kw_only=True)
    class Lookup:
        keys: Sequence[str]
        partition: str | None
        """Where to look. None for a global index."""
        files: "Mapping[Index.Location, str]"
        """For an implicit index: the file groups in question, and the path of each one's current file."""

    @dataclass(frozen=True, kw_only=True)
    class Update:
        token: int
        instant: str
        changes: "Sequence[Index.Change]"

    def open(self, host: Host) -> None:  # noqa: B027
        """Comes before any other call. Readers open an index too, so only a change should create anything."""

    def close(self) -> None:  # noqa: B027
        """Comes once nothing uses the index. It may be opened again."""

    @abstractmethod
    def tag_location(self, lookup: Lookup) -> Iterable[tuple[str, tuple[str, str]]]:
        """Gives each key that has an entry, and its location, in any order."""

    def update_location(self, update: Update) -> None:
        """Makes the changes if the token is the mark's, in one atomic step. Otherwise it raises ConflictError."""
        raise NotImplementedError

    def scan(self) -> Iterable[tuple[str, tuple[str, str]]]:
        """Gives every key and its location, in any order."""
        raise NotImplementedError

    def get_mark(self) -> tuple[int, bytes]:
        raise NotImplementedError

    def set_mark(self, expected: int, mark: Mark) -> None:
        """Atomically replaces the mark if its token is `expected`. Otherwise it raises ConflictError."""
        raise NotImplementedError

    def clear(self, token: int) -> None:
        """Optional, unless the index raises CorruptError. Removes every entry but not the mark, as a change would."""
        raise NotImplementedError

    def rollback(self, instant: str) -> None:
        """Optional. Told of an instant that failed or was undone. The engine itself sends the inverse changes."""
        raise NotImplementedError

    def size(self) -> int:
        """Optional. The bytes that the store takes."""
        raise NotImplementedError


class _Openings:
    """The engine may have an index open several times at once, and all of those are one instance."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.count = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Openings, ()


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return str.encode(text, errors="surrogateescape")


@functools.lru_cache(maxsize=4096)
def _location(partition: bytes, file_id: bytes) -> Index.Location:
    """Entries share their locations, which saves an index in memory most of its size."""
    return Index.Location(_text(partition), _text(file_id))


def _location_if_any(partition: bytes, file_id: bytes | None) -> Index.Location | None:
    return None if file_id is None else _location(partition, file_id)


class Bridge:
    """An index as python/native/index.c calls it, for one call of the library."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.failure: BaseException | None = None
        self._openings: _Openings = vars(index).setdefault("_grebe_openings", _Openings())
        title = type(index).__name__
        if not isinstance(getattr(index, "name", None), str) or index.name in BUILT_IN:
            raise UsageError(f"{title} needs a `name` that is not one of Grebe's own kinds")
        for method in () if index.is_implicit else ("update_location", "scan", "get_mark", "set_mark"):
            if not self._has(method):
                raise UsageError(f"{title} stores entries, so it needs the method {method}")

    def _has(self, method: str) -> bool:
        return getattr(type(self.index), method) is not getattr(Index, method)

    def traits(self) -> int:
        index = self.index
        storing = (
            EXTERNAL * index.is_external | ALL_UPDATES * index.wants_all_updates | CONCURRENT * index.is_concurrent
        )
        return GLOBAL * index.is_global | (IMPLICIT if index.is_implicit else storing)

    def optional_slots(self) -> tuple[bool, bool, bool]:
        return self._has("clear"), self._has("rollback"), self._has("size")

    def failed(self, failure: BaseException) -> tuple[int, bytes]:
        self.failure = failure
        own = isinstance(failure, Error) and str(failure)
        message = own or ": ".join(filter(None, (type(failure).__name__, str(failure))))
        return status_of(failure), message.replace("\0", "\\x00").encode(errors="backslashreplace")

    def take(self, answers: Iterator[object], most: int) -> list[object]:
        with self._openings.lock:
            return list(itertools.islice(answers, most))

    def open(self, table_name: str, table_id: str, folder: bytes) -> None:
        host = Index.Host(table_name=table_name, table_id=table_id, folder=pathlib.Path(os.fsdecode(folder)))
        with self._openings.lock:
            if self._openings.count == 0:
                self.index.open(host)
            self._openings.count += 1

    def close(self) -> None:
        with self._openings.lock:
            self._openings.count -= 1
            if self._openings.count == 0:
                self.index.close()

    def tag_location(
        self, keys: list[str], partition: bytes | None, files: list[tuple[bytes, bytes, bytes]]
    ) -> Iterator[tuple[int, bytes, bytes]]:
        numbers = {key: number for number, key in enumerate(keys)}
        paths = {_location(folder, file_id): os.fsdecode(path) for folder, file_id, path in files}
        lookup = Index.Lookup(keys=keys, partition=None if partition is None else _text(partition), files=paths)
        for key, (folder, file_id) in self.index.tag_location(lookup):
            if key not in numbers:
                raise ValueError(f"tag_location gave the key {key!r}, which it was not asked for")
            yield numbers[key], _bytes(folder), _bytes(file_id)

    def update_location(self, token: int, instant: str, given: list[tuple[Any, ...]]) -> None:
        changes = [
            Index.Change(key, _location_if_any(old_folder, old_id), _location_if_any(folder, file_id))
            for key, old_folder, old_id, folder, file_id in given
        ]
        with self._openings.lock:
            self.index.update_location(Index.Update(token=token, instant=instant, changes=changes))

    def scan(self) -> Iterator[tuple[bytes, bytes, bytes]]:
        for key, (folder, file_id) in self.index.scan():
            yield _bytes(key), _bytes(folder), _bytes(file_id)

    def get_mark(self) -> tuple[int, bytes]:
        with self._openings.lock:
            token, data = self.index.get_mark()
        return token, bytes(memoryview(data))

    def set_mark(self, expected: int, token: int, data: bytes) -> None:
        with self._openings.lock:
            self.index.set_mark(expected, Index.Mark(token, data))

    def clear(self, token: int) -> None:
        with self._openings.lock:
            self.index.clear(token)

    def rollback(self, instant: str) -> None:
        with self._openings.lock:
            self.index.rollback(instant)

    def size(self) -> int:
        with self._openings.lock:
            return self.index.size()
