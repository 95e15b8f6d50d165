"""Builds the library, a C binary for each back end, and the Java twins."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import BenchmarkError
from .catalogue import Collector, Family

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
OUTPUT = TARGET / "benchmarks"
CLASSES = OUTPUT / "classes"
JAVA_VERSION = 25

_C_SOURCES = ROOT / "benchmarks/suite/c"
_JAVA_SOURCES = ROOT / "benchmarks/suite/java"
_SONAME = "libgleaner.so.0"
_C_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"]
_FIND_GLEANER = [f"-I{ROOT / 'include'}", "-Wl,-rpath,$ORIGIN"]
_LINK_GLEANER = [*_FIND_GLEANER, f"-L{OUTPUT}", f"-l:{_SONAME}"]

# Each binary's back-end source, and the flags that select and link it.
_BINARIES = {
    "gleaner": ("gleaner.c", _LINK_GLEANER),
    "gleaner-exported": ("gleaner.c", ["-DBACKEND_EXPORTED", *_LINK_GLEANER]),
    "gleaner-dlopen": ("gleaner.c", ["-DBACKEND_DLOPEN", *_FIND_GLEANER, "-ldl"]),
    "gleaner-load-barriers": ("gleaner.c", ["-DBACKEND_LOAD_BARRIERS", *_LINK_GLEANER]),
    "boehm": ("boehm.c", ["-DBACKEND_BOEHM", "-lgc"]),
}


def build(collectors: Sequence[Collector]) -> None:
    """Brings up to date all that `collectors` need, and nothing else."""
    OUTPUT.mkdir(parents=True, exist_ok=True)
    families = {collector.family for collector in collectors}
    if Family.HOTSPOT in families:
        _build_java()
    if Family.GLEANER in families:
        _build_library()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(_build_binary, {each.binary for each in collectors if each.binary}))


@functools.cache
def java_tool(name: str) -> str:
    """Finds `java` or `javac` through JAVA_HOME or PATH, and checks its version."""
    home = os.environ.get("JAVA_HOME")
    tool = shutil.which(name, path=Path(home, "bin") if home else None)
    advice = f"set JAVA_HOME to a JDK {JAVA_VERSION}, or leave HotSpot out with --collectors"
    if tool is None:
        raise BenchmarkError(f"cannot find {name}: {advice}")
    banner = subprocess.run([tool, "--version"], capture_output=True, text=True, check=False)
    version = re.match(r"\w+ (\d+)", banner.stdout)
    if version is None or int(version[1]) != JAVA_VERSION:
        raise BenchmarkError(f"{tool} is not version {JAVA_VERSION}: {advice}")
    return tool


def _build_library() -> None:
    _execute(["cargo", "build", "--release"])
    # Cargo's file lacks the version suffix that the loader looks for.
    link = OUTPUT / _SONAME
    if not link.is_symlink():
        link.symlink_to("../release/libgleaner.so")


def _build_binary(name: str) -> None:
    backend, flags = _BINARIES[name]
    sources = [
        *sorted(_C_SOURCES.glob("*.c")),
        *sorted(_C_SOURCES.glob("workloads/*.c")),
        _C_SOURCES / "backends" / backend,
    ]
    headers = [*_C_SOURCES.rglob("*.h"), *ROOT.glob("include/**/*.h")]
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, *_C_FLAGS, "-o", str(OUTPUT / name), *map(str, sources), *flags]
    _make(OUTPUT / name, sources + headers, command)


def _build_java() -> None:
    sources = sorted(_JAVA_SOURCES.glob("*.java"))
    command = [java_tool("javac"), "-Xlint:all", "-Werror", "-d", str(CLASSES), *map(str, sources)]
    _make(CLASSES / "Main.class", sources, command)


def _make(product: Path, inputs: Sequence[Path], command: Sequence[str]) -> None:
    """Runs `command` unless the same command made `product` after the last change to `inputs`."""
    stamp = product.with_name(f".{product.name}.command")
    recipe = shlex.join(command)
    newest = max(path.stat().st_mtime for path in inputs)
    fresh = product.exists() and product.stat().st_mtime > newest
    if fresh and stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"building {product}", file=sys.stderr)
    _execute(command)
    stamp.write_text(recipe)


def _execute(command: Sequence[str]) -> None:
    try:
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)
    except FileNotFoundError:
        raise BenchmarkError(f"cannot find {command[0]}") from None
    except subprocess.CalledProcessError as error:
        raise BenchmarkError(f"{command[0]} failed with status {error.returncode}") from None
