"""Puts tables into the same state before each run."""

import os
import shutil
from pathlib import Path


def files_under(folder: Path) -> dict[Path, os.stat_result]:
    return {path: path.stat() for path in folder.rglob("*") if path.is_file()}


def fresh_copy(table: Path, copy: Path) -> None:
    """No engine changes a data file in place, so those are linked: a real copy would only push inputs out of memory."""

    def link_or_copy(source: str, target: str) -> None:
        (os.link if source.endswith((".parquet", ".lance")) else shutil.copy2)(source, target)

    shutil.copytree(table, copy, copy_function=link_or_copy)


def settle(inputs: list[Path]) -> None:
    """Starts every engine alike: nothing waits to be written, and its inputs are in the page cache."""
    os.sync()
    buffer = bytearray(1 << 20)
    for path in inputs:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
