"""Measures each kind of index on one generated table, and checks what each finds."""

import shutil
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.engines.command import TABLE_SETTINGS, Grebe
from bench.files import files_under, fresh_copy, settle
from bench.indexes.clients import Yardstick, entries_of
from bench.process import time_command
from bench.results import describe_failure, expect
from bench.rows import connect, hudi_rows
from bench.servers import server_flags, server_for
from bench.workload import DAY_US, KEY, ORDERING, PARTITION, uuids, with_column

KINDS = ["bloom", "global-bloom", "simple", "global-simple", "bucket", "record", "memory", "hbase", "redis", "mysql"]
BUCKETS = 16


@dataclass
class IndexResult:
    """One kind of index. `rates` are keys a second in each turn, by the name of what was timed."""

    rates: dict[str, list[float]] = field(default_factory=dict)
    build_seconds: float | None = None
    bytes_per_key: float | None = None
    failure: str | None = None

    def add(self, name: str, rate: float) -> None:
        self.rates.setdefault(name, []).append(rate)

    def rate(self, name: str) -> float | None:
        """The median, unless it was not measured or a wrong result disqualifies it."""
        return statistics.median(self.rates[name]) if name in self.rates and self.failure is None else None


IndexResults = dict[str, IndexResult]


class IndexComparison:
    def __init__(self, grebe: Grebe, data: Path, scratch: Path) -> None:
        self.grebe, self.scratch = grebe, scratch
        self.base = data / "base.parquet"
        self.rows = pq.read_metadata(self.base).num_rows
        self.random = np.random.default_rng(2)
        self.sample = pq.read_table(data / "scatter.parquet")
        self.stale, self.keys = scratch / "stale.parquet", scratch / "keys.parquet"
        older = pc.subtract(self.sample[ORDERING], pa.scalar(365 * DAY_US, pa.duration("us")))
        pq.write_table(with_column(self.sample, ORDERING, older).select([KEY, PARTITION, ORDERING]), self.stale)
        pq.write_table(self.sample.select([KEY]), self.keys)

    def new_rows(self) -> pa.Table:
        return with_column(self.sample, KEY, uuids(self.random, len(self.sample)))

    @contextmanager
    def yardstick(self, kind: str) -> Iterator[Yardstick | None]:
        with server_for(kind, self.scratch / "server", self.rows) as server:
            yield Yardstick(server) if server else None

    def build(self, kind: str, table: Path, flags: list[str]) -> float:
        if kind == "bucket":
            buckets = ["--index", kind, "-o", f"hoodie.bucket.index.num.buckets={BUCKETS}"]
            return self.grebe.run("upsert", table, self.base, *TABLE_SETTINGS, *buckets)[0].seconds
        loaded = self.scratch / "loaded"
        if not loaded.exists():
            self.grebe.write(loaded, self.base, load=True)
        fresh_copy(loaded, table)
        cost, report = self.grebe.run("index", "rebuild", table, "--index", kind, *flags)
        expect("keys indexed", report["keys"], self.rows)
        return cost.seconds

    def locate(self, table: Path, keys: Path) -> float:
        words = ["locate", str(table), "--keys", str(keys), "--output", str(self.scratch / "located.parquet")]
        return time_command(self.grebe.program, *words, *self.grebe.flags)[0].seconds

    def time_lookups(self, table: Path, result: IndexResult, yardstick: Yardstick | None) -> None:
        """Every row of the delete loses to the stored one, so it looks its keys up and commits nothing."""
        count = len(self.sample)
        report = self.grebe.run("delete", table, self.stale)[1]
        expect("keys found", report["stale"], count)
        if "bloom" not in report["index"]["kind"]:
            expect("filters consulted instead of the index", report["index"]["filters_checked"], 0)
        result.add("lookup", count / report["index"]["lookup_seconds"])
        result.add("locate", count / self.locate(table, self.keys))
        expect("keys located", pq.read_metadata(self.scratch / "located.parquet").num_rows, count)
        if yardstick:
            result.add("own lookup", yardstick.rate(count, yardstick.client.look_up(entries_of(self.sample, ""))))

    def time_updates(self, table: Path, result: IndexResult, yardstick: Yardstick | None) -> pa.Table:
        """Returns the rows that it added."""
        rows, file = self.new_rows(), self.scratch / "new.parquet"
        pq.write_table(rows, file)
        cost, report = self.grebe.run("upsert", table, file)
        expect("keys inserted", report["inserted"], len(rows))
        result.add("upsert", len(rows) / cost.seconds)
        if changed := report["index"]["entries_changed"]:
            result.add("update", changed / report["index"]["update_seconds"])
        if yardstick:
            file_id = next(table.glob("*/*.parquet")).name.split("_")[0]
            seconds = yardstick.client.update(entries_of(self.new_rows(), file_id))
            result.add("own update", yardstick.rate(len(rows), seconds))
        return rows

    def check_places(self, table: Path, added: pa.Table) -> None:
        """`locate` must agree with DuckDB's reading of the files, on old keys, added keys and absent ones."""
        keys = self.scratch / "checked.parquet"
        pq.write_table(pa.concat_tables([self.sample, added, self.new_rows()]).select([KEY]), keys)
        self.locate(table, keys)
        with connect() as database:
            hudi_rows(database, table).create_view("stored")
            place = f"{KEY}, _hoodie_partition_path, split_part(_hoodie_file_name, '_', 1)"
            truth = database.sql(f"select {place} from stored semi join '{keys}' using ({KEY})").fetchall()
            found = database.sql(f"select key, partition, file_id from '{self.scratch}/located.parquet'").fetchall()
        expect("keys located", len(found), len(self.sample) + len(added))
        expect("places that differ from the files'", len(set(found) ^ set(truth)), 0)

    def measure(self, kind: str, table: Path, result: IndexResult, turns: int) -> None:
        with self.yardstick(kind) as yardstick:
            result.build_seconds = self.build(kind, table, server_flags(yardstick.server) if yardstick else [])
            if yardstick:
                yardstick.refresh_size()
            result.bytes_per_key = self.grebe.run("index", "stats", table)[1]["bytes_per_key"]
            settle(list(files_under(table)))
            if yardstick:
                yardstick.warm_up(self.sample)
            for _ in range(turns):
                self.time_lookups(table, result, yardstick)
            added = [self.time_updates(table, result, yardstick) for _ in range(turns)]
            self.check_places(table, added[-1])

    def run(self, kinds: list[str], turns: int) -> IndexResults:
        results = {kind: IndexResult() for kind in kinds}
        for kind, result in results.items():
            table = self.scratch / kind
            try:
                # Every command fills the memory index afresh.
                self.measure(kind, table, result, 1 if kind == "memory" else turns)
            except Exception as error:  # One kind's failure must not cost the others' figures.
                result.failure = describe_failure(error)
            shutil.rmtree(table, ignore_errors=True)
            print(f"  index, {kind}: {result.failure or 'done'}", file=sys.stderr)
        return results
