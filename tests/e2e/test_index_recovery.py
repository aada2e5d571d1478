"""A stored index stays in step through crashes, failures and the loss of its store."""

import itertools
import time

import pytest

from support import layout
from support.command import ONLY_SMALL_FILES, options
from support.indexes import KINDS, SERVED, STORED, check_located, differences, on
from support.interrupt import Stepped, fail_at_step, frozen_upsert, has_written_data, kill_at_step, kill_upsert
from support.readers import check_rows
from support.rows import tuples
from support.samples import NO_PACKING, SETTINGS, batch, counts, keyed, numbered, random_text
from support.servers import Proxy

OLD = batch(("a", "p1", 1, "x"), ("c", "p1", 1, "x"))
# With a global index it holds an entry of each action: `a` moves, `b` is new and `c` goes.
CHANGE = batch(("a", "p2", 2, "x"), ("b", "p2", 2, "x"), ("c", "p1", 2, "x")).append_column(
    "_hoodie_is_deleted", [[False, False, True]]
)
IMPATIENT = options({"grebe.index.timeout.ms": 700, "grebe.index.retries": 1})
# An embedded store and a server. MySQL follows the same protocol in several times as many steps.
FEW_STEPS = ["record", "redis"]
LOOKUP_REQUEST = {"redis": b"HMGET", "mysql": b"FORCE INDEX"}


def load(table):
    table.upsert(OLD, *SETTINGS, *NO_PACKING, verified=False)
    return table


def state(table):
    return tuples(table.stored(), "id", "part", "ts")


def expected_state(table, changed):
    if not changed:
        return [("a", "p1", 1), ("c", "p1", 1)]
    return [*([] if table.is_global else [("a", "p1", 1)]), ("a", "p2", 2), ("b", "p2", 2)]


def has_changed(base):
    return len(layout.instants(base, "commit")) > 1


def is_about_to_commit(base):
    return has_written_data(base) and (base / ".hoodie/.aux/grebe/new.instant").exists()


def check_readers(table):
    """The table is the old or the new one, and so is what `get` and `locate` find. Returns which."""
    changed = has_changed(table.path)
    assert state(table) == tuples(table.get(*"abc"), "id", "part", "ts") == expected_state(table, changed)
    check_located(table, *"abc")
    return changed


def check_next_write(table, changed, *flags):
    """A write of every key finds exactly those that are stored."""
    rows = [("a", "p2", 3, "x"), ("b", "p2", 3, "x"), ("c", "p1", 3, "x")]
    found = 2 if changed or table.is_global else 1
    assert counts(table.upsert(batch(*rows), *flags)) == {"updated": found, "inserted": 3 - found}
    assert state(table) == [*([] if table.is_global else [("a", "p1", 1)]), *(row[:3] for row in rows)]
    assert layout.pending_instants(table.path) == []


def fresh_tables(table):
    """Step numbers, each with a newly loaded table."""
    return ((step, load(table.another())) for step in itertools.count())


@on(KINDS)
def test_killed_at_each_step(grebe, table):
    change, outcomes = table.file_of(CHANGE), []
    for step, victim in fresh_tables(table):
        if not kill_at_step(grebe, step, "upsert", victim.path, change):
            break
        outcomes.append(check_readers(victim))
        check_next_write(victim, outcomes[-1])
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


@on(STORED)
@pytest.mark.parametrize("committed", [False, True])
def test_killed_again_at_each_step_of_recovery(grebe, table, committed):
    """The first write dies with the mark dirty, just before or just after its commit."""
    stale = table.file_of(keyed(["z"], ts=0))
    for step, victim in fresh_tables(table):
        kill_upsert(victim, CHANGE, has_changed if committed else is_about_to_commit)
        assert victim.index("stats")["mark"] == "dirty"
        recovery = ("delete", victim.path, stale) if committed else ("rollback", victim.path)
        was_killed = kill_at_step(grebe, step, *recovery)
        assert check_readers(victim) == committed
        check_next_write(victim, committed)
        if not was_killed:
            break
    assert step > 3


@on(FEW_STEPS)
@pytest.mark.parametrize("command", ["rollback", "rebuild"])
def test_upkeep_killed_at_each_step(grebe, table, command):
    for step, victim in fresh_tables(table):
        instant = victim.upsert(CHANGE, verified=False)["instant"]
        words = ("rollback", victim.path, instant) if command == "rollback" else ("index", command, victim.path)
        was_killed = kill_at_step(grebe, step, *words)
        changed = check_readers(victim)
        assert changed or command == "rollback"
        check_next_write(victim, changed)
        if not was_killed:
            break
    assert step > 3 and changed == (command != "rollback")


