"""Counts in the text of an AMD kernel, which need no simulator."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.builder import Type, build
from harness.workloads import Workload

TRANSCENDENTAL = re.compile(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_")
LOAD, ACCESS = ("global_load", "buffer_load"), ("global_", "buffer_")
# Workgroup memory moves this many bytes a cycle, and a wave has 64 lanes.
LDS_BYTES, LANES = 128, 64


def compile_workload(
    prefix: Path, workload: Workload, chip: str, schedule: str = ""
) -> list[str]:
    """The assembly of each of its kernels, the longest first."""
    types = [Type(x.dtype, tuple(workload.shape(x))) for x in workload.inputs]
    with tempfile.TemporaryDirectory() as folder:
        command = [f"{prefix}/bin/fuse-compile", "-", "--target", chip]
        command += ["--schedule", schedule] if schedule else []
        subprocess.run(
            [*command, "--dump-dir", folder, "-o", f"{folder}/program.fuse"],
            input=build(workload.function, types),
            text=True,
            check=True,
            capture_output=True,
        )
        texts = [path.read_text() for path in Path(folder).glob("*.s")]
    return sorted(texts, key=len, reverse=True)


def _bytes_of(opcode: str) -> int:
    """What one lane of a load or store moves."""
    found = re.search(r"dword(?:x(\d))?|(short)|(byte)|_[bui](\d+)", opcode)
    if not found:
        return 0
    words, short, byte, bits = found.groups()
    one = int(bits) // 8 if bits else 2 if short else 1 if byte else 4 * int(words or 1)
    return one * (2 if re.match("ds_(read|write)2", opcode) else 1)


@dataclass
class Kernel:
    text: str

    def number(self, key: str) -> int:
        """From the metadata, such as `vgpr_count`."""
        return int(re.findall(rf"\.{key}: +(\d+)", self.text)[0])

    def lines(self) -> list[str]:
        """Its instructions and labels."""
        return re.findall(r"^(?:\t[a-z]\w+.*|\.LBB\w+)", self.text, re.M)

    def opcodes(self) -> list[str]:
        return [line.split()[0] for line in self.lines()]

    def vector_lanes_a_byte(self) -> float:
        """For each byte that its instructions load or store, taking each once."""
        opcodes = self.opcodes()
        vector = [x for x in opcodes if x.startswith("v_") and "mfma" not in x]
        cost = sum(4 if TRANSCENDENTAL.match(x) else 1 for x in vector)
        return cost / sum(_bytes_of(x) for x in opcodes if x.startswith(ACCESS))

    def waits_between_loads(self) -> int:
        """The waits that have loads on both sides, within one trip of a loop."""
        lines = self.lines()
        targets = {
            line.split()[-1]: i for i, line in enumerate(lines) if "branch" in line
        }
        # A loop starts at a label, and ends at the last branch back to it.
        ends = {
            end
            for i, line in enumerate(lines)
            if targets.get(line, -1) > i
            for end in (i, targets[line])
        }
        events = "".join(
            "|" if i in ends else "L" if line.lstrip().startswith(LOAD) else "w"
            for i, line in enumerate(lines)
            if i in ends or line.lstrip().startswith(LOAD) or "vmcnt" in line
        )
        return len(re.findall("Lw+(?=L)", events))

    def lds_cycles_a_matrix_instruction(self) -> float | None:
        """In the block with the most of those, if no banks conflict."""
        blocks = re.split(r"\.LBB|s_cbranch", " ".join(self.opcodes()))
        opcodes = max(blocks, key=lambda block: block.count("v_mfma")).split()
        # One of 32 by 32 does the work of two of 16 by 16.
        work = sum(2 if "32x32" in x else 1 for x in opcodes if "v_mfma" in x)
        moved = sum(_bytes_of(x) for x in opcodes if x.startswith("ds_"))
        return moved * LANES / LDS_BYTES / work if work else None
