"""CSV, TSV and JSON Lines that other programs wrote."""

import csv
import datetime
import io
import json
from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.csv
import pytest

from support import generate
from support.rows import assert_same_rows, tuples
from support.samples import SETTINGS, batch, counts

PIECES = ["a", "bc", ",", "\t", '"', '""', "\n", "\r\n", "\r", " ", "\\", "é", "😀", "long enough to fill words"]


def awkward_text(random):
    return "".join(random.choices(PIECES, k=random.randint(1, 6)))


def types_of(grebe, *args):
    return {column["name"]: column["type"] for column in grebe.json("cat", *args, "--schema")["columns"]}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_python_writes(grebe, suffix, delimiter, quoting, threads):
    random = Random(1)
    rows = [{"s": awkward_text(random), "n": n, "x": random.random(), "t": awkward_text(random)} for n in range(40_000)]
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    assert (
        grebe.rows("cat", grebe.text_file("\ufeff" + text.getvalue(), suffix), "--threads", threads).to_pylist() == rows
    )


@pytest.mark.parametrize("ascii_only", [True, False])
def test_json_that_python_writes(grebe, ascii_only):
    random = Random(2)

    def item():
        return {"s": awkward_text(random), "x": random.uniform(-1, 1) * 10.0 ** random.randint(-300, 300)}

    rows = [{"n": 2**63 - 1 - n, "items": [item() for _ in range(n % 3)], "ok": n % 2 == 0} for n in range(20_000)]
    lines = (json.dumps(dict(random.sample(list(row.items()), 3)), ensure_ascii=ascii_only) for row in rows)
    assert grebe.rows("cat", grebe.text_file("\n".join(lines), ".jsonl")).to_pylist() == rows


def flat_rows(*left_out):
    random = Random(3)
    fields = [field for field in generate.FLAT_FIELDS if field[0] not in ("blob", *left_out)]
    return pa.table(
        {name: pa.array([generate.value(random, kind, 0.1) for _ in range(500)], kind) for name, kind in fields}
    )


def declared(grebe, rows):
    return ",".join(f"{name}:{kind}" for name, kind in types_of(grebe, grebe.parquet_file(rows)).items())


def test_csv_that_pyarrow_writes(grebe):
    rows, path = flat_rows(), grebe.new_path(".csv")
    pyarrow.csv.write_csv(rows, path)
    assert_same_rows(grebe.rows("cat", path, "--types", declared(grebe, rows)), rows)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_what_duckdb_writes(grebe, suffix):
    rows, path = flat_rows("huge", "price"), grebe.new_path(suffix)  # DuckDB rounds long decimals in JSON.
    with duckdb.connect() as connection:
        connection.register("source", rows)
        connection.execute(f"set timezone = 'Asia/Kolkata'; copy (from source where year(moment) > 1950) to '{path}'")
        expected = connection.sql("from source where year(moment) > 1950").to_arrow_table()
    assert len(expected) > 10
    assert_same_rows(grebe.rows("cat", path, "--types", declared(grebe, rows)), expected)


def test_inference_loses_nothing(grebe):
    text = "zip,id,big,price,ratio,day,at,ok\n007,1234567890123456789012345,9007199254740993,1.50,0.1,2026-01-31,"
    file = grebe.text_file(text := text + "2026-01-31T10:00:00Z,true\n")
    kinds = ["string", "string", "int64", "decimal(18,2)", "double", "date", "timestamp", "bool"]
    assert list(types_of(grebe, file).values()) == kinds
    assert grebe.run("cat", file).stdout == text


def test_the_last_row_counts_in_inference(grebe):
    file = grebe.text_file("a,b,c\n" + "1,1,\n" * 500_000 + "007,0.5,2026-01-31\n")
    assert types_of(grebe, file) == {"a": "string", "b": "double", "c": "date"}


def test_files_share_one_schema(grebe):
    files = (
        grebe.text_file("a,b\n1,x\n"),
        grebe.text_file("b\ta\ny\t2.5\n", ".tsv"),
        grebe.text_file('{"c":1}', ".jsonl"),
    )
    assert tuples(grebe.rows("cat", *files), "a", "b", "c") == [(1.0, "x", None), (2.5, "y", None), (None, None, 1)]