@on(FEW_STEPS)
def test_a_first_write_killed_at_each_step(grebe, table):
    rows = table.file_of(OLD)
    for step in itertools.count():
        victim = table.another()
        if not kill_at_step(grebe, step, "upsert", victim.path, rows, *SETTINGS, *table.flags()):
            break
        outcome = "updated" if layout.instants(victim.path, "commit") else "inserted"
        assert counts(victim.upsert(OLD, *SETTINGS, *NO_PACKING)) == {outcome: 2}
    assert outcome == "updated"


@on(STORED)
def test_an_error_at_each_step(grebe, table):
    change, outcomes = table.file_of(CHANGE), set()
    for step, victim in fresh_tables(table):
        status = fail_at_step(grebe, step, "upsert", victim.path, change, "-o", "grebe.index.retries=0")
        if status is None:
            break
        changed = has_changed(victim.path)
        assert changed or (status == 1 and differences(victim.index("verify")) == {})
        check_next_write(victim, changed)
        outcomes.add((status, changed))
    assert {(1, False), (0, True)} <= outcomes


@on(STORED)
def test_a_failed_write_leaves_the_index_as_it_was(grebe, table):
    load(table)
    large = table.file_of(keyed(["a", *numbered(0, 5000)], "p2", ts=2, v=random_text(5001)))
    assert "too large" in grebe.fails("upsert", table.path, large, under=ONLY_SMALL_FILES)
    table.check_index()
    table.refuses(keyed(["b", None], "p2"))
    table.check_index()
    check_next_write(table, changed=False)


@on(KINDS)
def test_get_at_each_step_of_a_write(grebe, table):
    with Stepped(grebe, "upsert", load(table).path, table.file_of(CHANGE), "--threads", 1) as write:
        seen = {check_readers(table) for _ in write.steps()}
        assert write.finish() == (0, "")
    assert seen == {False, True}
    table.check_index()


@on(SERVED)
def test_a_write_between_a_readers_mark_and_its_lookup(grebe, table):
    with Proxy(table.server) as proxy:
        table.upsert(OLD, *SETTINGS, *proxy.flags())
        proxy.hold(LOOKUP_REQUEST[table.kind])
        with grebe.start("get", table.path, *"abc", "--columns", "id,part") as reader:
            assert proxy.sprung.wait(60)
            table.upsert(CHANGE)
            proxy.release()
            assert sorted(reader.communicate()[0].split()) == [b"a,p1", b"c,p1", b"id,part"]


@on(STORED)
def test_an_emptied_store_is_not_an_empty_table(table):
    table.insert(OLD, *SETTINGS, *NO_PACKING)
    table.empty_store()
    check_readers(table)
    report = table.index("verify", status=3)
    assert (report["mark"], differences(report)) == ("missing", {"missing": 2})
    assert "repaired in full" in table.notes_of_upsert(CHANGE)
    table.check_index()
    check_next_write(table, changed=True)


@on(STORED)
@pytest.mark.parametrize("moment", [has_written_data, has_changed])
def test_a_store_emptied_during_a_write(table, moment):
    with frozen_upsert(load(table), CHANGE, moment) as write:
        table.empty_store()
        assert write.finish()[0] == 0
    assert check_readers(table)
    check_next_write(table, changed=True)


@on(STORED)
def test_a_store_restored_from_an_old_snapshot_is_caught_up(table):
    snapshot = load(table).snapshot_store()
    table.upsert(CHANGE)
    table.upsert(keyed(["b"], "p2", ts=2))
    table.restore_store(snapshot)
    assert check_readers(table)
    stats = table.index("stats")
    assert (stats["mark"], stats["commits_behind"]) == ("behind", 2)
    expected = {"missing": 1, "wrong": 1, "orphaned": 1} if table.is_global else {"missing": 2, "orphaned": 1}
    assert differences(table.index("verify", status=3)) == expected
    assert table.notes_of_upsert(keyed(["b"], "p2", ts=2)) == ""
    table.check_index()
    check_next_write(table, changed=True)


@on(STORED)
def test_a_snapshot_that_knows_a_commit_since_undone_is_repaired(table):
    instant = load(table).upsert(CHANGE)["instant"]
    snapshot = table.snapshot_store()
    table.rollback(instant)
    table.restore_store(snapshot)
    assert not check_readers(table)
    assert table.index("verify", status=3)["mark"] == "unusable"
    check_next_write(table, changed=False)


@on(STORED)
def test_a_snapshot_whose_files_are_gone_is_repaired(table):
    snapshot = load(table).snapshot_store()
    table.upsert(CHANGE)
    for file in set(layout.base_files(table.path)) - set(table.live_files()):
        file.path.unlink()
    table.restore_store(snapshot)
    check_next_write(table, changed=True)


