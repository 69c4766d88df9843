"""Sums a folder's JUnit reports: count_results.py FOLDER [FAILED_SUITE...]."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(folder: str, *failed_suites: str) -> int:
    suites = {
        report.stem: Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
        for report in Path(folder).glob("*.xml")
    }
    for name in failed_suites:
        # A suite can fail without naming a test, as when it crashes.
        counts = suites.setdefault(name, Counter())
        counts["failed"] = max(counts["failed"], 1)
        print(f"{name}: {counts['failed']} failures")
    total = sum(suites.values(), Counter[str]())
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
