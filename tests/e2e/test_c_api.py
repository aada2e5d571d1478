"""The library as a file. tests/unit/test_api.c and tests/python call it."""

import os
import re
import subprocess
import sys

from support.paths import BUILD, ROOT, needs_preloading

LIBRARY = BUILD / "libgrebe.so"

if needs_preloading():

    def test_under_address_sanitizer():
        """The sanitizer must be a process's first library, and needs the C++ one at hand for PyArrow's exceptions."""
        libraries = re.findall(
            r"=> (\S+/lib(?:asan|stdc\+\+)\.so\S*)", subprocess.check_output(["ldd", LIBRARY], text=True)
        )
        environment = os.environ | {
            "LD_PRELOAD": " ".join(sorted(libraries, key=os.path.basename)),
            "ASAN_OPTIONS": "detect_leaks=0",
        }
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-s", ROOT / "tests/python"],
            env=environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout + result.stderr


def test_the_library_exports_its_header_and_nothing_else():
    headers = "".join(path.read_text() for path in (ROOT / "include/grebe").rglob("*.h"))
    symbols = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY], text=True
    )
    exported = {name for name in symbols.split() if not name.startswith("_")}
    declared = set(re.findall(r"^GREBE_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    assert exported == declared - {"grebe_index_plugin"}  # That one is for a plug-in to define.
