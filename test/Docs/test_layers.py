"""Each library includes only what the table in docs/design.md allows it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TABLE = (ROOT / "docs/design.md").read_text().split("## Libraries")[1].split("##")[0]
ROWS = dict(re.findall(r"^\| (\w+) \|.*\| (.*) \|$", TABLE, re.M)[1:])
INCLUDE = re.compile(r'#include "(?:mlir-fuse/|TileModel/)?(\w\w+/.*\.h)"')
# These need no library to be linked.
PLAIN_HEADERS = {"Compiler/CompilerApi.h", "Dialect/OpTable.h", "Executable/Error.h"}


def reach(library):
    below = set(re.findall(r"\w+", ROWS.get(library, "")))
    return {library}.union(*map(reach, below))


@pytest.mark.parametrize("library", ROWS)
def test_includes_point_down(library):
    allowed = reach(library)
    if "MLIR" in allowed:
        allowed |= {"mlir", "llvm", "lld"}
    roots = ["lib", "lib/TileModel", "include/mlir-fuse"]
    folders = [ROOT / root / library for root in roots]
    files = [x for f in folders for x in f.rglob("*") if x.suffix in {".h", ".cpp"}]
    assert files
    for file in files:
        text = file.read_text()
        for header in INCLUDE.findall(text):
            assert header in PLAIN_HEADERS or header.split("/")[0] in allowed, file
