"""Compares Grebe with other ways to upsert, and its indexes with each other. Run it as: make bench ARGS="..." """

import argparse
import json
import math
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from bench import report
from bench.baselines import CORES, Grebe, GrebeOnRead, Rewrite
from bench.engine import Engine, new_process
from bench.indexes import KINDS, IndexComparison
from bench.measure import COPY, Comparison
from bench.package import FromArrow, FromPython
from bench.peers import all_peers
from bench.results import AgeResults, Results
from bench.s3 import measure_traffic, print_traffic
from bench.scale.grid import plans
from bench.scale.report import advice_verdicts
from bench.scale.run import run_grid
from bench.spark import GrebeOnSpark
from bench.upkeep import COMMIT_ROWS, CYCLE, YOUNG, Ageing, measure_logs
from bench.workload import COLUMNS, write_workload

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("GREBE_BUILD", ROOT / "build")).resolve()
REFERENCE_ROWS = 10_000_000
PARTS = ["upserts", "indexes", "logs", "ageing", "s3", "scale"]
REFERENCE_COMMITS = 2000
WORKLOADS = ["load", "recent", "scatter", "trickle", "overhaul"]


@dataclass(frozen=True)
class Shape:
    keys: str
    columns: int

    def rows(self, reference_rows: int) -> int:
        """Every table has the same number of values."""
        return reference_rows * COLUMNS // self.columns


TABLES = {"reference": Shape("uuid", COLUMNS), "ordered": Shape("ordered", COLUMNS), "wide": Shape("uuid", 100)}


def some_of(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(sorted(unknown))}")
        return text.split(",")

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    engines = [*report.ALL_OURS, COPY, Rewrite.name, *(peer.name for peer in all_peers())]
    choices = {"parts": PARTS, "engines": engines, "workloads": WORKLOADS, "tables": list(TABLES), "indexes": KINDS}
    for flag, known in choices.items():
        parser.add_argument(f"--{flag}", type=some_of(known), default=",".join(known), help="a comma-separated choice")
    parser.add_argument("--rows", type=int, default=REFERENCE_ROWS, help="rows in the reference table")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each engine on each workload")
    parser.add_argument("--slow-repeats", type=int, default=3, help="the most runs of a slow peer or an index")
    parser.add_argument("--long", action="store_true", help="take the grid to 100,000 files and ten times the rows")
    parser.add_argument("--resume", action="store_true", help="keep the timings that the grid has from an earlier run")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no point of the grid after this long")
    parser.add_argument("--dir", type=Path, default=BUILD / "bench", help="where tables go and generated input stays")
    parser.add_argument("--json", type=Path, help="save every figure to this file")
    parser.add_argument("-o", dest="options", action="append", default=[], metavar="NAME=VALUE", help="a Grebe option")
    args = parser.parse_args()
    if args.rows < 1000 or min(args.repeats, args.slow_repeats) < 1:
        parser.error("at least 1000 rows and one repeat are needed")
    if COPY in args.engines and Grebe.name not in args.engines:
        parser.error("copy needs grebe, which tells it the files to copy")
    return args


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return f"{CORES} cores of {model[0]}, {memory / (1 << 30):.0f} GiB, Linux {platform.release()}"


def generated(folder: Path, shape: Shape, rows: int) -> Path:
    data = folder / f"{shape.keys}-{rows}x{shape.columns}"
    if not data.exists():
        print(f"generating {data}", file=sys.stderr)
        with new_process() as process:
            process.submit(write_workload, data.with_suffix(".partial"), rows, shape.keys, shape.columns).result()
        data.with_suffix(".partial").rename(data)
    return data


def compare(args: argparse.Namespace, table: str, engines: list[Engine]) -> Results:
    data = generated(args.dir.resolve(), TABLES[table], TABLES[table].rows(args.rows))
    repeats = {engine: min(args.repeats, args.slow_repeats) if engine.slow else args.repeats for engine in engines}
    scratch = Path(tempfile.mkdtemp(prefix="tables-", dir=data.parent))
    try:
        return Comparison(data, scratch).run(repeats, args.workloads, with_copy=COPY in args.engines)
    finally:
        for engine in engines:
            engine.close()
        shutil.rmtree(scratch)


def installs(engine: Engine) -> bool:
    return subprocess.run([ROOT / "scripts/setup.sh", *engine.needs], stdout=sys.stderr).returncode == 0


def description(engine: Engine) -> str:
    notes = ["syncs" if engine.syncs else "does not sync", *(["slow: reference table only"] if engine.slow else [])]
    return "; ".join([engine.describe(), *notes])


def print_targets(args: argparse.Namespace, title: str, verdicts: list[report.Verdict]) -> None:
    scale = "" if args.rows == REFERENCE_ROWS else f" (they are set for {REFERENCE_ROWS:,} rows, not {args.rows:,})"
    print(f"## {title}{scale}\n")
    report.print_table(["target", "measured", "outcome"], [list(astuple(verdict)) for verdict in verdicts])
    sys.stdout.flush()


def our_engines(args: argparse.Namespace) -> list[Grebe]:
    return [kind(BUILD / "grebe", args.options) for kind in (Grebe, GrebeOnRead)]


