"""Grebe through its Python package."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench.engines.base import Library
from bench.process import Cost
from bench.results import expect
from bench.rows import hudi_rows
from bench.workload import KEY, ORDERING, PARTITION

if TYPE_CHECKING:
    import grebe


def package_folder(program: Path) -> str:
    return str(program.with_name("python"))


def open_table(program: Path, path: Path, **settings: Any) -> "grebe.Table":
    """With the package of the build that `program` is in."""
    if (folder := package_folder(program)) not in sys.path:
        sys.path.insert(0, folder)
    from grebe import Table

    return Table(path, **settings)


def read_stream(table: "grebe.Table") -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_stream(table.read())


def time_read(program: Path, path: Path, rows: int) -> float:
    """The seconds of a full read to Arrow, so that no output format is timed with it. It must find `rows`."""
    table = open_table(program, path)
    start = time.perf_counter()
    with read_stream(table) as batches:
        found = sum(map(len, batches))
    seconds = time.perf_counter() - start
    expect("rows read", found, rows)
    return seconds


class FromPython(Library):
    name = "grebe-python"
    syncs = True

    def __init__(self, program: Path, options: list[str]) -> None:
        self.program = program
        self.options = dict(option.split("=", 1) for option in options)

    def describe(self) -> str:
        return "grebe.Table.upsert, given the file's path"

    def batch(self, file: Path) -> Any:
        return file

    def open(self, table: Path) -> "grebe.Table":
        return open_table(self.program, table, key=KEY, partition=PARTITION, order_by=ORDERING, options=self.options)

    def upsert(self, table: Path, file: Path) -> None:
        self.open(table).upsert(self.batch(file))

    def load(self, table: Path, file: Path) -> None:
        self.upsert(table, file)

    def rows(self, database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
        return hudi_rows(database, table)


class FromArrow(FromPython):
    name = "grebe-arrow"
    frame: Any = None

    def describe(self) -> str:
        return "grebe.Table.upsert, given a PyArrow table that is already in memory"

    def batch(self, file: Path) -> Any:
        return pq.read_table(file) if self.frame is None else self.frame

    def measure(self, table: Path, file: Path, load: bool) -> Cost:
        self.frame = pq.read_table(file)
        return super().measure(table, file, load)
