"""The grid's tables, plots and targets."""

import statistics
from pathlib import Path

from bench.report import Verdict, print_table
from bench.scale import plot
from bench.scale.advice import NEAR_ENOUGH, Case
from bench.scale.tables import BATCHES

STEPS = ("lookup", "upsert")
EXACT = ("record", "hbase")
CLOCKS = {"seconds": "elapsed", "cpu_seconds": "processor"}


def name_of(case: Case) -> str:
    point = case.plan.point
    notes = [*(["mor"] if point.type == "mor" else []), *([] if case.plan.fitted else ["held out"])]
    return ", ".join([f"{point.keys:,} {point.order} keys", f"{point.files:,} files", *notes])


def print_times(cases: list[Case], step: str, clock: str) -> None:
    timed = [case for case in cases if case.runs[step]]
    kinds = list(dict.fromkeys(kind for case in timed for kind in case.runs[step]))
    rows = []
    for case in timed:
        times, regret = case.times(step, clock), case.regret(step, clock)
        cells = [f"{times[kind] * 1000:,.0f}" if kind in times else "" for kind in kinds]
        rows.append([name_of(case), case.batch, *cells, case.advised, f"{regret:.2f}x" if regret else ""])
    print(f"### {step}: {CLOCKS[clock]} milliseconds, the least of the runs\n")
    print_table(["table", "batch", *kinds, "advised", "of the best"], rows)


def print_savings(cases: list[Case]) -> None:
    rows = []
    for case in cases:
        times = case.times("upsert", "seconds")
        if case.plan.plotted and "bloom" in times:
            saved = [f"{1 - times[kind] / times['bloom']:.0%}" if kind in times else "" for kind in EXACT]
            rows.append([name_of(case), case.batch, *saved])
    print("### the share of an upsert's elapsed time that an exact index saves, against bloom\n")
    print_table(["table", "batch", *EXACT], rows)


def print_errors(cases: list[Case]) -> None:
    rows = []
    for fitted in True, False:
        ratios = [
            case.predicted[kind] / seconds
            for case in cases
            if case.plan.fitted == fitted
            for kind, seconds in case.times("lookup", "cpu_seconds").items()
        ]
        if errors := [max(ratio, 1 / ratio) for ratio in ratios]:
            figures = [f"{len(errors)}", f"{statistics.median(errors):.2f}x", f"{max(errors):.2f}x"]
            rows.append(["fitted" if fitted else "held out", *figures])
    print("### this build's predictions against the processor time of lookups\n")
    print_table(["points", "lookups", "median error", "worst error"], rows)


def verdict(target: str, cases: list[Case], step: str, clock: str) -> Verdict:
    timed = [case for case in cases if case.runs[step]]
    regrets = [regret for case in timed if (regret := case.regret(step, clock))]
    if not regrets:
        return Verdict(target)
    near = sum(regret <= NEAR_ENOUGH for regret in regrets)
    outcome = "MISSED" if near < len(regrets) else "met" if near == len(timed) else "not measured"
    return Verdict(target, f"{near} of {len(timed)}; {max(regrets):.2f}x at worst", outcome)


def advice_verdicts(cases: list[Case]) -> list[Verdict]:
    return [
        verdict(
            f"advised {step} within {NEAR_ENOUGH}x of the best: {points} points, {said} time",
            [case for case in cases if case.plan.fitted == fitted],
            step,
            clock,
        )
        for step in STEPS
        for clock, said in CLOCKS.items()
        for fitted, points in ((True, "fitted"), (False, "held-out"))
    ]


def lines_of(cases: list[Case], step: str, clock: str) -> plot.Lines:
    lines: plot.Lines = {}
    for case in cases:
        for kind, seconds in case.times(step, clock).items():
            lines.setdefault(kind, []).append((case.plan.point.files, seconds))
    return lines


def save_plots(cases: list[Case], folder: Path) -> None:
    series = [case for case in cases if case.plan.plotted]
    for step, clock in ((step, clock) for step in STEPS for clock in CLOCKS):
        rows = [
            {
                f"{order} keys, {batch} {step}": lines
                for batch in BATCHES
                if (
                    lines := lines_of(
                        [c for c in series if (c.plan.point.order, c.batch) == (order, batch)], step, clock
                    )
                )
            }
            for order in ("random", "ordered")
        ]
        if any(rows):
            (folder / f"{step}-{CLOCKS[clock]}.svg").write_text(plot.draw([row for row in rows if row]))
