"""The pages of `--html`, as Chromium shows them."""

import itertools
import shlex

import pyarrow as pa
import pytest

from support.command import options
from support.samples import NO_PACKING, SETTINGS, keyed, numbered, random_text
from support.table import Table

HOSTILE = "'\"><img src=x onerror=document.title=1><script>&amp; $ %s <!--"
OUR_ELEMENTS = "html head meta title style body h1 h2 p b i span pre code ol li div table thead tbody tr th td"
BOX = "e.getBoundingClientRect().toJSON()"


def check_stands_alone(browser, page):
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") == []
    assert set(browser.each("*", "e.localName")) <= {*OUR_ELEMENTS.split(), "svg", "g", "line", "polyline", "text"}
    assert not any(browser.each("*", "e.getAttributeNames().some(name => /^on|src|href/.test(name))"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a command, and gives its report."""

    def run(table, command, *flags, width=1000):
        page = tmp_path / f"{command}.html"
        report = table.index(command, *flags, "--html", page)
        browser.open(page, width)
        check_stands_alone(browser, page)
        assert browser.value("document.documentElement.scrollWidth <= innerWidth")
        return report

    return run


def test_the_check_notices_a_page_that_loads_something(browser, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("<!DOCTYPE html><style>@import 'other.css';</style>")
    browser.open(page)
    with pytest.raises(AssertionError, match=r"other\.css"):
        check_stands_alone(browser, page)


@pytest.mark.parametrize(("rows", "files", "width"), [(10**9, 40_000, 1000), (1, 1, 360), (10**15, 10**9, 1000)])
def test_advice(browser, show, table, rows, files, width):
    advice = show(table, "advise", "--rows", rows, "--files", files, width=width)
    assert browser.each("#verdict") == [f"Use the {advice['index']} index"]
    assert browser.each("#command") == [advice["command"]]
    assert browser.each("#path li > *") == [text for step in advice["reasons"] for text in step.values()]
    names = [row["index"] for row in advice["ranking"]]
    assert browser.each("#ranking tbody th") == names and browser.each("tr.advised th") == [advice["index"]]

    bars = browser.each("#ranking .bar", "[...e.children].reduce((sum, i) => sum + i.getBoundingClientRect().width, 0)")
    full, seconds = browser.each("#ranking .bar", BOX)[0]["width"], [row["lookup_seconds"] for row in advice["ranking"]]
    assert bars[0] > 10 and bars == pytest.approx([min(bars[0] * s / seconds[0], full) for s in seconds], abs=1)

    assert sorted(browser.each("svg g text")) == sorted(names)
    (frame,), drawn = browser.each("svg", BOX), browser.each("svg text, polyline", BOX)
    assert all(frame["left"] <= box["left"] and box["right"] <= frame["right"] for box in drawn)
    assert all(frame["top"] <= box["top"] and box["bottom"] <= frame["bottom"] + 1 for box in drawn)
    labels = sorted(browser.each("svg g text", BOX), key=lambda box: box["top"])
    assert all(above["bottom"] <= below["top"] + 2 for above, below in itertools.pairwise(labels))


def test_statistics(browser, show, table):
    table.insert(keyed(numbered(0, 3000)), *SETTINGS, *NO_PACKING, "--index", "record")
    table.upsert(keyed(numbered(2900, 3300)))
    stats = show(table, "stats")
    facts = dict(zip(browser.each("#facts th"), browser.each("#facts td"), strict=True))
    assert facts.items() >= {"Index": "record", "Keys": "3,300", "Files": "2", "State of the store": "clean"}.items()
    assert browser.each("#overlap .number") == ["0%", "0%"]
    for chart in "fill", "rates":
        assert sum(int(text.split()[0]) for text in browser.each(f"#{chart} .number")) == 2
    assert browser.each("#commits tbody th") == [commit["instant"] for commit in stats["recent_commits"]]
    assert browser.each("#commits tbody tr:last-child .number") == ["400", "25%", f"{3300 / 400:.1f}"]


def test_hostile_names_stay_text(browser, show, grebe):
    table = Table(grebe, grebe.folder / "<" / f"title>{HOSTILE}")
    table.path.parent.mkdir()
    rows = pa.table({"<img>": random_text(500), HOSTILE: [1] * 500, "<b>": [HOSTILE.replace("%", "")] * 500})
    overfull = {"hoodie.bloom.index.filter.type": "SIMPLE", "hoodie.index.bloom.num_entries": 5}
    plain_folders = {"hoodie.datasource.write.partitionpath.urlencode": False}
    table.upsert(rows, "--key", "<img>", "--partition", "<b>", *options(overfull | plain_folders))
    (file,) = table.live_files()

    show(table, "stats", width=360)
    assert "<script>" in file.partition and browser.each("#saturated td:first-child") == [file.partition]
    assert browser.value("document.title") == f"Index statistics: {table.path}"
    show(table, "advise", table.file_of(rows), width=360)
    assert browser.each("#table") == [str(table.path)]
    assert str(table.path) in shlex.split(browser.each("#command")[0])
