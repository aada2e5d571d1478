"""Times the grid, tests the advice on it, and fits the adviser's prices anew."""

import math
import shutil
import time
from pathlib import Path

from bench.invocation import Invocation
from bench.scale import fit, report
from bench.scale.advice import Case, cases_of
from bench.scale.grid import Plan, plans_for
from bench.scale.timing import RESULTS, measure, prepare, untimed_kinds


def run_grid(
    program: Path, folder: Path, plans: list[Plan], repeats: int, resume: bool, minutes: float = math.inf
) -> list[Case]:
    """Builds every table, and then begins points for `minutes`. Leaves the plots and `prices.c` in the folder. Raises
    an error at a wrong result."""
    if not resume:
        shutil.rmtree(folder / RESULTS, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for plan in plans:
        prepare(program, folder, plan)
    cases, end = [], time.monotonic() + 60 * minutes
    for plan in plans:
        if time.monotonic() < end:
            measure(program, folder, plan, repeats)
        if untimed_kinds(folder, plan):
            print(f"NOT TIMED: {plan.point.name}\n")
        else:
            cases += cases_of(program, folder, plan)
    cases.sort(key=lambda case: (not case.plan.plotted, case.plan.point.order, case.plan.point.files))
    for step in report.STEPS:
        for clock in report.CLOCKS:
            report.print_times(cases, step, clock)
    report.print_savings(cases)
    report.print_errors(cases)
    report.save_plots(cases, folder)
    observations = [
        (case.work[kind], seconds)
        for case in cases
        if case.plan.fitted
        for kind, seconds in case.times("lookup", "cpu_seconds").items()
    ]
    (folder / fit.PRICES.name).write_text(fit.source_with(fit.fit(observations, fit.read_prices())))
    print(f"The plots, and the prices that fit these figures best, are in {folder}.\n")
    return cases


def run(asked: Invocation) -> None:
    print("## scale: each index on a grid of table sizes\n")
    plans = plans_for(asked.rows, asked.long, asked.indexes)
    cases = run_grid(asked.program, asked.dir / "scale", plans, asked.repeats, asked.resume, asked.minutes)
    asked.figures["scale"] = cases
    title = f"Targets for the advice, at {len({case.plan for case in cases})} of the {len(plans)} points"
    asked.report_targets("advice_targets", title, report.advice_verdicts(cases))
