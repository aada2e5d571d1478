"""Write the reference workload: an orders table and four change batches, as Parquet.

usage: python -m bench.workload DIR [--rows N] [--keys uuid|ordered] [--columns N] [--seed S]

Key order_id, partition field day (10 days of equal size), ordering field updated_at.

  base.parquet      N rows, in arrival order
  recent.parquet    N/100 rows: 80% updates to the newest 5% of orders, 20% new orders
  scatter.parquet   N/100 updates, spread evenly over the table
  trickle.parquet   100 updates, spread evenly over the table
  overhaul.parquet  as scatter, but every column other than the key and the partition is drawn afresh

An update is a whole row, as change data capture delivers it. Except in overhaul, status,
amount and updated_at differ from the stored row, and the other columns repeat it.
"""

import argparse
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

KEY, PARTITION, ORDERING = "order_id", "day", "updated_at"
COLUMNS = 10
DAYS = 10
START_US = 1_767_225_600_000_000  # 2026-01-01 UTC
DAY_US = 86_400_000_000
STATUSES = ["created", "paid", "packed", "shipped", "delivered"]
WORDS = [
    "leave",
    "parcel",
    "at",
    "front",
    "door",
    "gate",
    "ring",
    "twice",
    "call",
    "before",
    "noon",
    "fragile",
    "gift",
    "wrap",
    "no",
    "invoice",
    "reception",
    "desk",
    "weekend",
    "only",
    "evening",
    "delivery",
    "locker",
    "neighbour",
    "signature",
]


@dataclass(frozen=True)
class Shape:
    keys: str
    columns: int

    def rows(self, reference_rows: int) -> int:
        """Every table has the same number of values."""
        return reference_rows * COLUMNS // self.columns


TABLES = {"reference": Shape("uuid", COLUMNS), "ordered": Shape("ordered", COLUMNS), "wide": Shape("uuid", 100)}


def with_column(rows: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, values)


def pick(rng: np.random.Generator, values: list[str], count: int) -> pa.Array:
    return pa.array(values).take(rng.integers(0, len(values), count))


def uuids(rng: np.random.Generator, count: int) -> pa.Array:
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)
    text = digits[rng.integers(0, 16, (count, 36), dtype=np.uint8)]
    text[:, [8, 13, 18, 23]] = ord("-")
    fixed = pa.FixedSizeBinaryArray.from_buffers(pa.binary(36), count, [None, pa.py_buffer(text)])
    return fixed.cast(pa.binary()).cast(pa.string())


def orders(rng: np.random.Generator, first: int, count: int, total: int, keys: str) -> pa.Table:
    number = np.arange(first, first + count)
    position = np.minimum(number, total - 1) / total * DAYS
    created = pa.array(START_US + (position * DAY_US).astype(np.int64), pa.timestamp("us", "UTC"))
    ordered = pc.utf8_lpad(pa.array(number).cast(pa.string()), 12, "0")
    return pa.table(
        {
            "order_id": uuids(rng, count) if keys == "uuid" else ordered,
            "customer_id": rng.integers(1, total // 10 + 2, count),
            "status": pick(rng, STATUSES, count),
            "amount": rng.integers(100, 100_000, count) / 100,
            "quantity": rng.integers(1, 20, count, dtype=np.int32),
            "city": pick(rng, [f"city-{i:04}" for i in range(2000)], count),
            "note": pc.binary_join_element_wise(*(pick(rng, WORDS, count) for _ in range(6)), " "),
            "created_at": created,
            "updated_at": created,
            "day": pa.array([f"2026-01-{d + 1:02}" for d in range(DAYS)]).take(position.astype(int)),
        }
    )


def updates(rng: np.random.Generator, base: pa.Table, lowest: int, count: int) -> pa.Table:
    rows = base.take(lowest + rng.choice(len(base) - lowest, count, replace=False))
    later = pc.add(rows["updated_at"], pa.scalar(DAYS * DAY_US, pa.duration("us")))
    changed = {
        "status": pick(rng, ["returned", "refunded"], count),
        "amount": pc.add(rows["amount"], 1.0),
        "updated_at": later,
    }
    return pa.table({name: changed.get(name, rows[name]) for name in rows.column_names})


def widen(rng: np.random.Generator, rows: pa.Table, columns: int) -> pa.Table:
    """Adds attributes up to `columns`: in turn a count, a price, a category and a mostly null number."""
    count = len(rows)
    makers: list[Callable[[], pa.Array]] = [
        lambda: pa.array(rng.integers(0, 1000, count, dtype=np.int32)),
        lambda: pa.array(rng.integers(100, 100_000, count) / 100),
        lambda: pick(rng, WORDS, count),
        lambda: pa.array(rng.integers(0, 1 << 40, count), mask=rng.random(count) < 0.8),
    ]
    for number, make in zip(range(rows.num_columns, columns), itertools.cycle(makers)):
        rows = rows.append_column(f"attribute_{number}", make())
    return rows


def overhaul(rng: np.random.Generator, base: pa.Table, count: int) -> pa.Table:
    kept = updates(rng, base, 0, count)
    fresh = widen(rng, orders(rng, 0, count, count, "ordered"), base.num_columns)
    return pa.table({name: (kept if name in (KEY, PARTITION, ORDERING) else fresh)[name] for name in base.column_names})


def write_workload(folder: Path, total: int, keys: str = "uuid", columns: int = COLUMNS, seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    batch = total // 100
    base = widen(rng, orders(rng, 0, total, total, keys), columns)
    new = widen(rng, orders(rng, total, batch // 5, total, keys), columns)
    files = {
        "base": base,
        "recent": pa.concat_tables([updates(rng, base, total - total // 20, batch - len(new)), new]),
        "scatter": updates(rng, base, 0, batch),
        "trickle": updates(rng, base, 0, 100),
        "overhaul": overhaul(rng, base, batch),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in files.items():
        pq.write_table(table, folder / f"{name}.parquet", compression="snappy")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the reference workload.")
    parser.add_argument("dir", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--keys", choices=["uuid", "ordered"], default="uuid")
    parser.add_argument("--columns", type=int, default=COLUMNS)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    write_workload(args.dir, args.rows, args.keys, args.columns, args.seed)


if __name__ == "__main__":
    main()
