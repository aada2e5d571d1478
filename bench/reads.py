"""A full read of the reference table to Arrow: Grebe, against PyArrow on the same files."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from bench.engines.command import Grebe
from bench.engines.package import open_table, read_stream
from bench.files import files_under, settle
from bench.invocation import Invocation
from bench.process import Cost, new_process, peak_bytes_of
from bench.report import print_costs, time_verdict
from bench.results import Result, expect
from bench.rows import connect, digest, expected_rows, hudi_files

MANNERS = ["streamed", "whole"]
TIMES_FASTER = 1.5


class GrebeReader:
    name = "grebe"

    def __init__(self, program: Path, table: Path) -> None:
        self.table = open_table(program, table)

    def stream(self) -> pa.RecordBatchReader:
        return read_stream(self.table)

    def whole(self) -> pa.Table:
        return self.stream().read_all()


class PyArrowReader:
    """It knows nothing of the timeline, so it is told the live files."""

    name = "pyarrow"

    def __init__(self, files: list[str], columns: list[str]) -> None:
        self.files, self.columns = files, columns

    def scanner(self) -> ds.Scanner:
        return ds.dataset(self.files, format="parquet").scanner(columns=self.columns, use_threads=True)

    def stream(self) -> pa.RecordBatchReader:
        return self.scanner().to_reader()

    def whole(self) -> pa.Table:
        return self.scanner().to_table()


NewReader = Callable[[], GrebeReader | PyArrowReader]


def time_reader(new_reader: NewReader, manner: str, rows: int) -> Cost:
    """Runs in a process of its own. Making the reader does its imports, and reads nothing."""
    reader = new_reader()
    start = time.perf_counter()
    batches = reader.stream() if manner == "streamed" else [reader.whole()]
    found = sum(map(len, batches))
    seconds = time.perf_counter() - start
    expect(f"rows read by {reader.name}", found, rows)
    return Cost(seconds, peak_bytes_of("self"))


def check_reader(new_reader: NewReader, base: Path) -> None:
    reader = new_reader()
    with connect() as database:
        expected, found = expected_rows(database, [base]), database.from_arrow(reader.stream())
        expect(f"columns read by {reader.name}", found.columns, expected.columns)
        expect(f"count and hash of the rows of {reader.name}", digest(found, expected), digest(expected, expected))


def measure_reads(engine: Grebe, base: Path, table: Path, repeats: int) -> dict[str, dict[str, Result]]:
    """By manner, then by reader."""
    engine.write(table, base, load=True)
    files, rows = sorted(map(str, hudi_files(table))), pq.read_metadata(base).num_rows
    readers: dict[str, NewReader] = {
        GrebeReader.name: partial(GrebeReader, engine.program, table),
        PyArrowReader.name: partial(PyArrowReader, files, pq.read_schema(base).names),
    }
    for new_reader in readers.values():
        check_reader(new_reader, base)
    results = {manner: {name: Result() for name in readers} for manner in MANNERS}
    for manner, _, name in itertools.product(MANNERS, range(repeats), readers):
        settle(list(files_under(table)))
        with new_process() as process:
            results[manner][name].add(process.submit(time_reader, readers[name], manner, rows).result())
    return results


def run(asked: Invocation) -> None:
    base = asked.workload() / "base.parquet"
    with asked.scratch() as scratch:
        results = measure_reads(asked.copy_on_write(), base, scratch / "table", asked.repeats)
    print(f"## reads: {asked.rows:,} rows to Arrow; PyArrow {pa.__version__} has {pa.cpu_count()} threads\n")
    print_costs(["manner", "reader"], results)
    verdicts = [
        time_verdict(f"{manner} read", by[GrebeReader.name], by[PyArrowReader.name], "PyArrow", 1 / TIMES_FASTER)
        for manner, by in results.items()
    ]
    asked.figures["reads"] = results
    asked.report_targets("read_targets", "Targets for reads", verdicts)
