"""The random test, with each write cut into a cluster's tasks. tests/spark runs some of it on Spark itself."""

import pytest

from e2e import test_random_writes as suite
from support.cluster import Cluster
from support.indexes import KINDS, on
from support.samples import THOROUGH

SEEDS = suite.SEEDS if THOROUGH else 4


@pytest.fixture
def grebe(tmp_path):
    return Cluster(tmp_path)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_writes(table, seed):
    suite.test_random_writes(table, seed)


@on([kind for kind in KINDS if kind != "memory"] if THOROUGH else ["global-bloom", "bucket", "record", "redis"])
@pytest.mark.parametrize("seed", range(max(SEEDS // 12, 2)))
def test_random_writes_on_an_index(table, seed):
    suite.test_random_writes_on_every_index(table, seed)
