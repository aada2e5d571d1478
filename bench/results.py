"""What a run has measured, and what is raised when its result is wrong."""

import statistics
from dataclasses import dataclass, field

from bench.process import Cost


@dataclass
class Result:
    """One engine on one workload. Sizes are those of the last repeat; the peak is the greatest."""

    seconds: list[float] = field(default_factory=list)
    peak_bytes: int | None = None
    bytes_written: int = 0
    table_bytes: int | None = None
    rows_right: bool | None = None
    failure: str | None = None

    def add(self, cost: Cost) -> None:
        self.seconds.append(cost.seconds)
        self.peak_bytes = max(self.peak_bytes or 0, cost.peak_bytes)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def counts(self) -> bool:
        """Whether the times may be compared: wrong rows or a failed repeat disqualify them."""
        return bool(self.seconds) and self.failure is None and self.rows_right is not False


class WrongResult(Exception):
    pass


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"{what}: {found}, not {wanted}")


def describe_failure(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
