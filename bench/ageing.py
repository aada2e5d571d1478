"""What thousands of commits do to the time of a commit, the size of the table and the time of a read."""

import shutil
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.engines.command import Grebe
from bench.engines.package import time_read
from bench.files import files_under, settle
from bench.invocation import REFERENCE_ROWS, Invocation
from bench.report import Verdict, judged, mebibytes, print_table
from bench.workload import ORDERING, updates, with_column

REFERENCE_COMMITS = 2000
YOUNG = 20
COMMIT_ROWS = 100
# By default a table is compacted every 5 writes and archived every 11 commits, so its services repeat after 55 writes.
CYCLE = 55
AGEING_LIMIT = 1.5


@dataclass
class AgeResult:
    """A table of some age, at each commit of one cycle of its services."""

    commit_seconds: list[float] = field(default_factory=list)
    table_bytes: list[int] = field(default_factory=list)
    read_seconds: list[float] = field(default_factory=list)

    def means(self) -> dict[str, float]:
        """A median would leave out the commits that run a service."""
        return {
            "commit time": statistics.mean(self.commit_seconds),
            "table size": statistics.mean(self.table_bytes),
            "read time": statistics.mean(self.read_seconds),
        }


# By engine, then by the number of commits.
AgeResults = dict[str, dict[int, AgeResult]]


class Ageing:
    """Small commits of updates alone, so that a table's rows always take the same room."""

    def __init__(self, engine: Grebe, data: Path, scratch: Path) -> None:
        self.engine, self.scratch = engine, scratch
        self.base = data / "base.parquet"
        self.rows = pq.read_table(self.base)
        self.random = np.random.default_rng(3)
        self.batches: list[pa.Table] = []

    def next_batch(self) -> Path:
        rows = updates(self.random, self.rows, 0, COMMIT_ROWS)
        later = pc.add(rows[ORDERING], pa.scalar(len(self.batches), pa.duration("s")))
        self.batches.append(with_column(rows, ORDERING, later))
        pq.write_table(self.batches[-1], self.scratch / "batch.parquet")
        return self.scratch / "batch.parquet"

    def grow(self, table: Path, commits: int) -> None:
        while len(self.batches) < commits:
            self.engine.write(table, self.next_batch(), load=False)

    def run(self, commits: int) -> dict[int, AgeResult]:
        """A copy is kept at YOUNG commits. Last, both tables take the same cycle of commits, in turn."""
        young, old = self.scratch / "young", self.scratch / "old"
        self.engine.write(old, self.base, load=True)
        self.grow(old, YOUNG)
        shutil.copytree(old, young)
        self.grow(old, commits)
        settle([*files_under(young), *files_under(old)])
        tables, results = {YOUNG: young, commits: old}, {YOUNG: AgeResult(), commits: AgeResult()}
        for turn in range(CYCLE):
            file = self.next_batch()
            for age in sorted(tables, reverse=turn % 2 == 1):
                results[age].commit_seconds.append(self.engine.write(tables[age], file, load=False).seconds)
                results[age].table_bytes.append(sum(stat.st_size for stat in files_under(tables[age]).values()))
                results[age].read_seconds.append(time_read(self.engine.program, tables[age], len(self.rows)))
        for age, table in tables.items():
            pq.write_table(pa.concat_tables(self.batches[:age] + self.batches[commits:]), file)
            self.engine.check_rows(table, [self.base, file])
        return results


def print_age_results(results: AgeResults) -> None:
    rows = []
    for engine, by_age in results.items():
        for age, result in by_age.items():
            commit, size, read = result.means().values()
            slowest = max(result.commit_seconds)
            rows.append([engine, f"{age:,}", f"{commit:.4f}", f"{slowest:.4f}", mebibytes(int(size)), f"{read:.4f}"])
    print_table(["engine", "after commits", "commit seconds", "slowest", "table MiB", "read seconds"], rows)


def age_verdicts(results: AgeResults) -> list[Verdict]:
    found = []
    for engine, by_age in results.items():
        young, old = sorted(by_age)
        for name, mean in by_age[old].means().items():
            ratio = mean / by_age[young].means()[name]
            target = f"{engine} {name}: after {old:,} commits within {AGEING_LIMIT}x of that after {young}"
            found.append(judged(target, f"{ratio:.2f}x", ratio <= AGEING_LIMIT))
    return found


def run(asked: Invocation) -> None:
    rows = max(asked.rows // 100, 1000)
    commits = max(REFERENCE_COMMITS * asked.rows // REFERENCE_ROWS, 2 * YOUNG)
    results: AgeResults = {}
    for engine in asked.copy_on_write(), asked.merge_on_read():
        with asked.scratch() as scratch:
            results[engine.name] = Ageing(engine, asked.workload(rows=rows), scratch).run(commits)
        print(f"  ageing, {engine.name}: done", file=sys.stderr)
    print(f"## ageing: commits of {COMMIT_ROWS} updates to {rows:,} rows, as means over the next {CYCLE}\n")
    print_age_results(results)
    asked.figures["ageing"] = results
    asked.report_targets("ageing_targets", "Targets for ageing", age_verdicts(results))
