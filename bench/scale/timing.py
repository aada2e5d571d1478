"""Times one kind of index at one point. Each result has a file of its own, so a run that is stopped can be resumed."""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.files import files_under, settle
from bench.process import time_command
from bench.results import expect
from bench.scale.grid import Plan
from bench.scale.tables import BATCHES, STEADY, Batch, Point, Table
from bench.servers import server_flags, server_for
from tests.support.hbase import Cluster
from tests.support.servers import Server

ENOUGH_CPU_SECONDS = 1.5
LONG_RUN_CPU_SECONDS = 4
HBASE_WARM_UP_LOOKUPS = 10
UNUSED_TURN = 10**6
RESULTS = "results"


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float  # The server's included.
    server_cpu_seconds: float
    peak_bytes: int


@dataclass
class Timing:
    """`runs` is by "BATCH lookup" and "BATCH upsert"."""

    runs: dict[str, list[Run]] = field(default_factory=dict)
    load_average: float = 0

    def best(self, name: str) -> Run | None:
        """Other work on the machine only ever adds time."""
        runs = self.runs.get(name)
        if not runs:
            return None
        cheapest = min(runs, key=lambda run: run.cpu_seconds)
        return replace(cheapest, seconds=min(run.seconds for run in runs))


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


def enough(runs: list[Run]) -> bool:
    """Noise matters little to a long run. It is long by processor time, which a stall of the disk does not add to."""
    first, *later = (run.cpu_seconds for run in runs)
    return first >= LONG_RUN_CPU_SECONDS or sum(later) >= ENOUGH_CPU_SECONDS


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

    def switch(self) -> None:
        if self.server:
            self.table.store_index(self.kind, server_flags(self.server))
            # Filling HBase has compiled only its code for writing.
            for _ in range(HBASE_WARM_UP_LOOKUPS if self.kind == "hbase" else 0):
                self.look_up(BATCHES["scatter"])
        elif self.kind == "record":
            self.table.store_record_index()
        else:
            if "bloom" in self.kind and self.table.point.order == "ordered":
                # A table that is written to has its key ranges remembered.
                self.table.name_index("global-bloom")
                Timer(self.table, "global-bloom", None).upsert(Batch(1))
            self.table.name_index(self.kind)

    def repeated(self, run: Callable[[Batch], Run], batch: Batch, most: int) -> list[Run]:
        """HBase is compiled as it runs, so it gets every run."""
        runs = [run(batch)]
        while len(runs) < most and (self.kind == "hbase" or not enough(runs)):
            runs.append(run(batch))
        return runs

    def measure(self, most: int) -> Timing:
        self.switch()
        timing = Timing()
        for name, batch in BATCHES.items():
            # On merge-on-read, a delete with an ordering value reads the stored row, which an update need not.
            if self.table.point.type == "cow":
                timing.runs[f"{name} lookup"] = self.repeated(self.look_up, batch, most)
            if batch.timed_upsert:
                timing.runs[f"{name} upsert"] = self.repeated(self.upsert, batch, most)
        timing.load_average = os.getloadavg()[0]
        return timing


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


def untimed_kinds(program: Path, folder: Path, plan: Plan) -> list[tuple[Table, list[str]]]:
    """By the table that they run on."""
    by_point: dict[Point, list[str]] = {}
    for kind in plan.kinds:
        if not result_path(folder, plan.point, kind).exists():
            by_point.setdefault(plan.point.for_kind(kind), []).append(kind)
    return [(Table(program, point, folder), kinds) for point, kinds in by_point.items()]


def prepare(program: Path, folder: Path, plan: Plan) -> None:
    """The work that needs no quiet machine. What is done already is skipped."""
    for table, kinds in untimed_kinds(program, folder, plan):
        print(f"  scale, building {table.point.name}", file=sys.stderr)
        table.build()
        if "record" in kinds:
            table.store_record_index()


def measure(program: Path, folder: Path, plan: Plan, repeats: int) -> None:
    for table, kinds in untimed_kinds(program, folder, plan):
        settle(list(files_under(table.path)))
        for kind in kinds:
            print(f"  scale, {time.strftime('%X')}, {plan.point.name}, {kind}", file=sys.stderr)
            with server_for(kind, folder / "server", plan.point.keys) as server:
                store(result_path(folder, plan.point, kind), Timer(table, kind, server).measure(repeats))
