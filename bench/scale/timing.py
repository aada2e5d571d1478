"""Times the kinds of index at one point. Each result has a file of its own, so a run that is stopped can be resumed."""

import ctypes
import itertools
import json
import os
import sys
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.files import files_under, settle
from bench.process import time_command
from bench.results import expect
from bench.scale.grid import Plan
from bench.scale.tables import BATCHES, STEADY, Batch, Point, Table
from bench.servers import SERVED, server_flags, server_for
from tests.support.hbase import Cluster
from tests.support.servers import Server

ENOUGH_CPU_SECONDS = 1.5
HBASE_WARM_UP_LOOKUPS = 10
WARM_UP_UPSERTS = 3
WRITTEN = [name for name, batch in BATCHES.items() if batch.timed_upsert]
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


class Timer:
    def __init__(self, table: Table, kind: str, server: Server | Cluster | None) -> None:
        self.table, self.kind, self.server = table, kind, server
        self.timing = Timing()

    def command(self, *words: str | Path) -> tuple[Run, Any]:
        before = cpu_seconds_of(self.server)
        cost, output = time_command(self.table.program, *words, "--json")
        served = cpu_seconds_of(self.server) - before
        return Run(cost.seconds, cost.cpu_seconds + served, served, cost.peak_bytes), json.loads(output)

    def write(self, command: str, file: Path, **counts: int) -> Run:
        if not self.server:  # Such kinds take turns on one table.
            self.table.name_index(self.kind)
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

    def fill_server(self, server: Server | Cluster) -> None:
        self.table.store_index(self.kind, server_flags(server))
        # Filling HBase has compiled only its code for writing.
        for _ in range(HBASE_WARM_UP_LOOKUPS if self.kind == "hbase" else 0):
            self.look_up(BATCHES["scatter"])

    def warm_up(self) -> None:
        """Makes the table like one that is written to: its key ranges are remembered, and an upsert frees as much
        room as it takes."""
        if self.table.point.order == "ordered" and not self.table.point.buckets:
            Timer(self.table, "global-bloom", None).upsert(Batch(1))
        for batch, _ in itertools.product(WRITTEN, range(WARM_UP_UPSERTS)):
            self.upsert(BATCHES[batch])

    def has_enough(self, runs: list[Run]) -> bool:
        """The first run may have found the page cache cold. HBase is compiled as it runs, so it gets every run."""
        return self.kind != "hbase" and sum(run.cpu_seconds for run in runs[1:]) >= ENOUGH_CPU_SECONDS

    def take_turn(self, step: str, batch: str) -> None:
        runs = self.timing.runs.setdefault(f"{batch} {step}", [])
        if self.has_enough(runs):
            return
        runs.append((self.look_up if step == "lookup" else self.upsert)(BATCHES[batch]))
        self.timing.load_average = os.getloadavg()[0]


def time_in_turn(timers: list[Timer], repeats: int) -> None:
    """So that a change in the machine's speed meets all kinds. `record` has its upserts first, since it could not catch
    up with the others'."""
    # On merge-on-read, a delete with an ordering value reads the stored row, which an update need not.
    looking = [timer for timer in timers if timer.table.point.type == "cow"]
    for batch, _, timer in itertools.product(BATCHES, range(repeats), looking):
        timer.take_turn("lookup", batch)
    for is_record in True, False:
        writing = [timer for timer in timers if (timer.kind == "record") == is_record]
        for batch, _, timer in itertools.product(WRITTEN, range(repeats), writing):
            timer.take_turn("upsert", batch)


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


def untimed_kinds(folder: Path, plan: Plan) -> list[str]:
    return [kind for kind in plan.kinds if not result_path(folder, plan.point, kind).exists()]


def prepare(program: Path, folder: Path, plan: Plan) -> None:
    """The work that needs no quiet machine. What is done already is skipped."""
    print(f"  scale, building {plan.point.name}", file=sys.stderr)
    for kind in untimed_kinds(folder, plan):
        table = Table(program, plan.point.for_kind(kind), folder)
        table.build()
        if kind == "record":
            table.store_record_index()


def measure(program: Path, folder: Path, plan: Plan, repeats: int) -> None:
    """A table has one stored index at a time, so each server has its turns alone."""
    kinds = untimed_kinds(folder, plan)
    together = [kind for kind in kinds if kind not in SERVED]
    for group in filter(None, [together, *([kind] for kind in kinds if kind in SERVED)]):
        print(f"  scale, {time.strftime('%X')}, {plan.point.name}, {', '.join(group)}", file=sys.stderr)
        with server_for(group[0], folder / "server", plan.point.keys) as server:
            timers = [Timer(Table(program, plan.point.for_kind(kind), folder), kind, server) for kind in group]
            if server:
                timers[0].fill_server(server)
            else:
                first_by_table = {timer.table.path: timer for timer in reversed(timers)}
                for timer in first_by_table.values():
                    timer.warm_up()
                settle([file for path in first_by_table for file in files_under(path)])
            time_in_turn(timers, repeats)
        for timer in timers:
            store(result_path(folder, plan.point, timer.kind), timer.timing)