def run_upserts(args: argparse.Namespace, record: dict[str, object]) -> bool:
    """Each part adds its figures to `record`, and returns whether Grebe's results were right."""
    from_python = (kind(BUILD / "grebe", args.options) for kind in (FromPython, FromArrow, GrebeOnSpark))
    chosen = [e for e in (*our_engines(args), *from_python, Rewrite(), *all_peers()) if e.name in args.engines]
    engines = list(filter(installs, chosen))
    about = {e.name: description(e) if e in engines else "NOT RUN: it could not be installed" for e in chosen}
    if COPY in args.engines:
        about[COPY] = "copies the files that Grebe's upsert replaces, a file to each core; syncs"
    report.print_table(["engine", "what"], [list(entry) for entry in about.items()])

    results: dict[str, Results] = {}
    for table in args.tables:
        shape = TABLES[table]
        if taking_part := [engine for engine in engines if table == "reference" or not engine.slow]:
            results[table] = compare(args, table, taking_part)
            print(f"## {table}: {shape.rows(args.rows):,} rows, {shape.columns} columns, {shape.keys} keys\n")
            report.print_results(results[table])
            sys.stdout.flush()

    verdicts = report.verdicts(results.get("reference", {}))
    print_targets(args, "Targets on the reference table", verdicts)
    record |= {"engines": about, "results": results, "targets": verdicts}
    return all(by[n].counts for table in results.values() for by in table.values() for n in report.ALL_OURS if n in by)


def run_indexes(args: argparse.Namespace, record: dict[str, object]) -> bool:
    data = generated(args.dir.resolve(), TABLES["reference"], args.rows)
    with tempfile.TemporaryDirectory(prefix="indexes-", dir=data.parent) as scratch:
        comparison = IndexComparison(Grebe(BUILD / "grebe", args.options), data, Path(scratch))
        results = comparison.run(args.indexes, min(args.repeats, args.slow_repeats))
    print(f"## indexes: keys a second, in batches of {len(comparison.sample):,} on {args.rows:,} rows\n")
    report.print_index_results(results)
    verdicts = report.index_verdicts(results)
    print_targets(args, "Targets for the indexes", verdicts)
    record |= {"indexes": results, "index_options": args.options, "index_targets": verdicts}
    return not any(result.failure for result in results.values())


def run_logs(args: argparse.Namespace, record: dict[str, object]) -> bool:
    """This part and those after it raise an error at a wrong result."""
    data = generated(args.dir.resolve(), TABLES["reference"], args.rows)
    with tempfile.TemporaryDirectory(prefix="logs-", dir=data.parent) as scratch:
        results = measure_logs(GrebeOnRead(BUILD / "grebe", args.options), data, Path(scratch), args.repeats)
    print(f"## logs: a full read to Arrow, and compaction, on {args.rows:,} rows\n")
    report.print_log_results(results)
    record["logs"] = results
    return True


def run_ageing(args: argparse.Namespace, record: dict[str, object]) -> bool:
    rows = max(args.rows // 100, 1000)
    commits = max(REFERENCE_COMMITS * args.rows // REFERENCE_ROWS, 2 * YOUNG)
    data = generated(args.dir.resolve(), TABLES["reference"], rows)
    results: AgeResults = {}
    for engine in our_engines(args):
        with tempfile.TemporaryDirectory(prefix="ageing-", dir=data.parent) as scratch:
            results[engine.name] = Ageing(engine, data, Path(scratch)).run(commits)
        print(f"  ageing, {engine.name}: done", file=sys.stderr)
    print(f"## ageing: commits of {COMMIT_ROWS} updates to {rows:,} rows, as means over the next {CYCLE}\n")
    report.print_age_results(results)
    verdicts = report.age_verdicts(results)
    print_targets(args, "Targets for ageing", verdicts)
    record |= {"ageing": results, "ageing_targets": verdicts}
    return True


def run_s3(args: argparse.Namespace, record: dict[str, object]) -> bool:
    if subprocess.run([ROOT / "scripts/setup.sh", "s3"], stdout=sys.stderr).returncode != 0:
        print("## s3: NOT RUN: the server could not be installed\n")
        return True
    data = generated(args.dir.resolve(), TABLES["reference"], args.rows)
    results = {}
    for engine in our_engines(args):
        with tempfile.TemporaryDirectory(prefix="s3-", dir=data.parent) as scratch:
            results[engine.name] = measure_traffic(engine, data, Path(scratch), args.workloads)
    print(f"## s3: the requests and bytes of each batch, on {args.rows:,} rows\n")
    print_traffic(results)
    record["s3"] = results
    return True


def run_scale(args: argparse.Namespace, record: dict[str, object]) -> bool:
    print("## scale: each index on a grid of table sizes\n")
    grid = plans(args.rows, args.long, args.indexes)
    cases = run_grid(BUILD / "grebe", args.dir.resolve() / "scale", grid, args.repeats, args.resume, args.minutes)
    verdicts = advice_verdicts(cases)
    print_targets(args, "Targets for the advice", verdicts)
    record |= {"scale": cases, "advice_targets": verdicts}
    return True


def main() -> int:
    args = parse_arguments()
    print(f"{machine()}. Figures are medians of runs taken in turn.\n")
    record: dict[str, object] = {"machine": machine(), "rows": args.rows}
    parts = dict(zip(PARTS, (run_upserts, run_indexes, run_logs, run_ageing, run_s3, run_scale), strict=True))
    right = [parts[part](args, record) for part in args.parts]
    if args.json:
        args.json.write_text(json.dumps(record, default=asdict, indent=1) + "\n")
    # A missed target is a finding, not a failure: speed depends on the machine.
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
