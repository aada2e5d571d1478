"""What the logs of a merge-on-read table cost: in reading, and in compaction."""

import shutil
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from bench.engines.command import Grebe
from bench.engines.package import time_read
from bench.files import files_under, fresh_copy, settle
from bench.invocation import Invocation
from bench.report import mebibytes, print_table
from bench.results import Result

# Four is the most delta commits that the default settings leave uncompacted.
LOGGED = [["trickle"], ["scatter"], ["scatter", "recent", "trickle", "overhaul"]]


@dataclass
class LogResult:
    """A merge-on-read table with logs, and the same table compacted. The lists have seconds for each turn."""

    read_logged: list[float] = field(default_factory=list)
    read_compacted: list[float] = field(default_factory=list)
    compaction: Result = field(default_factory=Result)
    logs: int = 0


def measure_logs(engine: Grebe, data: Path, scratch: Path, repeats: int) -> dict[str, LogResult]:
    """For each list of batches: a table that has them in logs, against a compacted copy."""
    loaded, logged, compacted = (scratch / name for name in ("loaded", "logged", "compacted"))
    engine.write(loaded, data / "base.parquet", load=True)
    results = {}
    for names in LOGGED:
        files = [data / f"{name}.parquet" for name in ("base", *names)]
        fresh_copy(loaded, logged)
        for file in files[1:]:
            engine.run("upsert", logged, file, "-o", "hoodie.compact.inline=false")
        rows = engine.check_rows(logged, files)
        result = results[", ".join(names)] = LogResult()
        for turn in range(repeats):
            fresh_copy(logged, compacted)
            settle(list(files_under(compacted)))
            cost, report = engine.run("compact", compacted)
            result.compaction.add(cost)
            result.compaction.bytes_written, result.logs = report["bytes_written"], report["logs_folded"]
            settle([*files_under(logged), *files_under(compacted)])
            result.read_logged.append(time_read(engine.program, logged, rows))
            result.read_compacted.append(time_read(engine.program, compacted, rows))
            if turn == 0:
                engine.check_rows(compacted, files)
            shutil.rmtree(compacted)
        shutil.rmtree(logged)
        print(f"  logs of {', '.join(names)}: done", file=sys.stderr)
    return results


def print_log_results(results: dict[str, LogResult]) -> None:
    rows = []
    for batches, r in results.items():
        logged, compacted = statistics.median(r.read_logged), statistics.median(r.read_compacted)
        reading = [f"{logged:.3f}", f"{compacted:.3f}", f"{logged / compacted:.2f}"]
        sizes = map(mebibytes, (r.compaction.peak_bytes, r.compaction.bytes_written))
        rows.append([batches, str(r.logs), *reading, f"{r.compaction.median:.3f}", *sizes])
    reads = ["read seconds", "once compacted", "ratio"]
    print_table(["batches in logs", "logs", *reads, "compaction seconds", "peak MiB", "written MiB"], rows)


def run(asked: Invocation) -> None:
    with asked.scratch() as scratch:
        results = measure_logs(asked.merge_on_read(), asked.workload(), scratch, asked.repeats)
    print(f"## logs: a full read to Arrow, and compaction, on {asked.rows:,} rows\n")
    print_log_results(results)
    asked.figures["logs"] = results
