"""What the benchmark asks of an engine, and the two ways in which one is timed."""

import itertools
import multiprocessing
import re
import resource
import shutil
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from hudi import HudiTable

from bench.workload import write_workload

WARM_UP_ROWS = 20_000


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    cpu_seconds: float = 0  # Known only for a whole process.


class Engine(ABC):
    name: str
    needs: tuple[str, ...] = ()  # Parts for scripts/setup.sh.
    slow = False
    syncs = False

    @abstractmethod
    def describe(self) -> str:
        """The release and the settings, in a line."""

    @abstractmethod
    def write(self, table: Path, file: Path, load: bool) -> Cost:
        """Loads a file into a new table, or upserts it."""

    @abstractmethod
    def rows(self, database: duckdb.DuckDBPyConnection, table: Path) -> duckdb.DuckDBPyRelation:
        """The table's current rows."""

    def close(self) -> None:  # noqa: B027
        """Ends any process that the engine has kept."""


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


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_command(*words: str | Path) -> tuple[Cost, str]:
    """The cost of a whole process, and its output. GNU time stands between, because a direct child of this large
    process would inherit its peak memory."""
    with tempfile.NamedTemporaryFile("r") as peak:
        cpu, start = children_cpu_seconds(), time.perf_counter()
        result = subprocess.run(["time", "--format=%M", "--output", peak.name, *words], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if result.returncode:
            raise RuntimeError(f"exit status {result.returncode}: {result.stderr.strip()}")
        return Cost(seconds, int(peak.read()) * 1024, children_cpu_seconds() - cpu), result.stdout


def peak_bytes_of(process: str) -> int:
    """0 if it has ended."""
    try:
        status = Path("/proc", process, "status").read_text()
    except OSError:
        return 0
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+) kB", status))) * 1024


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


_processes: dict[type, ProcessPoolExecutor] = {}


class Library(Engine):
    """A peer that is called from Python. It runs in a process of its own, which first warms up on a small table, so
    that start-up, imports and lazy initialisation are not timed."""

    keeps_process = False  # For a peer that gets faster as it runs. Its variants share the process, to save memory.
    warm = False

    @abstractmethod
    def load(self, table: Path, file: Path) -> None: ...

    @abstractmethod
    def upsert(self, table: Path, file: Path) -> None: ...

    def working_processes(self) -> list[str]:
        """The names under /proc of the processes that do the work."""
        return ["self"]

    def warm_up(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        write_workload(folder, WARM_UP_ROWS)
        self.load(folder / "table", folder / "base.parquet")
        for batch in ("scatter", "recent"):
            self.upsert(folder / "table", folder / f"{batch}.parquet")

    def measure(self, table: Path, file: Path, load: bool) -> Cost:
        start = time.perf_counter()
        (self.load if load else self.upsert)(table, file)
        seconds = time.perf_counter() - start
        return Cost(seconds, sum(map(peak_bytes_of, self.working_processes())))

    def write(self, table: Path, file: Path, load: bool) -> Cost:
        if type(self) not in _processes:
            _processes[type(self)] = new_process()
            self.warm = False
        process = _processes[type(self)]
        if not self.warm:
            process.submit(self.warm_up, table.with_name("warm-up")).result()
            self.warm = True
        cost = process.submit(self.measure, table, file, load).result()
        if not self.keeps_process:
            self.close()
        return cost

    def close(self) -> None:
        if process := _processes.pop(type(self), None):
            process.shutdown()
