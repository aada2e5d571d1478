"""Random values of every type that a table stores."""

import datetime
import math
import struct
from decimal import Decimal

import pyarrow as pa

UTC_MICROS = pa.timestamp("us", "UTC")
FLAT_FIELDS = [
    ("flag", pa.bool_()),
    ("small", pa.int32()),
    ("big", pa.int64()),
    ("single", pa.float32()),
    ("double", pa.float64()),
    ("text", pa.string()),
    ("blob", pa.binary()),
    ("date", pa.date32()),
    ("moment", UTC_MICROS),
    ("cents", pa.decimal128(5, 2)),
    ("price", pa.decimal128(18, 4)),
    ("huge", pa.decimal128(38, 10)),
]
NESTED_FIELDS = [
    ("tags", pa.list_(pa.string())),
    ("grid", pa.list_(pa.list_(pa.int32()))),
    ("counts", pa.map_(pa.string(), pa.int64())),
    ("place", pa.struct([("city", pa.string()), ("at", pa.struct([("x", pa.float64()), ("on", pa.date32())]))])),
    ("lines", pa.list_(pa.struct([("sku", pa.string()), ("cost", pa.decimal128(10, 2)), ("seen", UTC_MICROS)]))),
    ("history", pa.map_(pa.string(), pa.list_(pa.struct([("ok", pa.bool_()), ("raw", pa.binary())])))),
]
ALL_FIELDS = FLAT_FIELDS + NESTED_FIELDS

# One to four bytes each in UTF-8. The last two sort differently in UTF-8 and in Java.
LETTERS = "abcXYZ019 _éß中订！😀"
# Spark refuses to guess the calendar of dates before 1900 in files that it did not write.
FIRST_DAY, LAST_DAY = -25_000, 50_000
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def integer(random, low, high):
    return random.choice([low, high, 0, random.randint(-9, 9), random.randint(low, high), random.randint(low, high)])


def text(random):
    return "".join(random.choices(LETTERS, k=random.choice([0, 1, 2, 3, 5, 8, 13, 90])))


def leaf_value(random, kind):
    if pa.types.is_boolean(kind):
        return random.random() < 0.5
    if pa.types.is_integer(kind):
        return integer(random, -(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1) - 1)
    if pa.types.is_floating(kind):
        odd = random.choice([0.0, -0.0, math.inf, -math.inf, math.nan])
        number = odd if random.random() < 0.05 else random.uniform(-1e6, 1e6)
        return struct.unpack("f", struct.pack("f", number))[0] if kind == pa.float32() else number
    if pa.types.is_string(kind):
        return text(random)
    if pa.types.is_binary(kind):
        return random.choice([b"", b"\xff" * 80, random.randbytes(3), random.randbytes(20)])
    if pa.types.is_date32(kind):
        return EPOCH.date() + datetime.timedelta(integer(random, FIRST_DAY, LAST_DAY))
    if pa.types.is_timestamp(kind):
        return EPOCH + datetime.timedelta(integer(random, FIRST_DAY, LAST_DAY), 0, random.randrange(86_400_000_000))
    assert pa.types.is_decimal(kind)
    return Decimal(f"{integer(random, 1 - 10**kind.precision, 10**kind.precision - 1)}E-{kind.scale}")


def value(random, kind, nulls):
    """A value that is null at each level with probability `nulls`."""
    if random.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: value(random, field.type, nulls) for field in kind}
    length = random.choice([0, 1, 1, 2, 4])
    if pa.types.is_map(kind):
        return [(f"{n}{text(random)[:4]}", value(random, kind.item_type, nulls)) for n in range(length)]
    if pa.types.is_list(kind):
        return [value(random, kind.value_type, nulls) for _ in range(length)]
    return leaf_value(random, kind)


class Column:
    """A source of values with a character of its own: how many are null, and how many are different."""

    def __init__(self, random, kind):
        self.random = random
        self.kind = kind
        self.nulls = random.choice([0, 0.1, 0.1, 0.5, 0.95])
        self.novelty = random.choice([0.02, 0.2, 1])
        self.seen = []

    def next(self):
        if self.seen and self.random.random() > self.novelty:
            return self.random.choice(self.seen)
        self.seen.append(value(self.random, self.kind, self.nulls))
        return self.seen[-1]


def random_table(random, fields, count):
    columns = {name: Column(random, kind) for name, kind in fields}
    return pa.table({name: [c.next() for _ in range(count)] for name, c in columns.items()}, pa.schema(fields))
