"""What the benchmark asks of an engine, and how one that is called from Python is timed."""

import shutil
import time
from abc import ABC, abstractmethod
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb

from bench.process import Cost, new_process, peak_bytes_of
from bench.results import expect
from bench.rows import connect, digest, expected_rows
from bench.workload import write_workload

WARM_UP_ROWS = 20_000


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

    def check_rows(self, table: Path, files: list[Path]) -> int:
        """The table must hold what these files, written in turn, leave. Returns the number of rows."""
        with connect() as database:
            expected = expected_rows(database, files)
            found = self.rows(database, table)
            expect("count and hash of the rows", digest(found, expected), digest(expected, expected))
            return len(expected)

    def close(self) -> None:  # noqa: B027
        """Ends any process that the engine has kept."""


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
