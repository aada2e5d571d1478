"""Grebe, and the two baselines that its targets are set against."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import duckdb

from bench.engine import Cost, Engine, Library, hudi_rows, merged_hudi_rows, time_command
from bench.workload import KEY, ORDERING, PARTITION

CORES = len(os.sched_getaffinity(0))
TABLE_SETTINGS = ["--key", KEY, "--partition", PARTITION, "--order-by", ORDERING]


class Grebe(Engine):
    name = "grebe"
    syncs = True
    creating: tuple[str, ...] = ()

    def __init__(self, program: Path, options: list[str]) -> None:
        self.program = program
        self.flags = [word for option in options for word in ("-o", option)]

    def describe(self) -> str:
        version = subprocess.check_output([self.program, "--version"], text=True).strip()
        return f"{version}, whole process, {' '.join([*self.creating, *self.flags]) or 'default settings'}"

    def write(self, table: Path | str, file: Path, load: bool) -> Cost:
        settings = [*TABLE_SETTINGS, *self.creating] if load else []
        return time_command(self.program, "upsert", table, file, *settings, *self.flags)[0]

    def rows(self, database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
        return hudi_rows(database, table)


class GrebeOnRead(Grebe):
    name = "grebe-mor"
    creating = ("--type", "mor", "--index", "record")

    def rows(self, database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
        return merged_hudi_rows(database, table)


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
    return duckdb.connect(config={"preserve_insertion_order": False})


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
