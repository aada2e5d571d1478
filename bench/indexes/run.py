"""Prints the indexes' rates, and holds them against their targets."""

from bench.indexes.comparison import IndexComparison, IndexResult, IndexResults
from bench.invocation import Invocation
from bench.report import Verdict, judged, print_table
from bench.servers import SERVED

INDEX_RATES = ["lookup", "locate", "update", "upsert", "own lookup", "own update"]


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
        return Verdict(target)
    ratio = ours / theirs
    return judged(target, f"{ratio:.1f}x" if least > 1 else f"{ratio:.0%}", ratio >= least)


def size_verdict(record: IndexResult) -> Verdict:
    target = "record size: at most 16 bytes a key"
    if record.bytes_per_key is None or record.failure:
        return Verdict(target)
    return judged(target, f"{record.bytes_per_key:.2f}", record.bytes_per_key <= 16)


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


def run(asked: Invocation) -> None:
    with asked.scratch() as scratch:
        comparison = IndexComparison(asked.copy_on_write(), asked.workload(), scratch)
        results = comparison.run(asked.indexes, min(asked.repeats, asked.slow_repeats))
    print(f"## indexes: keys a second, in batches of {len(comparison.sample):,} on {asked.rows:,} rows\n")
    print_index_results(results)
    asked.figures["indexes"] = results
    asked.report_targets("index_targets", "Targets for the indexes", index_verdicts(results))
    asked.wrong |= any(result.failure for result in results.values())
