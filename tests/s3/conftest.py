import pytest

from support.indexes import SERVED, IndexedTable
from support.s3_relay import Relay
from support.s3_table import MirroringGrebe
from support.table import Table


@pytest.fixture
def grebe(s3, tmp_path):
    return MirroringGrebe(tmp_path, s3)


@pytest.fixture
def table(request, grebe, servers):
    """As in the other suites, but on S3. Its `path` is a copy for the tests' own readers."""
    path = grebe.mirror("table")
    if not hasattr(request, "param"):
        return Table(grebe, path)
    if request.param in SERVED:
        servers(request.param).reset()
    return IndexedTable(grebe, path, request.param, servers)


@pytest.fixture
def relay(s3):
    with Relay(s3.server) as relay:
        yield relay
