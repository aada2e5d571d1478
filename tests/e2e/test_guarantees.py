"""docs/guarantees.md names tests that exist."""

import re

from support.paths import ROOT


def test_every_promise_has_its_test():
    page = (ROOT / "docs/guarantees.md").read_text()
    named = re.findall(r"`(?:(\w+)/)?(test_\w+)(\.py|\.c)?(?:::(\w+))?`", page)
    assert len(named) > 40
    for folder, name, suffix, function in named:
        file, function = (name + suffix, function) if suffix else ("test_scenarios.py", name)
        source = (ROOT / "tests" / (folder or "e2e") / file).read_text()
        assert not function or f" {function}(" in source, f"{file} has no {function}"
