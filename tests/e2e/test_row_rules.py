"""Which row wins, what a key and a partition are, and which batches fit a table."""

import datetime
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pytest

from support import generate, layout
from support.readers import check_table
from support.rows import tuples
from support.samples import SETTINGS, batch, counts, keyed

DAY = datetime.date(2026, 1, 2)


@pytest.mark.parametrize(
    ("kind", "lesser", "greater"),
    [
        (pa.int32(), -1, 1),
        (pa.int64(), -(2**63), 2**63 - 1),
        (pa.float64(), -10.0, -9.5),
        (pa.string(), "10", "9"),
        (pa.date32(), -1, 1),
        (generate.UTC_MICROS, -1, 256),
        (pa.decimal128(30, 2), Decimal("-0.01"), Decimal("2.56")),
    ],
    ids=str,
)
def test_the_greater_ordering_value_wins(table, kind, lesser, greater):
    def rows(*values):
        return pa.table({"id": ["a"] * len(values), "at": pa.array(values, kind)})

    table.upsert(rows(greater, lesser), "--key", "id", "--order-by", "at")
    assert counts(table.upsert(rows(lesser))) == {"stale": 1}
    check_table(table, rows(greater))


@pytest.mark.parametrize(
    "flags", [(), ("--order-by", "ts", "--merge-mode", "commit-time")], ids=["none", "commit-time"]
)
def test_without_event_time_the_later_write_wins(table, flags):
    table.upsert(batch(("a", "p", 9, "first"), ("a", "p", 9, "second")), "--key", "id", *flags)
    check_table(table, batch(("a", "p", 9, "second")))
    assert counts(table.upsert(batch(("a", "p", 1, "third")))) == {"updated": 1}
    check_table(table, batch(("a", "p", 1, "third")))


def test_later_files_hold_later_rows(grebe, table):
    files = [grebe.parquet_file(keyed(["a"], v=v)) for v in "xyz"]
    grebe.run("upsert", table.path, *files, *SETTINGS)
    check_table(table, keyed(["a"], v="z"))
    assert len(table.log()) == 1


def test_a_key_is_unique_within_its_partition(table):
    table.upsert(keyed(["a"], "p"), *SETTINGS)
    report = table.upsert(keyed(["a"], "q"))
    assert (counts(report), report["new_partitions"]) == ({"inserted": 1}, 1)
    assert counts(table.delete([{"id": "a", "part": "p"}, {"id": "a", "part": "r"}])) == {"deleted": 1}
    check_table(table, keyed(["a"], "q"))
    assert not (table.path / "part=r").exists()


def test_a_row_equal_to_the_stored_one_is_an_update(table):
    table.upsert(keyed(["a"]), *SETTINGS)
    report = table.upsert(keyed(["a"]))
    assert counts(report) == {"updated": 1}
    assert tuples(table.stored(), "_hoodie_commit_time") == [(report["instant"],)]


def test_rows_marked_as_deleted(table):
    def rows(*values):
        return [{"id": key, "part": "p", "ts": ts, "_hoodie_is_deleted": gone} for key, ts, gone in values]

    table.upsert(rows(*((key, 5, False) for key in "abcd")), *SETTINGS)
    changes = rows(("a", 5, True), ("b", 4, True), ("c", 7, None), ("c", 6, True), ("d", 6, False), ("d", 7, True))
    assert counts(table.upsert(changes + rows(("e", 1, True)))) == {"deleted": 2, "stale": 1, "updated": 1}
    assert tuples(table.stored(), "id", "ts") == [("b", 5), ("c", 7)]


def test_an_empty_batch_makes_no_commit(table):
    table.upsert(keyed(["a"]), *SETTINGS)
    before = layout.fingerprint(table.path)
    for command in ("upsert", "insert", "delete"):
        assert table.write(command, batch())["instant"] is None
    assert layout.fingerprint(table.path) == before