def test_one_file_of_several_lacks_a_stored_column(grebe, table):
    table.upsert(batch(("a", "p", 1, "x")), *SETTINGS)
    short, whole = grebe.text_file("id,part,ts\na,p,2\n"), grebe.text_file("id,part,ts,v\nb,p,2,y\n")
    assert f"{short.name}: there is no column 'v'" in table.refuses(short, whole)


def test_more_files_than_descriptors(grebe):
    files = [grebe.text_file(f"n\n{n}\n") for n in range(300)]
    assert grebe.rows("cat", *files, under=("prlimit", "--nofile=128"))["n"].to_pylist() == list(range(300))


def test_text_is_read_by_the_types_of_the_table(grebe, table):
    table.upsert(
        grebe.text_file("id,ts,sum,code\n1,9,5,x\n"), "--key", "id", "--order-by", "ts", "--types", "sum:decimal(6,2)"
    )
    report = table.upsert(grebe.text_file('{"code":12,"sum":0.1,"ts":"10","id":1,"day":"2026-01-31"}', ".jsonl"))
    assert counts(report) == {"updated": 1}
    expected = {"id": 1, "ts": 10, "sum": Decimal("0.10"), "code": "12", "day": datetime.date(2026, 1, 31)}
    assert table.read().to_pylist() == [expected]


def test_keys_keep_their_spelling(grebe, table):
    table.upsert(grebe.text_file("id,empty\n1.1,\n1.10,\n"), "--key", "id")
    assert tuples(table.read(), "id") == [("1.1",), ("1.10",)]
    assert table.read().schema.field("empty").type == pa.string()


@pytest.mark.parametrize(
    ("text", "suffix", "says"),
    [
        (
            'id,part,ts,v\nb,p,1,"two\nlines"\n\nc,p,soon,x\n',
            ".csv",
            "line 5: column 'ts': 'soon' is not a valid int64",
        ),
        ('id,part,ts,v\nb,p,1,"two\nlines"\n\n,p,1,x\n', ".csv", "line 5"),
        ('\n{"id":"b","part":"p","ts":1.5,"v":"x"}', ".jsonl", "line 2: column 'ts': '1.5' does not fit int64"),
        ("id,part,ts,v\nb,p,1\n", ".csv", "line 2: the row has 3 cells, but the header has 4"),
        ("id,part,ts,v\nb,p,1,é\n".encode("latin-1"), ".csv", "line 2: column 'v'"),
    ],
)
def test_a_fault_names_its_place(grebe, table, text, suffix, says):
    table.upsert(batch(("a", "p", 1, "x")), *SETTINGS)
    file = grebe.text_file(text, suffix)
    message = table.refuses(file)
    assert says in message and message.count(file.name) == 1 and message.count("\n") == 1


def test_parquet_given_as_text(grebe):
    assert "is a Parquet file" in grebe.fails("cat", grebe.parquet_file(batch()), "--input-format", "csv")


@pytest.mark.parametrize(("form", "suffix"), [("{}\r\n\r\n", ".jsonl"), ("[{}]", ".json")])
def test_a_doubt_in_json_names_its_flag_too(grebe, table, form, suffix):
    table.upsert(grebe.text_file("id,day\nx,2026-01-31\n"), "--key", "id")
    doubts = [
        ('{"id": "a", "day": "03/04/2026"}', ["--date-order", "mdy"]),
        ('{"id": 1.23E+15, "day": "2026-03-04"}', ["--types", "id:string"]),
        ('{"id": "订单", "day": "2026年3月4日"}', ["--encoding", "gb18030"]),
    ]
    for row, flags in doubts:
        file = grebe.text_file(form.format(row).encode("gb18030"), suffix)
        message = table.refuses(file)
        assert f"{file.name}: line 1: column" in message and " ".join(flags) in message
        table.upsert(file, *flags)
    day = datetime.date(2026, 3, 4)
    assert tuples(table.read(), "id", "day") == [
        ("1.23E+15", day),
        ("a", day),
        ("x", datetime.date(2026, 1, 31)),
        ("订单", day),
    ]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_pipe_after_more_files_than_stay_open(grebe, kind):
    file = grebe.text_file("n\n1\n") if kind == "csv" else grebe.parquet_file(pa.table({"n": [1]}))
    rows = grebe.rows("cat", *[file] * 70, "/dev/stdin", "--input-format", kind, stdin=file.read_bytes())
    assert rows["n"].to_pylist() == [1] * 71