@on(SERVED)
def test_a_copied_table_must_not_share_the_store(grebe, table):
    copy = load(table).copy()
    assert "--take-over" in copy.refuses(CHANGE)
    assert "--take-over" in grebe.fails("index", "repair", copy.path)
    assert copy.index("verify", status=3)["mark"] == "foreign"
    table.upsert(CHANGE)
    assert not check_readers(copy)

    copy.index("repair", "--take-over")
    check_next_write(copy, changed=False)
    assert "--take-over" in table.refuses(OLD)
    assert check_readers(table)


@on(STORED)
def test_a_copied_table_goes_its_own_way(table):
    copy = load(table).copy()
    if table.kind in SERVED:
        name = {"redis": "grebe.index.redis.prefix", "mysql": "grebe.index.mysql.table"}[table.kind]
        copy.index("rebuild", *options({name: "of_the_copy"}))
    table.upsert(CHANGE)
    check_next_write(copy, changed=False)
    check_next_write(table, changed=True)


def take_away(server, how):
    """Gives the function that brings the server back."""
    away, back = (server.stop, server.start) if how == "stopped" else (server.freeze, server.thaw)
    away()
    return back


@on(SERVED)
@pytest.mark.parametrize("how", ["stopped", "frozen"])
@pytest.mark.parametrize("moment", [has_written_data, has_changed])
def test_the_server_goes_away_during_a_write(table, how, moment):
    with frozen_upsert(load(table), CHANGE, moment, *IMPATIENT) as write:
        bring_back = take_away(table.server, how)
        status, message = write.finish()
    changed = moment is has_changed
    assert status == (0 if changed else 1) and f"127.0.0.1:{table.server.port}" in message
    assert tuples(table.get(*"abc", *IMPATIENT), "id", "part", "ts") == expected_state(table, changed)
    assert layout.pending_instants(table.path) == []
    bring_back()
    check_next_write(table, changed)


@on(SERVED)
@pytest.mark.parametrize("how", ["stopped", "frozen"])
@pytest.mark.parametrize("moment", [has_written_data, has_changed])
def test_a_write_outlasts_a_short_absence(table, how, moment):
    patient = options({"grebe.index.timeout.ms": 300, "grebe.index.retries": 12})
    with frozen_upsert(load(table), CHANGE, moment, *patient) as write:
        bring_back = take_away(table.server, how)
        write.resume()
        time.sleep(0.4)
        bring_back()
        assert write.finish()[0] == 0
    table.check_index()
    check_next_write(table, changed=True)


@on(SERVED)
@pytest.mark.parametrize("trap", [Proxy.hold, Proxy.cut_at])
def test_no_answer_to_a_lookup_is_never_a_new_key(table, trap):
    with Proxy(table.server) as proxy:
        table.upsert(OLD, *SETTINGS, *NO_PACKING, *proxy.flags())
        trap(proxy, LOOKUP_REQUEST[table.kind])
        assert f"127.0.0.1:{proxy.port}" in table.refuses(OLD, *IMPATIENT, "-o", "grebe.index.retries=0")
        trap(proxy, LOOKUP_REQUEST[table.kind])
        assert counts(table.upsert(OLD, *IMPATIENT)) == {"updated": 2}
        assert proxy.sprung.is_set()
        check_rows(table, OLD)


@on(SERVED)
@pytest.mark.parametrize("retries", [0, 5])
def test_a_request_that_timed_out_arrives_late(table, retries):
    """By then its entry has been deleted."""
    with Proxy(table.server) as proxy:
        table.upsert(OLD, *SETTINGS, *NO_PACKING, *proxy.flags())
        late = keyed(["the late key"], "p1")
        with frozen_upsert(table, late, has_changed, *IMPATIENT, "-o", f"grebe.index.retries={retries}") as write:
            proxy.hold(b"the late key")
            status, message = write.finish()
        assert status == 0 and proxy.sprung.is_set() and (retries or str(proxy.port) in message)
        assert counts(table.delete(late, "-o", "grebe.index.timeout.ms=5000")) == {"deleted": 1}
        proxy.deliver()
        table.check_index()
        assert counts(table.upsert(late)) == {"inserted": 1}


@on(SERVED)
def test_a_failover_that_loses_the_dirty_mark(table):
    snapshot = load(table).snapshot_store()
    with frozen_upsert(table, CHANGE, has_changed) as write:
        table.restore_store(snapshot)
        assert write.finish()[0] == 0
    table.check_index()
    check_next_write(table, changed=True)


@on(STORED)
def test_catching_up_after_a_crash_needs_no_full_repair(table):
    kill_upsert(load(table), CHANGE, has_changed)
    assert table.index("verify", status=3)["mark"] == "dirty"
    assert "in full" not in table.notes_of_upsert(keyed(["b"], "p2", ts=2))
    table.check_index()
