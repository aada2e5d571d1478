"""The two baselines that the targets are set against."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import duckdb

from bench.engines.base import Library
from bench.process import CORES
from bench.rows import connect
from bench.workload import KEY, PARTITION

COPY = "copy"


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def time_copy(files: list[Path], folder: Path) -> float:
    """Copies and syncs the files into a new folder, a file to each core."""
    folder.mkdir()
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda file: sync(shutil.copyfile(file, folder / file.name)), files))
    sync(folder)
    return time.perf_counter() - start


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return connect()


class Rewrite(Library):
    name = "rewrite"

    def describe(self) -> str:
        return f"DuckDB {duckdb.__version__}: anti-join the touched partitions with the batch, add it, write Parquet"

    def load(self, table: Path, file: Path) -> None:
        _database().execute(f"copy (from '{file}') to '{table}' (format parquet, partition_by ({PARTITION}))")

    def upsert(self, table: Path, file: Path) -> None:
        def rewrite(day: str) -> None:
            folder = table / f"{PARTITION}={day}"
            old = list(folder.glob("*.parquet"))
            changes = f"select * exclude ({PARTITION}) from batch where {PARTITION} = '{day}'"
            stored = f"read_parquet({[str(path) for path in old]}, hive_partitioning=false)"
            rows = f"from {stored} anti join ({changes}) using ({KEY}) union all {changes}"
            _database().cursor().execute(f"copy ({rows}) to '{folder / file.name}' (format parquet)")
            for path in old:
                path.rename(path.with_suffix(".replaced"))  # Like the others, it leaves old versions to a cleaner.

        _database().execute(f"create or replace table batch as from '{file}'")
        days = [day for (day,) in _database().execute(f"select distinct {PARTITION} from batch").fetchall()]
        # Several statements at once keep the cores busy while one of them finishes its file.
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(rewrite, days))

    def rows(self, database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
        return database.read_parquet(str(table / "*/*.parquet"), hive_partitioning=True)
