"""Reads rows for the checks, with DuckDB and hudi-rs and never with Grebe."""

import itertools
from pathlib import Path

import duckdb
import pyarrow as pa
from hudi import HudiTable

from bench.workload import KEY, ORDERING


def connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"preserve_insertion_order": False})
    database.execute("set enable_progress_bar = false")
    return database


def hudi_files(table: Path) -> set[Path]:
    """The live base files, as hudi-rs lists them."""
    return {table / file_slice.base_file_relative_path() for file_slice in HudiTable(str(table)).get_file_slices()}


def hudi_rows(database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
    return database.read_parquet([str(path) for path in hudi_files(table)], hive_partitioning=False)


def merged_hudi_rows(database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
    """With the logs merged in by hudi-rs, a slice at a time. It can be run once."""
    hudi = HudiTable(str(table))
    batches = map(hudi.create_file_group_reader_with_options().read_file_slice, hudi.get_file_slices())
    first = next(batches)
    return database.from_arrow(pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches)))


def expected_rows(database: duckdb.DuckDBPyConnection, files: list[Path]) -> duckdb.DuckDBPyRelation:
    """The first file as the others change it. Their rows are all newer than its own; among them a key's newest row
    wins, or on a tie the later one."""
    base, *batches = (f"'{file}'" for file in files)
    if not batches:
        return database.sql(f"from {base}")
    numbered = " union all ".join(f"select *, {turn} as turn from {batch}" for turn, batch in enumerate(batches))
    newest = f"row_number() over (partition by {KEY} order by {ORDERING} desc, turn desc) = 1"
    database.execute(f"create table changes as select * exclude turn from ({numbered}) qualify {newest}")
    return database.sql(f"from {base} anti join changes using ({KEY}) union all from changes")


def digest(rows: duckdb.DuckDBPyRelation, like: duckdb.DuckDBPyRelation) -> object:
    """The number of rows and a sum of their hashes, over the columns and types of `like`."""
    columns = ", ".join(f'"{name}"::{kind}' for name, kind in zip(like.columns, like.types, strict=True))
    return rows.aggregate(f"count(*), sum(hash({columns}))").fetchall()
