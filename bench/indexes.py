"""Measures each kind of index on one generated table, and checks what each finds."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.baselines import TABLE_SETTINGS, Grebe
from bench.engine import hudi_rows, time_command
from bench.measure import files_under, fresh_copy, settle
from bench.results import SERVED, IndexResult, IndexResults, describe_failure, expect
from bench.servers import NAME, Client, Entry, HBaseClient, MariaDBClient, RedisClient
from bench.workload import DAY_US, KEY, ORDERING, PARTITION, uuids
from tests.support.hbase import Cluster
from tests.support.servers import MariaDB, Redis, Server

KINDS = ["bloom", "global-bloom", "simple", "global-simple", "bucket", "record", "memory", "hbase", "redis", "mysql"]
BUCKETS = 16
BATCH_SIZE = 1000
HBASE_JAVA_FLAGS = ("-Xmx4g", "-XX:+UseParallelGC")
WARM_UP_ROUNDS = 3
MIB = 1 << 20


def replaced(rows: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, values)


def entries_of(rows: pa.Table, file_id: str) -> list[Entry]:
    pairs = zip(rows[KEY].to_pylist(), rows[PARTITION].to_pylist(), strict=True)
    return [(key, f"{PARTITION}={day}", file_id) for key, day in pairs]


@contextmanager
def server_for(kind: str, folder: Path, keys: int) -> Iterator[Server | Cluster | None]:
    """MariaDB gets its default durability back, and room to keep the whole index in memory as Redis does."""
    if kind not in SERVED:
        yield None
        return
    room = max(keys * 400 // MIB, 128)
    sizes = [f"--innodb-buffer-pool-size={room}M", f"--innodb-log-file-size={room // 2}M"]
    settings = [*sizes, "--innodb-flush-log-at-trx-commit=1"]
    shutil.rmtree(folder, ignore_errors=True)
    server: Server | Cluster
    if kind == "hbase":
        subprocess.run([Path(__file__).parents[1] / "scripts/setup.sh", "hbase"], stdout=sys.stderr, check=True)
        server = Cluster(folder, HBASE_JAVA_FLAGS)
    else:
        server = Redis(folder) if kind == "redis" else MariaDB(folder, settings)
    try:
        with server:
            yield server
    finally:
        shutil.rmtree(folder)


def server_flags(server: Server | Cluster) -> list[str]:
    if isinstance(server, Cluster):
        return ["--index-url", server.url(NAME)]
    name = f"redis.prefix={NAME}:" if isinstance(server, Redis) else f"mysql.table={NAME}"
    return ["--index-url", server.url, "-o", f"grebe.index.{name}"]


class Yardstick:
    """The server's own client, working on the index's own entries."""

    def __init__(self, server: Server | Cluster) -> None:
        self.server = server
        self.client: Client | HBaseClient
        if isinstance(server, Cluster):
            self.client, self.start_up = HBaseClient(server.peer, BATCH_SIZE), 0.0
        else:
            self.client = (RedisClient if isinstance(server, Redis) else MariaDBClient)(server.url, BATCH_SIZE)
            self.start_up = min(self.client.run([])[0] for _ in range(3))

    def refresh_size(self) -> None:
        if isinstance(self.server, MariaDB):
            self.server.sql(f"ANALYZE TABLE {NAME}")

    def warm_up(self, rows: pa.Table) -> None:
        """HBase and its client are compiled as they run, and the servers cache what they have read."""
        if isinstance(self.client, HBaseClient):
            for _ in range(WARM_UP_ROUNDS):
                self.client.look_up(entries_of(rows, ""))
                self.client.update(entries_of(replaced(rows, KEY, pc.utf8_reverse(rows[KEY])), ""))

    def rate(self, count: int, seconds: float) -> float:
        """Only a tiny run can seem to take less than the client's start."""
        return count / (seconds - self.start_up if seconds > self.start_up else seconds)


class IndexComparison:
    def __init__(self, grebe: Grebe, data: Path, scratch: Path) -> None:
        self.grebe, self.scratch = grebe, scratch
        self.base = data / "base.parquet"
        self.rows = pq.read_metadata(self.base).num_rows
        self.random = np.random.default_rng(2)
        self.sample = pq.read_table(data / "scatter.parquet")
        self.stale, self.keys = scratch / "stale.parquet", scratch / "keys.parquet"
        older = pc.subtract(self.sample[ORDERING], pa.scalar(365 * DAY_US, pa.duration("us")))
        pq.write_table(replaced(self.sample, ORDERING, older).select([KEY, PARTITION, ORDERING]), self.stale)
        pq.write_table(self.sample.select([KEY]), self.keys)

    def command(self, *words: str | Path) -> tuple[float, str]:
        cost, output = time_command(self.grebe.program, *words, *self.grebe.flags)
        return cost.seconds, output

    def report(self, *words: str | Path) -> tuple[float, Any]:
        seconds, output = self.command(*words, "--json")
        return seconds, json.loads(output)

    def new_rows(self) -> pa.Table:
        return replaced(self.sample, KEY, uuids(self.random, len(self.sample)))

    @contextmanager
    def yardstick(self, kind: str) -> Iterator[Yardstick | None]:
        with server_for(kind, self.scratch / "server", self.rows) as server:
            yield Yardstick(server) if server else None

    def build(self, kind: str, table: Path, flags: list[str]) -> float:
        if kind == "bucket":
            buckets = ["--index", kind, "-o", f"hoodie.bucket.index.num.buckets={BUCKETS}"]
            return self.command("upsert", table, self.base, *TABLE_SETTINGS, *buckets)[0]
        loaded = self.scratch / "loaded"
        if not loaded.exists():
            self.command("upsert", loaded, self.base, *TABLE_SETTINGS)
        fresh_copy(loaded, table)
        seconds, report = self.report("index", "rebuild", table, "--index", kind, *flags)
        expect("keys indexed", report["keys"], self.rows)
        return seconds

    def locate(self, table: Path, keys: Path) -> float:
        return self.command("locate", table, "--keys", keys, "--output", self.scratch / "located.parquet")[0]

    def time_lookups(self, table: Path, result: IndexResult, yardstick: Yardstick | None) -> None:
        """Every row of the delete loses to the stored one, so it looks its keys up and commits nothing."""
        count = len(self.sample)
        report = self.report("delete", table, self.stale)[1]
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
        seconds, report = self.report("upsert", table, file)
        expect("keys inserted", report["inserted"], len(rows))
        result.add("upsert", len(rows) / seconds)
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
        with duckdb.connect() as database:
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
            result.bytes_per_key = self.report("index", "stats", table)[1]["bytes_per_key"]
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
