"""What a table costs to keep: reading with logs, compaction, and thousands of commits."""

import json
import shutil
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.baselines import Grebe
from bench.engine import time_command
from bench.measure import digest, files_under, fresh_copy, settle
from bench.package import time_read
from bench.results import AgeResult, LogResult, expect
from bench.workload import KEY, ORDERING, updates

# Four is the most delta commits that the default settings leave uncompacted.
LOGGED = [["trickle"], ["scatter"], ["scatter", "recent", "trickle", "overhaul"]]
YOUNG = 20
COMMIT_ROWS = 100
# By default a table is compacted every 5 writes and archived every 11 commits, so its services repeat after 55 writes.
CYCLE = 55


def check_rows(engine: Grebe, table: Path, files: list[Path]) -> int:
    """The table must hold each key's newest row from the files, or on a tie the later one. Returns their number."""
    with duckdb.connect() as database:
        base, *batches = (f"'{file}'" for file in files)
        numbered = " union all ".join(f"select *, {turn} as turn from {batch}" for turn, batch in enumerate(batches))
        newest = f"row_number() over (partition by {KEY} order by {ORDERING} desc, turn desc) = 1"
        database.execute(f"create table changes as select * exclude turn from ({numbered}) qualify {newest}")
        expected = database.sql(f"from {base} anti join changes using ({KEY}) union all from changes")
        expect("count and hash of the rows", digest(engine.rows(database, table), expected), digest(expected, expected))
        return len(expected)


def timed_read(engine: Grebe, table: Path, rows: int) -> float:
    seconds, found = time_read(engine.program, table)
    expect("rows read", found, rows)
    return seconds


def measure_logs(engine: Grebe, data: Path, scratch: Path, repeats: int) -> dict[str, LogResult]:
    """For each list of batches: a table that has them in logs, against a compacted copy."""
    loaded, logged, compacted = (scratch / name for name in ("loaded", "logged", "compacted"))
    engine.write(loaded, data / "base.parquet", load=True)
    results = {}
    for names in LOGGED:
        files = [data / f"{name}.parquet" for name in ("base", *names)]
        fresh_copy(loaded, logged)
        for file in files[1:]:
            time_command(engine.program, "upsert", logged, file, *engine.flags, "-o", "hoodie.compact.inline=false")
        rows = check_rows(engine, logged, files)
        result = results[", ".join(names)] = LogResult()
        for turn in range(repeats):
            fresh_copy(logged, compacted)
            settle(list(files_under(compacted)))
            cost, output = time_command(engine.program, "compact", compacted, "--json", *engine.flags)
            result.add_compaction(cost.seconds, cost.peak_bytes, json.loads(output))
            settle([*files_under(logged), *files_under(compacted)])
            result.read_logged.append(timed_read(engine, logged, rows))
            result.read_compacted.append(timed_read(engine, compacted, rows))
            if turn == 0:
                check_rows(engine, compacted, files)
            shutil.rmtree(compacted)
        shutil.rmtree(logged)
        print(f"  logs of {', '.join(names)}: done", file=sys.stderr)
    return results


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
        self.batches.append(rows.set_column(rows.column_names.index(ORDERING), ORDERING, later))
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
                results[age].read_seconds.append(timed_read(self.engine, tables[age], len(self.rows)))
        for age, table in tables.items():
            pq.write_table(pa.concat_tables(self.batches[:age] + self.batches[commits:]), file)
            check_rows(self.engine, table, [self.base, file])
        return results
