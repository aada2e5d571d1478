"""Ways to damage a file, and a table's files to put back afterwards."""

import shutil

from support.samples import THOROUGH

RUN = 24


def flipped(content, at, bit=0):
    return content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]


def damages(content, most):
    """Pairs of a description and damaged content: a flipped bit at some `most` places, or under GREBE_THOROUGH at
    every byte; and at every eighth of those a run of zeros, and a cut."""
    step = 1 if THOROUGH else len(content) // most + 1
    for number, at in enumerate(range(0, len(content), step)):
        bit = (number + number // 8) % 8
        yield f"bit {bit} of byte {at}", flipped(content, at, bit)
        if number % 8 == 0:
            yield f"cut at byte {at}", content[:at]
            yield f"zeros from byte {at}", content[:at] + bytes(len(content[at : at + RUN])) + content[at + RUN :]


class Saved:
    """All that lies under a folder."""

    def __init__(self, folder):
        self.folder = folder
        self.files = {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
        self.folders = [path for path in folder.rglob("*") if path.is_dir()]

    def restore(self):
        shutil.rmtree(self.folder)
        for path in self.folders:
            path.mkdir(parents=True, exist_ok=True)
        for path, content in self.files.items():
            path.write_bytes(content)
