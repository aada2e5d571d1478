"""Hudi reads what the random tests leave, when they run through the Python package and when they run on S3."""

import pytest

from e2e import test_random_writes as suite
from support.indexes import IndexedTable
from support.package import Package
from support.s3_table import MirroringGrebe, for_hudi
from support.samples import THOROUGH
from support.spark import needs_newest_release
from support.table import Table

pytestmark = [needs_newest_release, pytest.mark.parametrize("seed", range(8 if THOROUGH else 2))]


def run_both(grebe, place, servers, seed, read):
    """Seeds take turns in the type of table, so any sample of the cases has both types and both tests."""
    table = Table(grebe, place("plain"))
    suite.test_random_writes(table, seed)
    suite.check_outcome(table, read(table))
    table = IndexedTable(grebe, place("indexed"), "record", servers)
    suite.test_random_writes_on_every_index(table, seed + 1)
    suite.check_outcome(table, read(table))


def test_from_python(spark, servers, tmp_path, seed):
    run_both(Package(tmp_path), tmp_path.joinpath, servers, seed, spark.read)


def test_on_s3(spark, s3, servers, tmp_path, seed):
    spark.use_bucket(s3)
    grebe = MirroringGrebe(tmp_path, s3)
    run_both(grebe, grebe.mirror, servers, seed, lambda table: spark.read(for_hudi(table)))
