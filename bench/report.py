"""Markdown tables, and the verdicts on targets that the parts share."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.results import Result

MIB = 1 << 20
MEMORY_LIMIT = 1.1 * 1024 * MIB


@dataclass(frozen=True)
class Verdict:
    target: str
    measured: str = ""
    outcome: str = "not measured"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print(flush=True)


def mebibytes(size: int | None) -> str:
    return "" if size is None else f"{size / MIB:,.1f}"


def time_cells(result: Result) -> list[str]:
    """The median, the range and the number of runs."""
    return [f"{result.median:.3f}", f"{min(result.seconds):.3f} to {max(result.seconds):.3f}", str(len(result.seconds))]


def print_costs(header: list[str], results: dict[str, dict[str, Result]]) -> None:
    """`header` names the two levels of `results`."""
    rows = [[a, b, *time_cells(r), mebibytes(r.peak_bytes)] for a, by in results.items() for b, r in by.items()]
    print_table([*header, "seconds", "range", "runs", "peak MiB"], rows)


def judged(target: str, measured: str, met: bool) -> Verdict:
    return Verdict(target, measured, "met" if met else "MISSED")


def time_verdict(work: str, ours: Result, theirs: Result, rival: str, limit: float) -> Verdict:
    """Ours may take at most `limit` times as long as theirs."""
    faster = limit < 1
    wanted = f"{1 / limit:g}x faster than" if faster else "level with" if limit == 1 else f"within {limit:g}x of"
    target = f"{work}: {wanted} {rival}"
    if not (ours.counts and theirs.counts):
        return Verdict(target)
    ratio = ours.median / theirs.median
    return judged(target, f"{1 / ratio:.2f}x faster" if faster else f"{ratio:.2f}x", ratio <= limit)


def memory_verdict(results: Iterable[Result]) -> Verdict:
    target = "peak memory: within 1 GiB plus 10%"
    peak = max((result.peak_bytes or 0 for result in results), default=0)
    return judged(target, f"{mebibytes(peak)} MiB", peak <= MEMORY_LIMIT) if peak else Verdict(target)
