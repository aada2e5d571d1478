"""Statistics, advice and the hint, from Python."""

import pyarrow as pa
import pytest

from grebe import NotFoundError, Table, UsageError
from support.samples import KEYWORDS, keyed, numbered, random_text, spread


def test_reports_and_pages_are_the_commands(table, tmp_path):
    own, sample = Table(table.path, **KEYWORDS), spread(numbered(90, 110), 3)
    ours, theirs = tmp_path / "ours.html", tmp_path / "theirs.html"
    with pytest.raises(NotFoundError, match="describe one"):
        own.index_advise()
    described = own.index_advise(files=50_000, batch_rows=10, servers=["hbase", "redis"])
    assert described == table.index("advise", "--files", 50_000, "--batch-rows", 10, "--servers", "hbase,redis")
    own.upsert(spread(numbered(0, 100), 3))
    assert own.index_stats(html=ours) == table.index("stats", "--html", theirs)
    assert ours.read_text() == theirs.read_text()
    file = table.file_of(sample)
    advice = table.index("advise", file, "--html", theirs)
    assert own.index_advise(sample, html=ours) == own.index_advise(file) == advice
    assert ours.read_text() == theirs.read_text() and advice["batch"]["hit_rate"] == 0.5
    with pytest.raises(UsageError, match="ordered"):
        own.index_advise(sample, key_order="up")


def test_the_hint_is_logged(table, caplog):
    own = Table(table.path, **KEYWORDS, index="global-simple")
    own.insert(
        pa.concat_tables([keyed(random_text(500_000, 8, seed), str(seed)) for seed in range(2)] + [keyed(["a"])])
    )
    assert caplog.messages == []
    own.upsert(keyed(["a"]))
    (hint,) = caplog.messages
    assert "read the keys of 3 files, and found keys of the batch in 1; `grebe index advise`" in hint
