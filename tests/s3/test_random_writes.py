"""The random tests of tests/e2e, on S3. GREBE_THOROUGH=1 runs as many seeds as they do."""

import pytest

from e2e import test_random_writes as local
from support.indexes import KINDS, on
from support.samples import THOROUGH


@pytest.mark.parametrize("seed", range(local.SEEDS) if THOROUGH else [2])
def test_random_writes(table, seed):
    local.test_random_writes(table, seed)


@on(KINDS if THOROUGH else ["record"])
@pytest.mark.parametrize("seed", [0, 1] if THOROUGH else [1])
def test_random_writes_on_every_index(table, seed):
    local.test_random_writes_on_every_index(table, seed)
