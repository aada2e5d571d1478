"""The benchmark's own judgements: whether rows are right, and whether a target is met."""

from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest

from bench.baselines import Grebe, GrebeOnRead, Rewrite
from bench.indexes import IndexComparison
from bench.measure import Comparison
from bench.report import age_verdicts, index_verdicts, verdicts
from bench.results import AgeResult, IndexResult, Result, WrongResult
from bench.scale import fit
from bench.scale.advice import Case
from bench.scale.grid import Plan
from bench.scale.report import verdict
from bench.scale.run import run_grid
from bench.scale.tables import Point
from bench.scale.timing import Run
from bench.upkeep import check_rows
from bench.workload import write_workload
from support.command import PROGRAM


def test_the_row_check_notices_one_wrong_value(tmp_path):
    write_workload(tmp_path, 2000)
    engine, table, batch = Rewrite(), tmp_path / "table", tmp_path / "scatter.parquet"
    comparison = Comparison(tmp_path, tmp_path)
    engine.load(table, tmp_path / "base.parquet")
    assert not comparison.rows_are_right(engine, table, batch)
    engine.upsert(table, batch)
    assert comparison.rows_are_right(engine, table, batch)

    file = next(table.glob("*/*.parquet"))
    rows = pq.ParquetFile(file).read()
    changed = [rows["amount"][0].as_py() + 0.01, *rows["amount"].to_pylist()[1:]]
    pq.write_table(rows.set_column(rows.column_names.index("amount"), "amount", [changed]), file)
    assert not comparison.rows_are_right(engine, table, batch)


@pytest.mark.parametrize(
    ("workload", "ours", "baseline", "theirs", "outcome"),
    [
        ("scatter", Result([9, 1, 0.1]), "rewrite", Result([2.0]), "met"),
        ("scatter", Result([1.1]), "rewrite", Result([2.0]), "MISSED"),
        ("scatter", Result([0.1], rows_right=False), "rewrite", Result([2.0]), "not measured"),
        ("load", Result([1.4]), "rewrite", Result([1.0]), "MISSED"),
        ("trickle", Result([2.0]), "copy", Result([1.0], bytes_written=900_000_000), "MISSED"),
        ("trickle", Result([2.0]), "copy", Result([1.0], bytes_written=1_100_000_000), "met"),
    ],
)
def test_targets(workload, ours, baseline, theirs, outcome):
    found = verdicts({workload: {"grebe": ours, baseline: theirs}})
    assert [verdict.outcome for verdict in found if verdict.target.startswith(workload)] == [outcome]


@pytest.mark.parametrize(
    ("peers", "outcome"),
    [
        ({"lance": Result([3.1]), "copy": Result([1]), "grebe": Result([1])}, "met"),
        ({"lance": Result([9]), "lance-btree": Result([2.9])}, "MISSED"),
        ({"lance": Result([9], rows_right=False)}, "not measured"),
    ],
)
def test_merge_on_read_is_held_against_the_fastest_peer(peers, outcome):
    found = verdicts({"trickle": {"grebe-mor": Result([1])} | peers})
    assert [verdict.outcome for verdict in found if "merge-on-read trickle" in verdict.target] == [outcome]


def test_python_is_held_against_the_command():
    found = verdicts({"load": {"grebe": Result([1]), "grebe-python": Result([1.09]), "grebe-arrow": Result([1.11])}})
    assert [verdict.outcome for verdict in found if verdict.target.startswith(("grebe-p", "grebe-a"))] == [
        "met",
        "MISSED",
    ]


def test_spark_is_held_against_hudis_faster_index():
    times = {"grebe-spark": 10, "spark-bloom": 40, "spark-simple": 29, "lance": 1}
    verdict = verdicts({"scatter": {name: Result([seconds]) for name, seconds in times.items()}})[-1]
    assert verdict.target == "grebe-spark scatter: 3x faster than spark-simple"
    assert (verdict.measured, verdict.outcome) == ("2.90x faster", "MISSED")


def test_ageing_goes_by_means():
    ages = {20: AgeResult([1, 1, 1], [10], [2]), 2000: AgeResult([1, 1, 3], [15], [1])}
    assert [verdict.outcome for verdict in age_verdicts({"grebe": ages})] == ["MISSED", "met", "met"]


