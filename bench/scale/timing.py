"""Times one kind of index at one point. Each result has a file of its own, so a run that is stopped can be resumed."""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.engine import time_command
from bench.indexes import server_flags, server_for
from bench.results import SERVED, expect
from bench.scale.tables import BATCHES, SMALL_FILE_LIMIT, Batch, Point, Table
from tests.support.hbase import Cluster
from tests.support.servers import Server

FEWEST_RUNS = 2
ENOUGH_CPU_SECONDS = 1.5
UNUSED_TURN = 10**6
RESULTS = "results"
# New rows top small files up, and each commit cleans after the one before, so the table keeps its number of files.
STEADY = ["-o", f"{SMALL_FILE_LIMIT}=100MiB", "-o", "hoodie.clean.commits.retained=1"]


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float  # The server's included.
    server_cpu_seconds: float
    peak_bytes: int


@dataclass
class Timing:
    """`runs` is by "BATCH lookup", "BATCH upsert" and "build"."""

    runs: dict[str, list[Run]] = field(default_factory=dict)
    load_average: float = 0

    def best(self, name: str) -> Run | None:
        """Other work on the machine only ever adds time."""
        runs = self.runs.get(name)
        if not runs:
            return None
        cheapest = min(runs, key=lambda run: run.cpu_seconds)
        return Run(min(run.seconds for run in runs), *list(asdict(cheapest).values())[1:])


def cpu_seconds_of(server: Server | Cluster | None) -> float:
    processes = server.region_servers.values() if isinstance(server, Cluster) else [server.process] if server else []
    total = 0.0
    for process in filter(None, processes):
        clock = ctypes.c_int()
        expect("clock_getcpuclockid", ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)), 0)
        total += time.clock_gettime(clock.value)
    return total


def lookup_file(table: Table, batch: Batch) -> Path:
    """Its rows are older than all, so a delete looks them up and commits nothing."""
    return table.file_of(batch.numbers(table.point, UNUSED_TURN), 0)


class Timer:
    def __init__(self, table: Table, kind: str, server: Server | Cluster | None) -> None:
        self.table, self.kind, self.server = table, kind, server

    def command(self, *words: str | Path) -> tuple[Run, Any]:
        before = cpu_seconds_of(self.server)
        cost, output = time_command(self.table.program, *words, "--json")
        served = cpu_seconds_of(self.server) - before
        return Run(cost.seconds, cost.cpu_seconds + served, served, cost.peak_bytes), json.loads(output)

    def write(self, command: str, file: Path, **counts: int) -> Run:
        run, report = self.command(command, self.table.path, file, *STEADY)
        for name, count in counts.items():
            expect(f"rows {name}", report[name], count)
        expect("index", report["index"]["kind"], self.kind)
        if "bloom" not in self.kind:
            expect("filters consulted instead of the index", report["index"]["filters_checked"], 0)
        return run

    def look_up(self, batch: Batch) -> Run:
        return self.write("delete", lookup_file(self.table, batch), stale=batch.stored(self.table.point), deleted=0)

    def upsert(self, batch: Batch) -> Run:
        version, turn = self.table.next_commit()
        file = self.table.file_of(batch.numbers(self.table.point, turn), version)
        return self.write("upsert", file, updated=batch.stored(self.table.point), inserted=batch.inserts)

    def switch(self) -> list[Run]:
        """Returns the cost of building, if there is any."""
        if self.kind in ("record", *SERVED):
            flags = server_flags(self.server) if self.server else []
            self.table.name_index("bloom")
            return [self.command("index", "rebuild", self.table.path, "--index", self.kind, *flags)[0]]
        if "bloom" in self.kind and self.table.point.order == "ordered":
            # A table that is written to has its key ranges remembered.
            self.table.name_index("global-bloom")
            Timer(self.table, "global-bloom", None).upsert(Batch(1))
        self.table.name_index(self.kind)
        return []

    def measure(self, most: int) -> Timing:
        timing = Timing({"build": self.switch()})
        # HBase is compiled as it runs.
        fewest = most if self.kind == "hbase" else min(FEWEST_RUNS, most)
        for name, batch in BATCHES.items():
            # On merge-on-read, a delete with an ordering value reads the stored row, which an update need not.
            if self.table.point.type == "cow":
                timing.runs[f"{name} lookup"] = repeated(self.look_up, batch, fewest, most)
            if batch.timed_upsert:
                timing.runs[f"{name} upsert"] = repeated(self.upsert, batch, fewest, most)
        timing.load_average = os.getloadavg()[0]
        return timing


def repeated(run: Callable[[Batch], Run], batch: Batch, fewest: int, most: int) -> list[Run]:
    """The first run may only fill the page cache, so its cost does not count toward enough."""
    runs = [run(batch) for _ in range(fewest)]
    while len(runs) < most and sum(r.cpu_seconds for r in runs[1:]) < ENOUGH_CPU_SECONDS:
        runs.append(run(batch))
    return runs


def result_path(folder: Path, point: Point, kind: str) -> Path:
    return folder / RESULTS / f"{point.name}.{kind}.json"


def stored_timing(folder: Path, point: Point, kind: str) -> Timing | None:
    path = result_path(folder, point, kind)
    if not path.exists():
        return None
    stored = json.loads(path.read_text())
    return Timing({name: [Run(**run) for run in runs] for name, runs in stored["runs"].items()}, stored["load_average"])


def store(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".partial").write_text(json.dumps(value, default=asdict))
    path.with_suffix(".partial").rename(path)


def measure(program: Path, folder: Path, point: Point, kind: str, repeats: int) -> None:
    if result_path(folder, point, kind).exists():
        return
    print(f"  scale, {point.name}, {kind}", file=sys.stderr)
    table = Table(program, point.for_kind(kind), folder)
    table.build()
    with server_for(kind, folder / "server", point.keys) as server:
        store(result_path(folder, point, kind), Timer(table, kind, server).measure(repeats))
