"""The stated limits hold up to their edge. Past one, or for a file that declares absurd sizes, the refusal is small."""

import gzip
import json
import struct

import pytest

from support.samples import counts
from support.thrift import varint

MIB = 2**20


def test_the_longest_key(grebe, table):
    key = "k" * 65_535
    table.upsert(grebe.text_file(f"id\n{key}\n"), "--key", "id")
    assert table.get(key)["id"].to_pylist() == [key]
    assert "line 2: column 'id': the key is longer than 65535 bytes" in table.refuses(grebe.text_file(f"id\n{key}k\n"))


def test_the_most_columns(grebe):
    def wide(count):
        return ",".join(f"c{n}" for n in range(count)) + "\n"

    assert grebe.run("cat", grebe.text_file(wide(10_000))).stdout == wide(10_000)
    with grebe.within_memory(32 * MIB) as under:
        assert "over 10000 columns" in grebe.fails("cat", grebe.text_file(wide(200_000)), under=under)


def test_the_deepest_nesting(grebe, table):
    def nested(depth):
        return grebe.text_file('{"id":1,"a":' + "[" * depth + "1" + "]" * depth + "}\n", ".jsonl")

    file = nested(32)
    assert counts(table.upsert(file, "--key", "id")) == {"inserted": 1}
    assert grebe.run("read", table.path, "--format", "jsonl").stdout == file.read_text()
    for depth in (33, 10**6):
        assert "nested over 32 levels" in grebe.fails("cat", nested(depth))


def test_a_large_value(grebe, table):
    value = "0123456789abcdef" * MIB
    table.upsert(grebe.text_file(f"id,v\n1,{value}\n"), "--key", "id")
    assert table.read()["v"].to_pylist() == [value]


def test_a_row_without_an_end(grebe):
    """Holes make the file of 8 GiB."""
    file = grebe.text_file('a,b\n1,"')
    with file.open("r+b") as opened:
        opened.truncate(8 * 2**30)
    with grebe.within_memory(32 * MIB) as under:
        assert "line 2: a row is over 128 MiB long" in grebe.fails("cat", file, under=under)


def test_a_compressed_row_without_an_end(grebe):
    """It would fill 4 GiB of scratch space."""
    file = grebe.text_file(gzip.compress(b"a" * 16 * MIB) * 256, ".csv.gz")
    with grebe.within_memory(32 * MIB) as under:
        assert "a row is over 128 MiB long" in grebe.fails("cat", file, under=under)


def thrift(fields):
    """A struct in the compact protocol. A tuple is a list of structs after the length that it declares."""
    out, last = b"", 0
    for number, value in fields.items():
        if isinstance(value, int):
            kind, body = 6, varint(2 * value)
        elif isinstance(value, bytes):
            kind, body = 8, varint(len(value)) + value
        elif isinstance(value, dict):
            kind, body = 12, thrift(value)
        else:
            kind, body = 9, b"\xfc" + varint(value[0]) + b"".join(map(thrift, value[1:]))
        out, last = out + bytes([(number - last) << 4 | kind]) + body, number
    return out + b"\0"


def parquet(rows=1, values=1, size=5, raw=5, codec=0, encoding=0, columns=2, groups=1, footer=None, padding=0):
    """One required column of binaries with the one value `x`, unless the sizes say otherwise."""
    page = thrift({1: 0, 2: raw, 3: size, 5: {1: values, 2: encoding, 3: 3, 4: 3}}) + b"\1\0\0\0x"
    chunk = {3: {1: 6, 4: codec, 5: rows, 6: len(page), 7: len(page), 9: 4}}
    schema = columns, {4: b"root", 5: columns - 1}, {1: 6, 3: 0, 4: b"a"}
    metadata = thrift({1: 1, 2: schema, 3: rows, 4: (groups, {1: (1, chunk), 3: rows})}) + bytes(padding)
    return b"PAR1" + page + metadata + struct.pack("<I", footer or len(metadata)) + b"PAR1"


