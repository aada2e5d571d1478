"""Runs engines in turn on one generated table, and checks the rows that each ends with."""

import shutil
import sys
from pathlib import Path

from bench.engines.base import Engine
from bench.engines.baselines import COPY, time_copy
from bench.engines.command import Grebe
from bench.files import files_under, fresh_copy, settle
from bench.results import Result, describe_failure
from bench.rows import connect, digest, expected_rows, hudi_files

# By workload, then by engine.
Results = dict[str, dict[str, Result]]


class Comparison:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data = data
        self.scratch = scratch
        self.results: Results = {}
        self.expected: dict[Path, object] = {}
        self.replaced: list[Path] = []  # The files that Grebe's last upsert made new versions of.

    def rows_are_right(self, engine: Engine, table: Path, file: Path) -> bool:
        """As `Engine.check_rows`, but what is expected is worked out once for all engines."""
        with connect() as database:
            base = self.data / "base.parquet"
            expected = expected_rows(database, [base] if file == base else [base, file])
            if file not in self.expected:
                self.expected[file] = digest(expected, expected)
            return digest(engine.rows(database, table), expected) == self.expected[file]

    def time_engine(self, engine: Engine, workload: str, result: Result) -> None:
        load = workload == "load"
        loaded = self.scratch / engine.name
        table = loaded if load else self.scratch / "changed"
        file = self.data / f"{'base' if load else workload}.parquet"
        shutil.rmtree(table, ignore_errors=True)
        if not load:
            fresh_copy(loaded, table)
        before = files_under(table)
        settle([*before, file])
        cost = engine.write(table, file, load)

        after = files_under(table)
        old = {stat.st_ino for stat in before.values()}
        result.add(cost)
        result.bytes_written = sum(stat.st_size for stat in after.values() if stat.st_ino not in old)
        result.table_bytes = sum(stat.st_size for stat in after.values())
        if result.rows_right is None:
            result.rows_right = self.rows_are_right(engine, table, file)
        if engine.name == Grebe.name and not load:
            live = {path.name for path in hudi_files(table)}
            self.replaced = sorted(path for path in hudi_files(loaded) if path.name not in live)

    def time_copy(self, result: Result) -> None:
        folder = self.scratch / "changed"
        shutil.rmtree(folder)
        settle(self.replaced)
        result.seconds.append(time_copy(self.replaced, folder))
        result.bytes_written = sum(path.stat().st_size for path in self.replaced)

    def take_turn(self, engine: Engine, workload: str, with_copy: bool) -> None:
        results = self.results[workload]
        result = results.setdefault(engine.name, Result())
        if self.results["load"][engine.name].failure and workload != "load":
            result.failure = "its load failed"
        if result.failure:
            return
        try:
            self.time_engine(engine, workload, result)
        except Exception as error:  # One engine's failure, of whatever kind, must not cost the others' figures.
            result.failure = describe_failure(error)
            engine.close()
        print(f"  {workload}, {engine.name}: {result.failure or f'{result.seconds[-1]:.2f} s'}", file=sys.stderr)
        if with_copy and engine.name == Grebe.name and workload != "load" and not result.failure:
            self.time_copy(results.setdefault(COPY, Result()))

    def run(self, repeats: dict[Engine, int], workloads: list[str], with_copy: bool) -> Results:
        """The others need a loaded table, so the load always runs, if only once."""
        for workload in dict.fromkeys(["load", *workloads]):
            self.results[workload] = {}
            for turn in range(max(repeats.values()) if workload in workloads else 1):
                for engine, count in repeats.items():
                    if turn < count:
                        self.take_turn(engine, workload, with_copy)
        return {workload: self.results[workload] for workload in workloads}
