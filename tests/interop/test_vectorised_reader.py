"""Spark's vectorised Parquet reader on spliced files. It alone of our readers skips pages by the column index."""

import functools
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from support import generate
from support.audit import plant_wrong_bound
from support.command import options
from support.model import SHAPES, Model
from support.pages import Layout
from support.rows import assert_same_rows
from support.samples import numbered, write_times

PUSHDOWN = "spark.sql.parquet.filterPushdown"
SAMPLES = {
    "overflowing dictionaries": {"grebe.parquet.dictionary.size": 400},
    "delta encodings": {"grebe.parquet.delta.encodings": True, "hoodie.parquet.compression.codec": "snappy"},
    "row groups": {"grebe.parquet.row.group.rows": 150, "hoodie.parquet.dictionary.enabled": False},
}


@pytest.fixture(autouse=True)
def vectorised(spark):
    """Reading a Hudi table can leave these off for the whole session."""
    for name in ("enableVectorizedReader", "enableNestedColumnVectorizedReader"):
        spark.session.conf.set(f"spark.sql.parquet.{name}", True)


def plan_of(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


def selections(spark, path, conditions, pushdown):
    """The rows that each condition selects, labelled with it."""
    spark.session.conf.set(PUSHDOWN, pushdown)
    try:
        frame = spark.session.read.parquet(str(path))
        # Other columns than the filtered one must skip the same rows, although their pages end elsewhere.
        shown = [name for name in frame.columns[-3:] if name != "id"]
        parts = [frame.where(c).select(sql.lit(str(c)).alias("condition"), "id", *shown) for c in conditions]
        assert "Batched: true" in plan_of(parts[0])
        return spark.collect(functools.reduce(DataFrame.union, parts))
    finally:
        spark.session.conf.unset(PUSHDOWN)


def check_pushdown(spark, path, conditions):
    expected = selections(spark, path, conditions, pushdown=False)
    assert len(expected) > 0
    assert_same_rows(selections(spark, path, conditions, pushdown=True), expected, "Spark, with pushdown,")


def random_conditions(spark, random, path):
    rows = pq.ParquetFile(path).read()
    types = spark.session.read.parquet(str(path)).schema
    for name in ["id", *(name for name, _ in generate.FLAT_FIELDS)]:
        column, values = sql.col(name), rows[name].drop_null().to_pylist()
        value = sql.lit(random.choice(values or [None])).cast(types[name].dataType)
        yield column == value
        yield random.choice([column <= value, column > value, column.isNull()])


@pytest.mark.parametrize("sample", SAMPLES)
def test_spliced_files(spark, table, sample):
    random = Random(sample)
    model = Model(random, SHAPES["unpartitioned"], generate.ALL_FIELDS)
    flags = options(SAMPLES[sample] | {"grebe.parquet.page.rows": 20})
    model.write(table, "upsert", model.new_rows(500), *model.flags(), *flags)
    for _ in range(8):
        model.write_random(table)
    assert model.write(table, "upsert", model.changed(model.some_rows(5), steps=[1]))["pages_copied"] > 0
    (file,) = table.live_files()
    if sample == "overflowing dictionaries":
        assert any(chunk.overflows_dictionary() for chunk in Layout(file.path).chunks())

    whole = spark.session.read.parquet(str(file.path))
    assert "Batched: true" in plan_of(whole)
    assert_same_rows(spark.collect(whole), model.table(), "Spark")
    check_pushdown(spark, file.path, list(random_conditions(spark, random, file.path)))


def test_a_dictionary_that_overflows_in_the_middle_of_a_chunk(spark, table):
    """The pages after the changed ones could be copied, were it not that they would then follow plain pages."""
    keys, values = numbered(0, 2000), [f"common-{n % 3}" for n in range(2000)]
    flags = options({"grebe.parquet.page.rows": 100, "grebe.parquet.dictionary.size": 500})
    table.upsert(pa.table({"id": keys, "v": values}), "--key", "id", *flags)
    values[900:1100] = (f"rare-{n}" for n in range(200))
    table.upsert(pa.table({"id": keys[900:1100], "v": values[900:1100]}))
    (file,) = table.live_files()
    assert Layout(file.path).chunks("v")[0].overflows_dictionary()
    assert_same_rows(spark.collect(spark.session.read.parquet(str(file.path))), pa.table({"id": keys, "v": values}))
    check_pushdown(spark, file.path, [sql.col("v") == value for value in ("common-1", "rare-0", "rare-199")])


def test_our_own_zstd_frames(spark, table):
    rows = write_times(table)
    (file,) = table.live_files()
    assert Layout(file.path).strided_columns() >= {"at", "counter"}
    assert_same_rows(spark.collect(spark.session.read.parquet(str(file.path))), rows, "Spark")


def test_a_wrong_column_index_would_show(spark, table):
    rows = pa.table({"id": numbered(0, 300), "a": [0] * 300, "b": [0] * 300, "n": [*range(299), 1_000_003]})
    table.upsert(rows, "--key", "id", "-o", "grebe.parquet.page.rows=100")
    (file,) = table.live_files()
    conditions = [sql.col("n") == 1_000_003]
    check_pushdown(spark, file.path, conditions)
    plant_wrong_bound(file.path, 1_000_003, "column index")
    with pytest.raises(AssertionError, match="misses 1 of 1 rows"):
        check_pushdown(spark, file.path, conditions)
