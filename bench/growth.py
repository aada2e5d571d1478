"""The same batches on a table and on one with ten times the rows, files and partitions."""

import itertools
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bench.engines.command import Grebe
from bench.files import files_under, fresh_copy, settle
from bench.invocation import Invocation
from bench.process import Cost
from bench.report import memory_verdict, print_costs, time_verdict
from bench.results import Result, expect
from bench.scale.tables import SETTINGS, Batch, Point, rows_of

GROWTH = 10
SMALLER_FILES = 10
PIECE_ROWS = 1 << 20
LIMIT = 1.5
SPREAD = ", spread over all"


def write_rows(point: Point, file: Path) -> None:
    with pq.ParquetWriter(file, rows_of(point, np.arange(1), 1).schema) as writer:
        for first in range(0, point.keys, PIECE_ROWS):
            writer.write_table(rows_of(point, np.arange(first, min(first + PIECE_ROWS, point.keys)), 1))


class Loaded:
    """One engine's table of one size."""

    def __init__(self, engine: Grebe, point: Point, scratch: Path) -> None:
        self.engine, self.point, self.scratch = engine, point, scratch
        self.path = scratch / f"{engine.name}-{point.keys}"
        self.title = f"{engine.name}, {point.keys:,} rows, {point.partitions} partitions"

    def load(self, file: Path) -> Cost:
        settle([file])
        cost, report = self.engine.run("upsert", self.path, file, *SETTINGS, *self.engine.creating)
        expect("rows loaded", report["inserted"], self.point.keys)
        return cost

    def update(self, count: int, source: Point) -> Cost:
        """Of rows from all over `source`. On a fresh copy, so that no compaction falls due."""
        copy, file = self.scratch / "changed", self.scratch / "batch.parquet"
        pq.write_table(rows_of(source, Batch(count).numbers(source, 0), 2), file)
        fresh_copy(self.path, copy)
        settle([*files_under(copy), file])
        cost, report = self.engine.run("upsert", copy, file)
        shutil.rmtree(copy)
        expect("rows updated and inserted", (report["updated"], report["inserted"]), (count, 0))
        expect("compactions", report["services"]["compactions"], [])
        if report["index"]["kind"] == "record":
            expect("filters consulted instead of the index", report["index"]["filters_checked"], 0)
        return cost


def run(asked: Invocation) -> None:
    file_rows = asked.rows // (1 if asked.long else GROWTH) // SMALLER_FILES
    small, large = (Point(file_rows * n, n, "random", 1) for n in (SMALLER_FILES, SMALLER_FILES * GROWTH))
    batches = {"trickle": min(100, small.keys // 2), "scatter": small.keys // 100}
    results: dict[str, dict[str, Result]] = {}

    def record(work: str, table: Loaded, cost: Cost) -> None:
        results.setdefault(work, {}).setdefault(table.title, Result()).add(cost)
        print(f"  growth, {work}, {table.title}: {cost.seconds:.2f} s", file=sys.stderr)

    inputs = {point: asked.generated(f"{point.name}.parquet", partial(write_rows, point)) for point in (small, large)}
    with asked.scratch() as scratch:
        tables = smaller, larger = [Loaded(asked.merge_on_read(), point, scratch) for point in inputs]
        for table in tables:
            record("load", table, table.load(inputs[table.point]))
        for work, _ in itertools.product(batches, range(asked.repeats)):
            for table in tables:
                record(work, table, table.update(batches[work], small))
            record(work + SPREAD, larger, larger.update(batches[work], large))
    with asked.scratch() as scratch:
        table = Loaded(asked.copy_on_write(), large, scratch)
        record("load", table, table.load(inputs[large]))
        record("scatter" + SPREAD, table, table.update(batches["scatter"], large))

    print(f"## growth: trickle has {batches['trickle']} updates, and scatter {batches['scatter']:,}\n")
    print_costs(["work", "table"], results)
    verdicts = [
        time_verdict(
            f"grebe-mor {work}{spread} on {large.keys:,} rows",
            results[work + spread][larger.title],
            results[work][smaller.title],
            f"that on {small.keys:,}",
            LIMIT,
        )
        for spread, work in itertools.product(("", SPREAD), batches)
    ]
    verdicts.append(memory_verdict(result for by in results.values() for result in by.values()))
    asked.figures["growth"] = results
    asked.report_targets("growth_targets", "Targets for growth", verdicts)
