"""Runs one case fused and unfused, and says what is wrong with it."""

import re
from dataclasses import dataclass

from checking.compare import differing_bits, mismatches
from harness.runtime import FuseError


@dataclass(frozen=True)
class Failure:
    # The same for all cases that seem to show one fault.
    kind: str
    details: str = ""
    # The runtime's options in the run that failed.
    options: dict | None = None


def _run_legally(machine, case, options):
    """Adds to `options` as much of the schedule as is legal."""
    for count in range(len(case.schedule), -1, -1):
        if case.schedule and options.get("fusion", True):
            options["schedule"] = ",".join(case.schedule[:count])
        try:
            return machine.run(case.source(), *case.arguments(), **options)
        except FuseError as error:
            if "illegal schedule" not in str(error) or not options.get("schedule"):
                raise


def _gist(message):
    """The first line, less its place in the source, its types and its numbers."""
    line = re.sub(r"^.*?error: ", "", message.strip().partition("\n")[0])
    return re.sub(r"<[^>]*>|\b[0-9a-f]{12,}\b|0x\w+|\d+", "_", line)[:120]


def find_failure(machine, case):
    expected, runs = case.expected(), []
    for mode, extra in (("fused", {}), ("unfused", {"fusion": False})):
        options = case.options(expected) | extra
        try:
            outcome = _run_legally(machine, case, options)
        except (FuseError, AssertionError) as error:
            return Failure(f"error: {_gist(str(error))}", str(error), options)
        if wrong := mismatches(expected, outcome.results):
            lines = [f"result {i}: {text}" for i, text in wrong.items()]
            lines += [launch["description"] for launch in outcome.launches]
            return Failure(f"wrong when {mode}", "\n".join(lines), options)
        runs.append((outcome.results, options))

    (fused, options), (unfused, _) = runs
    for i, bounds in enumerate(expected):
        if not bounds.reassociated and (count := differing_bits(fused[i], unfused[i])):
            details = f"result {i}: in {count} elements"
            return Failure("fused and unfused bits differ", details, options)
    return None