def test_the_row_check_sees_logs(tmp_path):
    write_workload(tmp_path, 2000)
    engine, table = GrebeOnRead(PROGRAM, []), tmp_path / "table"
    files = [tmp_path / f"{name}.parquet" for name in ("base", "trickle", "scatter")]
    for file in files:
        engine.write(table, file, load=file == files[0])
    assert check_rows(engine, table, files) == 2000
    with pytest.raises(WrongResult):
        check_rows(engine, table, files[:2])


def test_the_index_check_notices_keys_in_other_files(tmp_path):
    write_workload(tmp_path, 2000)
    comparison, table = IndexComparison(Grebe(PROGRAM, []), tmp_path, tmp_path), tmp_path / "table"
    comparison.build("record", table, [])
    added = comparison.time_updates(table, IndexResult(), None)
    comparison.check_places(table, added)
    first, second, *_ = (max(folder.glob("*.parquet")) for folder in sorted(table.glob("day=*")))
    second.write_bytes(first.read_bytes())
    with pytest.raises(WrongResult, match="places that differ"):
        comparison.check_places(table, added)


@pytest.mark.parametrize(
    ("target", "results", "outcome"),
    [
        ("record lookup", {"record": IndexResult({"lookup": [50]}), "simple": IndexResult({"lookup": [1]})}, "met"),
        ("record locate", {"record": IndexResult({"locate": [49]}), "simple": IndexResult({"locate": [1]})}, "MISSED"),
        ("record size", {"record": IndexResult(bytes_per_key=16.1)}, "MISSED"),
        ("redis update", {"redis": IndexResult({"update": [1, 80, 81], "own update": [100]})}, "met"),
        ("mysql lookup", {"mysql": IndexResult({"lookup": [79], "own lookup": [100]})}, "MISSED"),
        ("mysql lookup", {"mysql": IndexResult({"lookup": [99], "own lookup": [100]}, failure="x")}, "not measured"),
    ],
)
def test_index_targets(target, results, outcome):
    assert [verdict.outcome for verdict in index_verdicts(results) if verdict.target.startswith(target)] == [outcome]


def test_the_fit_finds_the_prices_behind_the_times():
    works = [{"a": a, "b": b} for a in (1, 30, 1000) for b in (1, 30, 1000)]
    found = fit.fit([(work, 5 * work["a"] + 0.2 * work["b"]) for work in works], {"a": 1, "b": 1, "unused": 7})
    assert found == pytest.approx({"a": 5, "b": 0.2, "unused": 7}, rel=0.03)


@pytest.mark.parametrize(("advised", "outcome"), [("record", "met"), ("simple", "MISSED"), ("hbase", "not measured")])
def test_advice_is_held_against_the_best_index(advised, outcome):
    runs = {kind: Run(seconds, 1, 0, 0) for kind, seconds in {"bloom": 2, "record": 3, "simple": 3.1}.items()}
    cases = [
        Case(Plan(Point(1, 1, "random")), "trickle", kind, {}, {}, {"lookup": runs}) for kind in ("bloom", advised)
    ]
    assert verdict("", cases, "lookup", "seconds").outcome == outcome


def test_a_point_of_the_grid(tmp_path):
    plan = Plan(Point(400, 4, "ordered", partition_files=2), ("bloom", "record"), plotted=True)
    cases = run_grid(PROGRAM, tmp_path, [plan], repeats=1, resume=False)
    assert [list(case.runs["lookup"]) for case in cases] == [["bloom", "record"]] * 3
    assert [case.runs for case in run_grid(PROGRAM, tmp_path, [plan], 1, resume=True)] == [case.runs for case in cases]
    assert len(ElementTree.parse(tmp_path / "lookup-elapsed.svg").findall(".//{*}circle")) == 6
    prices = fit.read_prices()
    for kind, work in cases[0].work.items():
        assert sum(count * prices[unit] for unit, count in work.items()) == pytest.approx(
            cases[0].predicted[kind], 1e-4
        )
    assert fit.source_with(prices) == fit.PRICES.read_text() != (tmp_path / "prices.c").read_text()
