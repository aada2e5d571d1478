"""The Bloom index: its filters, its options, and what a lookup saves."""

import pyarrow as pa
import pytest

from support import bloom
from support.command import options
from support.paths import sanitizers
from support.readers import check_rows, check_table
from support.rows import tuples
from support.samples import NO_PACKING, SETTINGS, counts, keyed, numbered, random_text, varied_keys

ENTRIES = "hoodie.index.bloom.num_entries"
TYPE = "hoodie.bloom.index.filter.type"
FPP = "hoodie.index.bloom.fpp"
HEADROOM = "grebe.bloom.headroom"
CHECKSUMS_KEY = b"grebe.keys"
fpp_spellings = pytest.mark.parametrize("fpp_name", [FPP, "hoodie.bloom.index.fpp"])
limit_spellings = pytest.mark.parametrize(
    "limit_name", ["hoodie.bloom.index.filter.dynamic.max.entries", "hoodie.bloom.index.filter.dynamic"]
)


def load(table, keys, settings):
    """Loads one file and returns its path."""
    table.upsert(keyed(keys), *SETTINGS, *options(settings))
    (file,) = table.live_files()
    return file.path


def hide_footer_entry(path, key):
    assert key in bloom.footer(path)
    path.write_bytes(path.read_bytes().replace(key, key.upper()))


def assert_filter_is_hudis(path, *sizing):
    assert bloom.footer(path)[bloom.FILTER_KEY] == bloom.Filter.build(bloom.keys_of(path), *sizing).text()


def false_positive_rate(path, probes):
    return bloom.filter_of(path).may_hold(random_text(probes, 16, seed=99).to_pylist()).mean()


@pytest.fixture
def ten_files(table):
    """Files of ordered keys, so that their ranges are apart. Only even numbers are stored."""
    for start in range(0, 10_000, 1000):
        table.insert(keyed(numbered(start, start + 1000)[::2]), *SETTINGS, *NO_PACKING)
    return table


@pytest.mark.parametrize(("settings", "room"), [({}, 1.5), ({HEADROOM: 1}, 1), ({HEADROOM: 3}, 3)])
def test_by_default_a_filter_fits_its_file(table, settings, room):
    path = load(table, varied_keys(20_000), settings)
    found = bloom.filter_of(path)
    assert (found.keys_per_row, found.counter, len(found.rows)) == (20_000 * room, 20_000, 1)
    assert_filter_is_hudis(path, found.keys_per_row, 1e-5, found.keys_per_row)


def test_key_bounds_are_in_javas_order(table):
    entries = bloom.footer(load(table, ["z", "中", "！", "😀"], {}))
    assert (entries[bloom.MIN_KEY].decode(), entries[bloom.MAX_KEY].decode()) == ("z", "！")
    for key in ("！", "😀"):
        assert counts(table.upsert(keyed([key]), *NO_PACKING)) == {"updated": 1}


@fpp_spellings
@pytest.mark.parametrize("fpp", [0.01, 0.001])
def test_the_measured_error_rate_is_the_configured_one(table, fpp_name, fpp):
    path = load(table, random_text(50_000, 16), {fpp_name: fpp, HEADROOM: 1})
    assert false_positive_rate(path, 200_000) == pytest.approx(fpp, rel=0.25)


def test_the_default_error_rate_holds_in_a_huge_file(table):
    count = 1_000_000 if sanitizers() else 10_000_000
    path = load(table, random_text(count, 16), {"hoodie.parquet.max.file.size": 1 << 31, HEADROOM: 1})
    assert false_positive_rate(path, 1_000_000) <= 2.5e-5  # Ten are expected; over 25 has odds of 1 in 50,000.


def test_hudis_default_sizing_saturates(table):
    path = load(table, random_text(1_000_000, 16), {ENTRIES: 60_000, FPP: 1e-9})
    assert false_positive_rate(path, 10_000) > 0.95
    assert counts(table.upsert(keyed(random_text(10, 16, seed=5)), *NO_PACKING)) == {"inserted": 10}


@fpp_spellings
@pytest.mark.parametrize("count", [1, 100, 700])
def test_a_simple_filter(table, fpp_name, count):
    path = load(table, varied_keys(count), {TYPE: "SIMPLE", ENTRIES: 100, fpp_name: 1e-6})
    assert bloom.TYPE_KEY not in bloom.footer(path)
    assert_filter_is_hudis(path, 100, 1e-6)


