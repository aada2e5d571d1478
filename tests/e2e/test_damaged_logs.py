"""Damage that leaves a log well formed, which Hudi reads without a word. python/test_damage.py sweeps the rest."""

import dataclasses

import pytest

from support import layout, logs
from support.rows import assert_same_rows
from support.samples import KEEPING_LOGS, SETTINGS, batch

on_both_layouts = pytest.mark.parametrize("version", [6, 9])
of_either_writer = pytest.mark.parametrize("sealed", [True, False], ids=["ours", "another's"])


def log_of_two_blocks(table, version, sealed):
    """Its deletes come before its rows."""
    table.upsert(batch(("a", "p", 1, "x"), ("b", "p", 1, "x")), *SETTINGS, *KEEPING_LOGS, "--table-version", version)
    change = batch(("a", "p", 2, "y"), ("b", "p", 2, "y")).append_column("_hoodie_is_deleted", [[False, True]])
    table.upsert(change)
    ((log,),) = layout.live_slices(table.path).values()
    blocks = logs.read_blocks(log.path)
    assert [block.kind for block in blocks] == [logs.DELETES, logs.PARQUET]
    if not sealed:
        blocks = [with_header(block, logs.SEAL, "?" * len(block.header[logs.SEAL])) for block in blocks]
    log.path.write_bytes(b"".join(block.encoded() for block in blocks))
    assert_same_rows(table.read(), batch(("a", "p", 2, "y")))
    return log.path, blocks


def with_header(block, key, text):
    return dataclasses.replace(block, header=block.header | {key: text})


def check_named(grebe, table, path):
    before = layout.data_paths(table.path)
    for command in (("read", table.path), ("get", table.path, "a"), ("compact", table.path)):
        assert path.name in grebe.fails(*command)
    assert layout.data_paths(table.path) == before


@on_both_layouts
@of_either_writer
def test_a_log_cut_between_blocks(grebe, table, version, sealed):
    path, blocks = log_of_two_blocks(table, version, sealed)
    path.write_bytes(blocks[0].encoded())
    check_named(grebe, table, path)


@on_both_layouts
@of_either_writer
def test_a_time_of_no_commit_in_the_headers(grebe, table, version, sealed):
    path, blocks = log_of_two_blocks(table, version, sealed)
    wrong = [with_header(block, logs.INSTANT, "3" + block.instant[1:]) for block in blocks]
    for damaged in (wrong, [wrong[0], blocks[1]], [blocks[0], wrong[1]]):
        path.write_bytes(b"".join(block.encoded() for block in damaged))
        check_named(grebe, table, path)


@on_both_layouts
def test_another_key_among_the_deletes(grebe, table, version):
    path, blocks = log_of_two_blocks(table, version, sealed=True)
    blocks[0].content = blocks[0].content.replace(b"\x02b", b"\x02c")
    path.write_bytes(b"".join(block.encoded() for block in blocks))
    check_named(grebe, table, path)
