"""The points of the grid, and the kinds of index that each is measured with."""

from dataclasses import dataclass, replace

from bench.scale.tables import Point

# `record` goes first, so that it warms the table up and stays in step.
EMBEDDED = ("record", "bloom", "global-bloom", "simple", "global-simple")
WITHOUT_HBASE = (*EMBEDDED, "bucket", "memory", "redis", "mysql")
EVERY_KIND = (*WITHOUT_HBASE, "hbase")


@dataclass(frozen=True)
class Plan:
    point: Point
    kinds: tuple[str, ...] = EMBEDDED
    fitted: bool = True  # Whether the adviser's unit costs come from it. The others test the adviser.
    plotted: bool = False  # These differ only in their files.


def sized(keys: int, files: int, order: str, partition_files: int = 100, digits: int = 16, type: str = "cow") -> Point:
    return Point(max(keys // files, 1) * files, files, order, partition_files, digits, type)


def plans_for(rows: int, long: bool, kinds: list[str]) -> list[Plan]:
    """`rows` is the size of the reference table, of which the points are multiples."""
    chosen = long_plans(rows) if long else short_plans(rows)
    return [replace(plan, kinds=tuple(k for k in plan.kinds if k in kinds)) for plan in chosen]


def plotted(rows: int, files: int, order: str, kinds: tuple[str, ...] = EMBEDDED) -> Plan:
    return Plan(sized(rows // 5, files, order), kinds, plotted=True)


def small_held_out(rows: int) -> list[Plan]:
    return [
        Plan(sized(rows * 3 // 5, 30, "random", partition_files=10), fitted=False),
        Plan(sized(rows * 3 // 50, 300, "random", partition_files=300, digits=32), fitted=False),
        Plan(sized(rows * 3 // 10, 3_000, "ordered", partition_files=30), fitted=False),
    ]


def short_plans(rows: int) -> list[Plan]:
    """Filling a server takes far longer than all else at a point, so only one has them."""
    return [
        plotted(rows, 100, "random"),
        plotted(rows, 1_000, "random", WITHOUT_HBASE),
        plotted(rows, 10_000, "random"),
        *(plotted(rows, files, "ordered") for files in (100, 1_000, 10_000)),
        *small_held_out(rows),
    ]


def long_plans(rows: int) -> list[Plan]:
    """Those that tell most come first, since a run may be cut short."""
    return [
        plotted(rows, 100_000, "random", EVERY_KIND),
        plotted(rows, 10_000, "random", EVERY_KIND),
        Plan(sized(rows * 10, 100_000, "random"), fitted=False),
        Plan(sized(rows * 10, 1_000, "ordered")),
        *(plotted(rows, files, "ordered") for files in (100_000, 10_000, 100)),
        *small_held_out(rows),
        Plan(sized(rows * 3 // 10, 3_000, "random", partition_files=300, type="mor"), fitted=False),
        plotted(rows, 1_000, "random", EVERY_KIND),
        plotted(rows, 100, "random", EVERY_KIND),
        Plan(sized(rows * 10, 1_000, "random")),
        plotted(rows, 1_000, "ordered", EVERY_KIND),
        Plan(sized(rows * 10, 10_000, "ordered"), fitted=False),
    ]
