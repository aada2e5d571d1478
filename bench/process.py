"""Starts other processes, and measures what they cost."""

import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    cpu_seconds: float = 0  # Known only for a whole process.


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_command(*words: str | Path) -> tuple[Cost, str]:
    """The cost of a whole process, and its output. GNU time stands between, because a direct child of this large
    process would inherit its peak memory."""
    with tempfile.NamedTemporaryFile("r") as peak:
        cpu, start = children_cpu_seconds(), time.perf_counter()
        result = subprocess.run(["time", "--format=%M", "--output", peak.name, *words], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if result.returncode:
            raise RuntimeError(f"exit status {result.returncode}: {result.stderr.strip()}")
        return Cost(seconds, int(peak.read()) * 1024, children_cpu_seconds() - cpu), result.stdout


def peak_bytes_of(process: str) -> int:
    """0 if it has ended."""
    try:
        status = Path("/proc", process, "status").read_text()
    except OSError:
        return 0
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+) kB", status))) * 1024


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def installed(*needs: str) -> bool:
    """Installs these parts of scripts/setup.sh if they are missing."""
    return subprocess.run([ROOT / "scripts/setup.sh", *needs], stdout=sys.stderr).returncode == 0