HUGE, MANY = 2**31 - 1, 2**27
ABSURD = [
    ({"footer": HUGE}, "cut short"),
    ({"columns": HUGE}, "schema"),
    ({"groups": HUGE}, "footer"),
    ({"rows": 2**62}, "footer"),
    ({"rows": HUGE}, "page"),
    ({"rows": HUGE, "values": HUGE}, "header"),
    ({"size": HUGE}, "page"),
    *(({"raw": HUGE, "codec": codec}, f"cannot hold the {HUGE} that it declares") for codec in (0, 1, 2, 6, 7)),
    ({"raw": HUGE, "codec": 4}, "compressed data is damaged"),
    *(({"rows": MANY, "values": MANY, "encoding": encoding}, "values are damaged") for encoding in (0, 6, 7)),
]


def test_the_parquet_file_is_sound_before_it_lies(grebe):
    assert grebe.rows("cat", grebe.text_file(parquet(), ".parquet"))["a"].to_pylist() == [b"x"]


@pytest.mark.parametrize(("sizes", "says"), ABSURD, ids=str)
def test_parquet_that_declares_absurd_sizes(grebe, sizes, says):
    file = grebe.text_file(parquet(**sizes), ".parquet")
    with grebe.within_memory(32 * MIB) as under:
        message = grebe.fails("cat", file, under=under)
    assert file.name in message and says in message


def test_the_most_fields(grebe, table):
    members = {f"f{n}": 0 for n in range(999)}
    row = json.dumps({"id": 1} | {f"c{n}": members for n in range(100)})
    assert "over 100000 columns and nested fields" in table.refuses(grebe.text_file(row, ".jsonl"), "--key", "id")
    many = grebe.text_file(parquet(columns=10**6, padding=10**6), ".parquet")
    with grebe.within_memory(32 * MIB) as under:
        assert "over 100000 columns and nested fields" in grebe.fails("cat", many, under=under)


def test_a_table_of_the_most_columns_of_text(grebe, table):
    """The second file has them in another order, and in capitals."""
    names = [f"c{n}" for n in range(10_000)]
    table.upsert(grebe.text_file(f"{','.join(names)}\n{','.join(['0'] * len(names))}\n"), "--key", "c0")
    row = {name.upper(): int(name[1:]) for name in reversed(names)}
    assert counts(table.upsert(grebe.text_file(json.dumps(row), ".jsonl"))) == {"updated": 1}
    printed = grebe.run("read", table.path, "--format", "csv").stdout
    assert printed == f"{','.join(names)}\n{','.join(map(str, range(len(names))))}\n"


def doubling_schema(levels):
    """Avro, in which each record holds the one before it twice."""
    record = {"type": "record", "name": "r0", "fields": [{"name": "a", "type": "null"}]}
    for n in range(1, levels):
        fields = [{"name": "a", "type": record}, {"name": "b", "type": f"r{n - 1}"}]
        record = {"type": "record", "name": f"r{n}", "fields": fields}
    return json.dumps(record).encode()


def avro_file(schema, datum):
    def sized(content):
        return varint(2 * len(content)) + content

    return b"Obj\1\2" + sized(b"avro.schema") + sized(schema) + b"\0" + bytes(16) + b"\2" + sized(datum) + bytes(16)


@pytest.mark.parametrize(
    ("commit", "says"),
    [
        (json.dumps({"extraMetadata": {"schema": doubling_schema(30).decode()}}).encode(), "over 100000 columns"),
        (avro_file(doubling_schema(30), b""), "damaged"),
        (avro_file(b'{"type":"array","items":"null"}', varint(2 * 30_000) * 30_000), "damaged"),
    ],
    ids=["schema", "records", "nulls"],
)
def test_a_commit_of_a_few_bytes_that_stand_for_billions_of_values(grebe, table, commit, says):
    table.upsert([{"id": 1}], "--key", "id")
    (path,) = table.path.glob(".hoodie/*.commit")
    path.write_bytes(commit)
    with grebe.within_memory(32 * MIB) as under:
        message = grebe.fails("read", table.path, under=under)
    assert path.name in message and says in message
