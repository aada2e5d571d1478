"""The points of the grid, and the kinds of index that each is measured with."""

from dataclasses import dataclass, replace

from bench.scale.tables import Point

EMBEDDED = ("bloom", "global-bloom", "simple", "global-simple", "record")
FILE_COUNTS = (100, 1_000, 10_000, 100_000)
MOST_FILES_IN_A_SHORT_RUN = 10_000


@dataclass(frozen=True)
class Plan:
    point: Point
    kinds: tuple[str, ...] = EMBEDDED
    fitted: bool = True  # Whether the adviser's unit costs come from it. The others test the adviser.
    plotted: bool = False  # These differ only in their files.


def sized(keys: int, files: int, order: str, partition_files: int = 100, digits: int = 16, type: str = "cow") -> Point:
    return Point(max(keys // files, 1) * files, files, order, partition_files, digits, type)


def extra_kinds(files: int, long: bool) -> tuple[str, ...]:
    """Filling a server takes far longer than all else at a point."""
    served = ("redis", "mysql", "hbase") if long else ("redis", "mysql") if files == 1_000 else ()
    return (*(("bucket", "memory") if long or files == 1_000 else ()), *served)


def plans(rows: int, long: bool, kinds: list[str]) -> list[Plan]:
    return [replace(plan, kinds=tuple(k for k in plan.kinds if k in kinds)) for plan in all_plans(rows, long)]


def all_plans(rows: int, long: bool) -> list[Plan]:
    """`rows` is the size of the reference table, of which the points are multiples."""
    counts = [files for files in FILE_COUNTS if long or files <= MOST_FILES_IN_A_SHORT_RUN]
    short = [
        *(
            Plan(sized(rows // 5, files, "random"), EMBEDDED + extra_kinds(files, long), plotted=True)
            for files in counts
        ),
        *(Plan(sized(rows // 5, files, "ordered"), plotted=True) for files in counts),
        Plan(sized(rows * 3 // 5, 30, "random", partition_files=10), fitted=False),
        Plan(sized(rows * 3 // 50, 300, "random", partition_files=300, digits=32), fitted=False),
        Plan(sized(rows * 3 // 10, 3_000, "ordered", partition_files=30), fitted=False),
    ]
    if not long:
        return short
    return [
        *short,
        Plan(sized(rows * 3 // 10, 3_000, "random", partition_files=300, type="mor"), fitted=False),
        Plan(sized(rows * 10, 1_000, "random")),
        Plan(sized(rows * 10, 1_000, "ordered")),
        Plan(sized(rows * 10, 100_000, "random"), fitted=False),
        Plan(sized(rows * 10, 10_000, "ordered"), fitted=False),
    ]
