"""Logged writes, compaction, cleaning and archiving: killed or failed at each step, and watched by readers.
Without GREBE_THOROUGH=1, every fifth step stands for all."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support import layout
from support.command import options
from support.interrupt import Stepped, fail_at_step, kill_at_step
from support.readers import read_hudi_rs
from support.rows import assert_same_rows, tuples
from support.samples import EAGER_SERVICES, KEEPING_LOGS, SETTINGS, THOROUGH, batch, counts, keyed, numbered

STRIDE = 1 if THOROUGH else 5
OLD = batch(("a", "p", 2, "x"), ("b", "p", 1, "x"), ("cold", "q", 1, "x"))
CHANGE = batch(("a", "p", 3, "y"), ("b", "p", 3, "y")).append_column("_hoodie_is_deleted", [[False, True]])
NEW = batch(("a", "p", 3, "y"), ("cold", "q", 1, "x"))
LAST = batch(("a", "p", 4, "z"), ("b", "p", 4, "z"), ("cold", "q", 1, "x"))
SERVICES = options({"hoodie.compact.inline": True} | EAGER_SERVICES)


def load(table, version, index):
    table.upsert(
        pa.concat_tables([keyed(["a"]), OLD[1:]]),
        *SETTINGS,
        *KEEPING_LOGS,
        "--table-version",
        version,
        "--index",
        index,
    )
    table.upsert(OLD[:1])


def check_readers(table):
    """Every reader finds the old rows, or every reader the new ones. Returns which."""
    stored = table.stored()
    changed = ("b",) not in tuples(stored, "id")
    for rows in (stored, table.read(), table.get("a", "b", "cold")):
        assert_same_rows(rows, NEW if changed else OLD)
    return changed


def check_next_write(table, changed):
    """It finishes or undoes what was left, so that nothing but live files remains."""
    report = table.upsert(LAST[:2], "-o", "hoodie.write.set.null.for.missing.columns=true", *SERVICES)
    assert counts(report) == ({"updated": 1, "inserted": 1} if changed else {"updated": 2})
    assert layout.pending_instants(table.path) == []
    for action in ("clean", "rollback"):
        assert {*layout.instants(table.path, f"{action}.requested")} <= {*layout.instants(table.path, action)}
    assert_same_rows(table.stored(), LAST)
    assert table.index("verify")["clean"]
    assert layout.data_paths(table.path) == {file.path for file in (*table.live_files(), *layout.live_logs(table.path))}
    if not layout.has_completions(table.path):
        assert_same_rows(read_hudi_rs(table.path), LAST, "hudi-rs")


@pytest.mark.parametrize(("version", "index"), [(6, "record"), (9, "bloom")])
def test_a_write_and_its_services_killed_at_each_step(grebe, table, version, index):
    load(table, version, index)
    change, outcomes, caught = table.file_of(CHANGE), [], set()
    for step in itertools.count(0, STRIDE):
        victim = table.clone()
        if not kill_at_step(grebe, step, "upsert", victim.path, change, *SERVICES):
            break
        caught |= {entry["action"] for entry in victim.log() if entry["state"] != "completed"}
        outcomes.append(check_readers(victim))
        if step % 3:  # A service may be the first to meet the remains.
            (victim.compact, victim.clean)[step % 3 - 1](*SERVICES)
        check_next_write(victim, outcomes[-1])
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}
    assert caught == {"deltacommit", "compaction", "clean"}
    assert layout.commits(victim.path)[0] > layout.commits(table.path)[-1]


def test_a_write_and_its_services_meet_an_error_at_each_step(grebe, table):
    load(table, 8, "bloom")
    change, outcomes = table.file_of(CHANGE), set()
    for step in itertools.count(0, STRIDE):
        victim = table.clone()
        if (status := fail_at_step(grebe, step, "upsert", victim.path, change, *SERVICES)) is None:
            break
        changed = ("b",) not in tuples(victim.stored(), "id")
        outcomes.add((status, changed))
        check_next_write(victim, changed)
    assert {(1, False), (0, True)} <= outcomes and (0, False) not in outcomes


@pytest.mark.parametrize(("version", "compacts"), [(6, False), (9, True)])
def test_a_rollback_killed_at_each_step(grebe, table, version, compacts):
    load(table, version, "record")
    instant = table.upsert(CHANGE)["instant"]
    instant = table.compact()["instants"][0] if compacts else instant
    for step in itertools.count(0, STRIDE):
        victim = table.clone()
        was_killed = kill_at_step(grebe, step, "rollback", victim.path, instant)
        changed = check_readers(victim)
        assert changed == (compacts or instant in layout.commits(victim.path))
        check_next_write(victim, changed)
        if not was_killed:
            break
    assert step > STRIDE and instant not in layout.commits(victim.path)


def test_readers_at_each_step_of_a_write_and_its_services(grebe, table):
    load(table, 6, "record")
    with Stepped(grebe, "upsert", table.path, table.file_of(CHANGE), *SERVICES, "--threads", 1) as write:
        outcomes = [check_readers(table) for step in write.steps() if step % STRIDE == 0]
        assert write.finish() == (0, "")
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


@pytest.mark.parametrize(("version", "kind"), [(6, "mor"), (9, "mor"), (6, "cow")])
def test_a_reader_beside_a_busy_writer_sees_one_commit_or_fails(grebe, table, version, kind):
    """With one version retained, a reader may lose its files. It must then say so, and never give other rows."""
    keys = numbered(0, 20)

    def write(ts):
        rows = pa.concat_tables([keyed(keys, part, ts) for part in "pqrs"])
        table.upsert(rows, *SETTINGS, "--type", kind, "--table-version", version, *SERVICES)

    def read():
        with grebe.start("read", table.path, "--columns", "ts") as process:
            out, message = process.communicate()
        assert process.returncode == 0 or (process.returncode == 1 and table.path.name in message.decode())
        if process.returncode == 0:
            values = out.split()[1:]
            assert len(values) == 4 * len(keys) and len(set(values)) == 1
            seen.append(int(values[0]))

    write(0)
    seen = []
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [write(ts) for ts in range(1, 16)])
        while not writing.done():
            read()
        writing.result()
    read()
    assert seen == sorted(seen) and seen[-1] == 15
