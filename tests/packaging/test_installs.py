"""The main job from a wheel, from `pip install git+file://...`, and from C by pkg-config and by CMake."""

import json
import shutil
import socket
import sys
import zipfile
from pathlib import Path

import polars
import pytest

from support import logs
from support.examples import pages_needing, run_examples
from support.rows import tuples
from support.s3 import environment
from support.servers import HOST

CORE_LIBRARIES = "jansson libzstd liblz4 libbrotlienc libbrotlidec libbrotlicommon libxxhash zlib"
PLUG_INS = {"grebe-index-hbase.so", "grebe-index-mysql.so", "grebe-index-redis.so"}
SETTINGS = ("--key", "order_id", "--partition", "day", "--order-by", "updated_at")
JOB = """
import importlib.metadata, importlib.util, sys, grebe
assert grebe.__file__.startswith(sys.prefix) and importlib.util.find_spec("pyarrow") is None
assert grebe.__version__ == importlib.metadata.version("grebe")
table = grebe.Table.create("orders", key="order_id", partition="day", order_by="updated_at", index="record")
table.upsert("day1.csv")
sys.path.append(sys.argv[1])
import polars
report = table.upsert(polars.read_parquet("day2.parquet"))
assert (report["updated"], report["stale"], report["inserted"]) == (1, 1, 1)
assert polars.DataFrame(table.get(1001))["status"].to_list() == ["shipped"]
"""


def check_orders(path):
    statuses = ["shipped", "paid", "paid", "created", "paid"]
    assert tuples(logs.read_table(path), "order_id", "status") == list(enumerate(statuses, 1001))


def check_command(machine, program, *flags):
    machine.run(program, "upsert", "by-command", "day1.csv", *SETTINGS, *flags)
    machine.run(program, "upsert", "by-command", "day2.parquet")
    assert json.loads(machine.run(program, "index", "verify", "by-command", "--json"))["clean"]
    check_orders(machine.folder / "by-command")


def new_environment(machine):
    """Gives its `bin`, and a command that runs pip for it."""
    machine.run(sys.executable, "-m", "venv", "--without-pip", "environment")
    programs = machine.folder / "environment/bin"
    return programs, (sys.executable, "-m", "pip", "--python", programs / "python")


def check_package(machine, programs):
    """Polars is lent from the tests' environment, once the package has shown that it needs nothing."""
    machine.run(programs / "python", "-I", "-c", JOB, Path(polars.__file__).parents[1])
    check_orders(machine.folder / "orders")


@pytest.fixture
def redis(servers):
    servers("redis").reset()
    return servers("redis")


def test_a_wheel(machine, sources, redis):
    machine.run(sys.executable, "-m", "pip", "wheel", sources)
    shutil.rmtree(sources)
    (wheel,) = machine.folder.glob("grebe-*-abi3-linux_*.whl")
    names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
    assert names >= PLUG_INS | {"py.typed", "_native.pyi", "LICENSE", "grebe.1", "grebe.bash"}
    programs, pip = new_environment(machine)
    machine.run(*pip, "install", "--no-index", wheel)
    check_package(machine, programs)
    check_command(machine, programs / "grebe", *redis.flags())


def test_a_repository_without_the_optional_libraries(machine, sources):
    visible = machine.folder / "pkgconfig"
    visible.mkdir()
    for library in machine.run("pkg-config", "--path", *CORE_LIBRARIES.split()).splitlines():
        shutil.copy(library, visible)
    programs, pip = new_environment(machine)
    machine.run(*pip, "install", f"git+file://{sources}", env={"PKG_CONFIG_LIBDIR": str(visible)})
    shutil.rmtree(sources)
    check_package(machine, programs)
    check_command(machine, programs / "grebe")
    for kind, package in {"redis": "libhiredis-dev", "mysql": "libmariadb-dev", "hbase": "libzookeeper-mt-dev"}.items():
        assert package in machine.run(programs / "grebe", "index", "rebuild", "orders", "--index", kind, status=1)
    with socket.socket() as unheard:
        unheard.bind((HOST, 0))
        settings = environment(f"http://{HOST}:{unheard.getsockname()[1]}")
        assert "libcurl4-openssl-dev" in machine.run(programs / "grebe", "info", "s3://lake/t", status=1, env=settings)


@pytest.mark.parametrize("page", pages_needing("compiler"))
def test_cmake_install(machine, sources, redis, page):
    """The page builds and installs Grebe, and then examples/upsert.c against it."""
    (sources / "build").mkdir()
    home = {
        "HOME": str(machine.folder / "home"),
        "CCACHE_DIR": machine.run("ccache", "--get-config", "cache_dir").strip(),
    }
    run_examples(page, sources, "compiler", env=machine.env | home)
    check_orders(sources / "orders")

    moved = (machine.folder / "home/.local").rename(machine.folder / "prefix")
    project = machine.folder / "project"
    project.mkdir()
    shutil.copy(sources / "examples/upsert.c", project)
    shutil.rmtree(sources)
    check_command(machine, moved / "bin/grebe", *redis.flags())
    names = {path.name for path in moved.rglob("*")}
    assert names >= PLUG_INS | {"libgrebe.so", "libgrebe.so.0", "index.h", "grebe.bash", "_grebe", "grebe.fish"}
    assert "upsert rows" in machine.run("man", "grebe", env={"MANPATH": str(moved / "share/man")})

    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(upsert C)\nfind_package(grebe 0.1 REQUIRED)\n"
        "add_executable(upsert upsert.c)\ntarget_link_libraries(upsert grebe::grebe)\n"
    )
    machine.run("cmake", "-S", project, "-B", project, f"-DCMAKE_PREFIX_PATH={moved}")
    machine.run("cmake", "--build", project)
    assert machine.run(project / "upsert", "orders", "day1.csv", "day2.csv").endswith("\n5 rows\n")
    check_orders(machine.folder / "orders")
