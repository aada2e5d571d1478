"""Times the grid, tests the advice on it, and fits the adviser's prices anew."""

import shutil
from pathlib import Path

from bench.scale import fit, report
from bench.scale.advice import Case, cases_of
from bench.scale.grid import Plan
from bench.scale.timing import RESULTS, measure


def run_grid(program: Path, folder: Path, plans: list[Plan], repeats: int, resume: bool) -> list[Case]:
    """Leaves the plots and `prices.c` in the folder. Raises an error at a wrong result."""
    if not resume:
        shutil.rmtree(folder / RESULTS, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    cases = []
    for plan in plans:
        for kind in plan.kinds:
            measure(program, folder, plan.point, kind, repeats)
        cases += cases_of(program, folder, plan)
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
