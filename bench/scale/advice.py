"""Holds what `index advise` predicts and chooses against what was timed."""

import json
from dataclasses import dataclass
from pathlib import Path

from bench.scale.grid import Plan
from bench.scale.tables import BATCHES, Table
from bench.scale.timing import Run, lookup_file, stored_timing

NEAR_ENOUGH = 1.5


@dataclass(frozen=True)
class Case:
    """One batch at one point. The dictionaries are by kind of index."""

    plan: Plan
    batch: str
    advised: str
    predicted: dict[str, float]
    work: dict[str, dict[str, float]]
    runs: dict[str, dict[str, Run]]  # First by "lookup" or "upsert".

    def times(self, step: str, clock: str) -> dict[str, float]:
        """`clock` is a field of Run."""
        return {kind: getattr(run, clock) for kind, run in self.runs[step].items()}

    def regret(self, step: str, clock: str) -> float | None:
        """The advised index's time as a multiple of the best. None unless it was timed."""
        times = self.times(step, clock)
        return times[self.advised] / min(times.values()) if self.advised in times else None


def cases_of(program: Path, folder: Path, plan: Plan) -> list[Case]:
    """Asks as a user would: the table has the default index, and the batch is the sample."""
    table = Table(program, plan.point, folder)
    table.build()
    table.name_index("bloom")
    timings = {kind: timing for kind in plan.kinds if (timing := stored_timing(folder, plan.point, kind))}
    cases = []
    for name, batch in BATCHES.items():
        runs = {
            step: {kind: run for kind, timing in timings.items() if (run := timing.best(f"{name} {step}"))}
            for step in ("lookup", "upsert")
        }
        advice = json.loads(table.run("index", "advise", table.path, lookup_file(table, batch), "--json"))
        predicted = {row["index"]: row["lookup_seconds"] for row in advice["ranking"]}
        work = {row["index"]: row["work"] for row in advice["ranking"]}
        cases.append(Case(plan, name, advice["index"], predicted, work, runs))
    return cases
