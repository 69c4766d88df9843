"""Runs the `console` blocks of a page, and finds their lines in the output."""

import re
import shlex
import subprocess
import sys
from pathlib import Path


def check(command, shown):
    output = subprocess.run(
        shlex.split(command), capture_output=True, text=True, check=True
    ).stdout
    lines = (line.strip() for line in output.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, line.strip().split("...")))
        if line.strip() != "..." and not any(re.fullmatch(pattern, x) for x in lines):
            sys.exit(f"{command}\ndoes not print, in this order: {line}")


blocks = re.findall(r"```console\n\$ (.*?)```", Path(sys.argv[1]).read_text(), re.S)
assert blocks
for block in blocks:
    command, *shown = block.splitlines()
    check(command, shown)
