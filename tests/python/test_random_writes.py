"""The random test, with the package in the command's place."""

import pytest

from e2e import test_random_writes as suite
from support.indexes import KINDS, on
from support.own_indexes import Dictionary
from support.package import Package
from support.samples import THOROUGH

SEEDS = suite.SEEDS if THOROUGH else 4


@pytest.fixture
def grebe(tmp_path):
    return Package(tmp_path, Dictionary(is_global=False))


@pytest.mark.parametrize("seed", range(1, SEEDS + 1))
def test_random_writes(table, seed):
    suite.test_random_writes(table, seed)


@on([Dictionary.name, *(KINDS if THOROUGH else ["memory"])])
@pytest.mark.parametrize("seed", range(max(SEEDS // 12, 2)))
def test_random_writes_on_an_index(table, seed):
    suite.test_random_writes_on_every_index(table, seed)
