"""Prints results as Markdown tables, and holds them against the targets."""

import itertools
import statistics
from dataclasses import dataclass, replace

from bench.results import SERVED, AgeResults, IndexResult, IndexResults, LogResult, Result, Results

MIB = 1 << 20
MEMORY_LIMIT = 1.1 * 1024 * MIB
FAST_COPY_BYTES_PER_SECOND = 1e9
OURS = ["grebe", "grebe-mor"]
FROM_PYTHON = ["grebe-python", "grebe-arrow"]
ON_SPARK = "grebe-spark"
ALL_OURS = [*OURS, *FROM_PYTHON, ON_SPARK]
AGEING_LIMIT = 1.5
INDEX_RATES = ["lookup", "locate", "update", "upsert", "own lookup", "own update"]


@dataclass(frozen=True)
class Verdict:
    target: str
    measured: str
    outcome: str


def print_table(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()


def mebibytes(size: int | None) -> str:
    return "" if size is None else f"{size / MIB:,.1f}"


def figures(result: Result, ours: Result | None) -> list[str]:
    if result.failure:
        return [*[""] * 7, "failed"]
    return [
        f"{result.median:.3f}",
        f"{min(result.seconds):.3f} to {max(result.seconds):.3f}",
        str(len(result.seconds)),
        f"{result.median / ours.median:.2f}" if ours and ours.counts and result.counts else "",
        *map(mebibytes, (result.peak_bytes, result.bytes_written, result.table_bytes)),
        {True: "right", False: "WRONG", None: ""}[result.rows_right],
    ]


def print_results(results: Results) -> None:
    header = [
        "workload",
        "engine",
        "seconds",
        "range",
        "runs",
        "x grebe",
        "peak MiB",
        "written MiB",
        "table MiB",
        "rows",
    ]
    entries = [(workload, name, result) for workload, by in results.items() for name, result in by.items()]
    print_table(header, [[w, name, *figures(result, results[w].get("grebe"))] for w, name, result in entries])
    for workload, name, result in entries:
        if result.failure:
            print(f"{name} failed on {workload}: {result.failure}\n")


def time_verdict(results: Results, workload: str, baseline: str, limit: float, engine: str = "grebe") -> Verdict:
    """Grebe may take at most `limit` times as long as the baseline."""
    faster = limit < 1
    wanted = f"{1 / limit:g}x faster than" if faster else f"within {limit:g}x of"
    target = f"{workload}: {wanted} {baseline}"
    ours, theirs = (results.get(workload, {}).get(name, Result()) for name in (engine, baseline))
    if not (ours.counts and theirs.counts):
        return Verdict(target, "", "not measured")
    ratio = ours.median / theirs.median
    return Verdict(
        target, f"{1 / ratio:.2f}x faster" if faster else f"{ratio:.2f}x", "met" if ratio <= limit else "MISSED"
    )


def trickle_verdict(results: Results) -> Verdict:
    """Where copying is very fast the key scan cannot hide behind the disk, and the limit is wider."""
    copy = results.get("trickle", {}).get("copy", Result())
    rate = copy.bytes_written / copy.median if copy.counts else 0
    verdict = time_verdict(results, "trickle", "copy", 2.5 if rate > FAST_COPY_BYTES_PER_SECOND else 1.5)
    return Verdict(
        verdict.target, verdict.measured and f"{verdict.measured}, copying at {rate / 1e9:.2f} GB/s", verdict.outcome
    )


def on_read_verdict(results: Results, workload: str) -> Verdict:
    """`copy` is a floor, not a peer."""
    peers = {
        name: r.median for name, r in results.get(workload, {}).items() if r.counts and name not in (*ALL_OURS, "copy")
    }
    fastest = min(peers, key=peers.__getitem__, default="")
    verdict = time_verdict(results, workload, fastest, 1 / 3, "grebe-mor")
    measured = verdict.measured and f"{verdict.measured} than {fastest}, of {', '.join(peers)}"
    return Verdict(f"merge-on-read {workload}: 3x faster than the fastest peer that ran", measured, verdict.outcome)


def python_verdicts(results: Results) -> list[Verdict]:
    found = []
    for engine, workload in itertools.product(FROM_PYTHON, results):
        verdict = time_verdict(results, workload, "grebe", 1.1, engine)
        found.append(replace(verdict, target=f"{engine} {verdict.target}"))
    return found


def spark_verdict(results: Results) -> Verdict:
    hudi = {name: r.median for name, r in results.get("scatter", {}).items() if r.counts and name.startswith("spark-")}
    verdict = time_verdict(results, "scatter", min(hudi, key=hudi.__getitem__, default="Hudi"), 1 / 3, ON_SPARK)
    return replace(verdict, target=f"{ON_SPARK} {verdict.target}")


def memory_verdict(results: Results) -> Verdict:
    target = "peak memory: within 1 GiB plus 10%"
    peak = max((by[name].peak_bytes or 0 for by in results.values() for name in OURS if name in by), default=0)
    if not peak:
        return Verdict(target, "", "not measured")
    return Verdict(target, f"{mebibytes(peak)} MiB", "met" if peak <= MEMORY_LIMIT else "MISSED")


def verdicts(results: Results) -> list[Verdict]:
    return [
        time_verdict(results, "load", "rewrite", 1.3),
        time_verdict(results, "recent", "rewrite", 0.5),
        time_verdict(results, "scatter", "rewrite", 0.5),
        trickle_verdict(results),
        on_read_verdict(results, "scatter"),
        on_read_verdict(results, "trickle"),
        memory_verdict(results),
        *python_verdicts(results),
        spark_verdict(results),
    ]


def print_log_results(results: dict[str, LogResult]) -> None:
    rows = []
    for batches, r in results.items():
        logged, compacted = statistics.median(r.read_logged), statistics.median(r.read_compacted)
        reading = [f"{logged:.3f}", f"{compacted:.3f}", f"{logged / compacted:.2f}"]
        sizes = map(mebibytes, (r.compaction.peak_bytes, r.compaction.bytes_written))
        rows.append([batches, str(r.logs), *reading, f"{r.compaction.median:.3f}", *sizes])
    reads = ["read seconds", "once compacted", "ratio"]
    print_table(["batches in logs", "logs", *reads, "compaction seconds", "peak MiB", "written MiB"], rows)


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
            found.append(Verdict(target, f"{ratio:.2f}x", "met" if ratio <= AGEING_LIMIT else "MISSED"))
    return found


def print_index_results(results: IndexResults) -> None:
    def cell(value: float | None, digits: int) -> str:
        return "" if value is None else f"{value:,.{digits}f}"

    rows = [
        [kind, *(cell(r.rate(name), 0) for name in INDEX_RATES), cell(r.bytes_per_key, 2), cell(r.build_seconds, 2)]
        for kind, r in results.items()
    ]
    print_table(["index", *INDEX_RATES, "bytes a key", "build seconds"], rows)
    for kind, result in results.items():
        if result.failure:
            print(f"{kind} FAILED: {result.failure}\n")


def ratio_verdict(target: str, ours: float | None, theirs: float | None, least: float) -> Verdict:
    if ours is None or theirs is None:
        return Verdict(target, "", "not measured")
    ratio = ours / theirs
    return Verdict(target, f"{ratio:.1f}x" if least > 1 else f"{ratio:.0%}", "met" if ratio >= least else "MISSED")


def size_verdict(record: IndexResult) -> Verdict:
    target = "record size: at most 16 bytes a key"
    if record.bytes_per_key is None or record.failure:
        return Verdict(target, "", "not measured")
    return Verdict(target, f"{record.bytes_per_key:.2f}", "met" if record.bytes_per_key <= 16 else "MISSED")


def index_verdicts(results: IndexResults) -> list[Verdict]:
    record, simple = (results.get(kind, IndexResult()) for kind in ("record", "simple"))
    found = [
        ratio_verdict(f"record {name}: 50x faster than simple", record.rate(name), simple.rate(name), 50)
        for name in ("lookup", "locate")
    ]
    found.append(size_verdict(record))
    for kind in SERVED:
        result = results.get(kind, IndexResult())
        for name in ("lookup", "update"):
            target = f"{kind} {name}: 80% of the server's own rate"
            found.append(ratio_verdict(target, result.rate(name), result.rate(f"own {name}"), 0.8))
    return found
