"""Becomes the `grebe` command that the package holds."""

import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it, which the command would inherit.
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "grebe"), ["grebe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