@limit_spellings
@pytest.mark.parametrize(("count", "rows"), [(100, 1), (101, 2), (400, 4), (401, 4), (3000, 4)])
def test_a_dynamic_filter_grows_as_hudis_does(table, limit_name, count, rows):
    path = load(table, varied_keys(count), {TYPE: "DYNAMIC_V0", ENTRIES: 100, limit_name: 350, FPP: 1e-6})
    assert len(bloom.filter_of(path).rows) == rows
    assert_filter_is_hudis(path, 100, 1e-6, 350)
    assert counts(table.upsert(keyed(varied_keys(count), ts=2), *NO_PACKING)) == {"updated": count}


@limit_spellings
def test_a_limit_alone_selects_hudis_rows_of_60000(table, limit_name):
    assert_filter_is_hudis(load(table, varied_keys(50), {limit_name: 200_000}), 60_000, 1e-5, 200_000)


def test_filter_options_are_remembered(table):
    load(table, ["a"], {TYPE: "SIMPLE", ENTRIES: 77, FPP: 0.001})
    table.upsert(keyed(["b"]))
    table.upsert(keyed(["c", "d"], "q"))
    for file in table.live_files():
        assert_filter_is_hudis(file.path, 77, 0.001)


def test_a_filter_keeps_its_rate_as_its_file_grows(table):
    keys = random_text(40_000, 16)
    load(table, keys[:1000], {FPP: 0.001})
    for start in range(1000, 40_000, 3000):
        table.upsert(keyed(keys[start : start + 3000]))
        (file,) = table.live_files()
        assert false_positive_rate(file.path, 50_000) < 0.0016
    check_table(table, keyed(keys))


@pytest.mark.parametrize(
    "settings",
    [{}, {"hoodie.bloom.index.use.treebased.filter": False}, {"hoodie.bloom.index.parallelism": 1}],
    ids=lambda settings: next(iter(settings), "defaults"),
)
def test_lookup_prunes_by_range_then_by_filter(ten_files, settings):
    stored, absent = numbered(2500, 2501), numbered(7501, 7502)
    index = ten_files.upsert(keyed(stored + absent, ts=2), *options(settings))["index"]
    expected = {"files_considered": 10, "files_pruned_by_range": 8, "filters_checked": 2, "files_scanned": 1}
    assert {name: index[name] for name in expected} == expected
    assert (index["kind"], index["false_positives"], index["hit_rate"]) == ("bloom", 0, 0.5)


def test_ranges_are_searched_alike_with_and_without_the_tree(table):
    """There are enough files for the search to pay. The batch holds some bounds, and keys just outside others."""
    for start in range(0, 4000, 100):
        table.insert(keyed(numbered(start + 10, start + 20)), *SETTINGS, *NO_PACKING)
    keys = [numbered(n, n + 1)[0] for n in (3919, 9, 10, 119, 220, 309, 2015, 9999)]
    for tree in (True, False):
        report = table.delete(keyed(keys, ts=0), *options({"hoodie.bloom.index.use.treebased.filter": tree}))
        assert counts(report) == {"stale": 4}
        assert (report["index"]["files_pruned_by_range"], report["index"]["files_scanned"]) == (36, 4)


def test_range_pruning_can_be_turned_off(ten_files):
    report = ten_files.upsert(keyed(numbered(2500, 2501)), "-o", "hoodie.bloom.index.prune.by.ranges=false")
    assert counts(report) == {"updated": 1}
    assert [report["index"][name] for name in ("files_pruned_by_range", "filters_checked", "files_scanned")] == [
        0,
        10,
        1,
    ]


def test_other_partitions_are_not_considered(ten_files):
    assert ten_files.upsert(keyed(numbered(0, 10), "q"))["index"]["files_considered"] == 0


def test_false_positives_cost_a_scan_and_no_row(table):
    stored, absent = numbered(0, 40_000)[::2], numbered(0, 400)[1::2]
    path = load(table, stored, {FPP: 0.2, HEADROOM: 1})
    expected = bloom.filter_of(path).may_hold(absent).sum()
    report = table.upsert(keyed(absent))
    assert report["index"]["false_positives"] == expected > 10
    assert counts(report) == {"inserted": len(absent)}
    check_table(table, keyed(stored + absent))