@pytest.mark.parametrize(
    ("kind", "value", "text", "key"),
    [
        (pa.int64(), -7, "-7", "-7"),
        (pa.bool_(), True, "true", "true"),
        (pa.date32(), DAY, "2026-01-02", "2026-01-02"),
        (pa.decimal128(10, 2), Decimal("1.50"), "1.5", "1.50"),
        (pa.decimal128(10, 8), Decimal("0.00000010"), "0.0000001", "1.0E-7"),
        (generate.UTC_MICROS, 1_500_000, "1970-01-01T08:00:01.5+08:00", "1500000"),
    ],
    ids=str,
)
def test_a_typed_value_is_one_key_from_every_format(grebe, table, kind, value, text, key):
    table.upsert(pa.table({"id": pa.array([value], kind)}), "--key", "id")
    literal = text if pa.types.is_primitive(kind) and not pa.types.is_temporal(kind) else f'"{text}"'
    for file in (grebe.text_file(f"id\n{text}\n"), grebe.text_file(f'{{"id": {literal}}}\n', ".jsonl")):
        assert counts(table.upsert(file, env={"TZ": "America/Lima"})) == {"updated": 1}
    assert tuples(table.stored(), "_hoodie_record_key") == [(key,)]


@pytest.mark.parametrize(
    "pair",
    [[("1,b:2", "3"), ("1", "2,b:3")], [("1", None), ("1", "__null__")], [("1", ""), ("1", "__empty__")]],
    ids=["separator", "null", "empty"],
)
def test_composite_keys_that_hudi_spells_alike_never_merge(table, pair):
    """Either of the two may be the one refused, but they must not both end as the same record."""
    schema = pa.schema([("a", pa.string()), ("b", pa.string())])
    first, second = (pa.table([[a], [b]], schema=schema) for a, b in pair)
    table.upsert([{"a": "other", "b": "row"}], "--key", "a,b")
    assert "row" in table.refuses(pa.concat_tables([first, second]))
    statuses = []
    for rows in (first, second):
        with table.grebe.start("upsert", table.path, table.file_of(rows)) as process:
            process.communicate()
        statuses.append(process.returncode)
    assert 1 in statuses and set(statuses) <= {0, 1}


def test_partition_values_round_trip_inside_the_table(grebe, table):
    values = [
        "a/b",
        "..",
        "../../out",
        "/abs",
        ".hoodie",
        "a b",
        "50%",
        "%2F",
        "a=b",
        "é中😀",
        "a\\b",
        "tab\t",
        "A",
        "a",
    ]
    rows = batch(*((f"k{number}", value, 1, "x") for number, value in enumerate(values)))
    file = table.file_of(rows)
    assert table.upsert(file, *SETTINGS)["new_partitions"] == len(values)
    assert sorted(grebe.folder.iterdir()) == sorted([file, table.path])
    assert sorted(unquote(file.partition) for file in table.live_files()) == sorted(f"part={v}" for v in values)
    assert all(file.path.parent.parent == table.path for file in table.live_files())
    assert counts(table.upsert(rows)) == {"updated": len(values)}
    check_table(table, rows)


def test_null_and_empty_partitions_share_hudis_default(table):
    rows = batch(("a", None, 1, "x"), ("b", "", 1, "x"))
    table.upsert(rows, *SETTINGS)
    assert [file.partition for file in table.live_files()] == ["part=__HIVE_DEFAULT_PARTITION__"]
    check_table(table, rows)


def test_a_missing_column_becomes_null_only_on_request(table):
    table.upsert([{"id": "a", "comment": "x"}, {"id": "b", "comment": "y"}], "--key", "id")
    assert "comment" in table.refuses([{"id": "a"}])
    table.upsert([{"id": "a"}], "-o", "hoodie.write.set.null.for.missing.columns=true")
    check_table(table, pa.table({"id": ["a", "b"], "comment": [None, "y"]}))


def test_columns_are_matched_by_name(table):
    table.upsert([{"id": "a", "x": 1, "y": 2, "s": {"p": 3, "q": 4}}], "--key", "id")
    table.upsert([{"s": {"q": 8, "p": 7}, "y": 6, "x": 5, "id": "b"}])
    check_table(
        table, pa.table({"id": ["a", "b"], "x": [1, 5], "y": [2, 6], "s": [{"p": 3, "q": 4}, {"p": 7, "q": 8}]})
    )


def test_a_tables_own_rows_can_be_fed_back(table):
    table.upsert(keyed(["a", "b"]), *SETTINGS)
    assert counts(table.upsert(table.read("--meta"))) == {"updated": 2}
    assert table.stored().column_names == [*layout.META_COLUMNS, "id", "part", "ts", "v"]
    check_table(table, keyed(["a", "b"]))
