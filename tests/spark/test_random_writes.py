"""The random test on Spark, with an executor killed in the middle of a write. Hudi then reads the table."""

import pytest

from e2e import test_random_writes as suite
from support.indexes import KINDS, on
from support.samples import THOROUGH

ROUNDS = ["merge", "tag"]


@pytest.mark.parametrize("seed", range(8) if THOROUGH else [0])
def test_random_writes(table, hudi, seed):
    table.grebe.kills = {1 + seed % 3: ROUNDS[seed // 2 % 2]}
    suite.test_random_writes(table, seed)
    suite.check_outcome(table, hudi(table.path))


@on([kind for kind in KINDS if kind != "memory"] if THOROUGH else ["record"])
def test_random_writes_on_an_index(table, hudi):
    table.grebe.kills = {1: "index" if table.kind in ("record", "redis", "mysql") else "merge"}
    suite.test_random_writes_on_every_index(table, 1)
    suite.check_outcome(table, hudi(table.path))