def test_false_positives_are_counted_among_many_stored_keys(table):
    """Once the first keys have passed, the rest are looked for in the file before the filter is asked."""
    stored, absent = numbered(0, 40_000)[::2], numbered(0, 8000)[1::2]
    path = load(table, stored, {FPP: 0.002, HEADROOM: 1})
    expected = bloom.filter_of(path).may_hold(absent).sum()
    report = table.upsert(keyed(stored[:500] + absent, ts=2))
    assert report["index"]["false_positives"] == expected > 0
    assert counts(report) == {"updated": 500, "inserted": len(absent)}


def test_lookup_really_goes_by_the_filter(ten_files):
    key = numbered(2500, 2501)[0]
    (path,) = ten_files.locate(key)["path"].to_pylist()
    bloom.plant_empty_filter(ten_files.path / path)
    hide_footer_entry(ten_files.path / path, CHECKSUMS_KEY)
    assert len(ten_files.locate(key)) == 0
    with pytest.raises(AssertionError, match="denies a key"):
        bloom.check_footer(ten_files.path / path)


@pytest.mark.parametrize("damage", ["absent", "not base64", "bad header", "unknown type", "bits lost", "wrong bound"])
def test_an_unusable_filter_means_maybe(table, damage):
    path = load(table, numbered(0, 100), {})
    text = bloom.footer(path)[bloom.FILTER_KEY]
    if damage == "absent":
        hide_footer_entry(path, bloom.FILTER_KEY)
    elif damage == "bits lost":
        bloom.plant_empty_filter(path)
    elif damage == "wrong bound":
        bloom.replace_footer_entry(path, bloom.MAX_KEY, numbered(1, 2)[0].encode())
    elif damage == "unknown type":
        bloom.replace_footer_entry(path, bloom.TYPE_KEY, b"DYNAMIC_V7")
    else:
        bloom.replace_footer_entry(path, bloom.FILTER_KEY, (b"?" if damage == "not base64" else b"A") * len(text))
    if damage not in ("bits lost", "wrong bound"):
        hide_footer_entry(path, CHECKSUMS_KEY)  # As in Hudi's files, where only the form can show the damage.
    assert counts(table.upsert(keyed(numbered(5, 6)), *NO_PACKING)) == {"updated": 1}
    check_table(table, keyed(numbered(0, 100)))


@pytest.mark.parametrize(
    "setting",
    [
        "hoodie.bloom.index.bucketized.checking=false",
        "hoodie.bloom.index.keys.per.bucket=1000",
        "hoodie.bloom.index.use.caching=false",
        "hoodie.bloom.index.input.storage.level=MEMORY_ONLY",
    ],
)
def test_options_that_only_tune_spark_get_a_note(grebe, table, setting):
    result = grebe.run("upsert", table.path, table.file_of(keyed(["a"])), *SETTINGS, "-o", setting)
    assert setting.split("=")[0] in result.stderr
    check_rows(table, keyed(["a"]))


def test_the_bloom_index_always_writes_its_filter(table):
    bloom.check_footer(load(table, ["a"], {"hoodie.index.type": "BLOOM", "hoodie.parquet.bloom.filter.enabled": False}))


def test_get_and_locate(ten_files):
    ten_files.upsert(pa.concat_tables([keyed(numbered(0, 1), "q", v="other"), keyed(numbered(4000, 4001), v="new")]))
    ten_files.delete(keyed(numbered(6000, 6001)))
    keys = [numbered(number, number + 1)[0] for number in (0, 1, 4000, 6000)]
    assert tuples(ten_files.get(*keys), "id", "part", "v") == [
        (keys[0], "p", "x"),
        (keys[0], "q", "other"),
        (keys[2], "p", "new"),
    ]
    found = [
        (key, partition, file_id, ten_files.path / path)
        for key, partition, file_id, path in tuples(ten_files.locate(*keys), "key", "partition", "file_id", "path")
    ]
    expected = [
        (key, file.partition, file.file_id, file.path)
        for file in ten_files.live_files()
        for key in bloom.keys_of(file.path)
        if key in keys
    ]
    assert found == sorted(expected)


def test_get_many_composite_keys_from_a_file(table):
    rows = pa.table({"a": range(5000), "b": random_text(5000, 8), "v": range(5000)})
    table.upsert(rows, "--key", "a,b", "-o", "hoodie.parquet.max.file.size=50000")
    wanted = rows.take(list(range(0, 5000, 7)))
    found = table.get("--keys", table.file_of(wanted.select(["b", "a"])))
    assert found.sort_by("a").to_pylist() == wanted.to_pylist()
