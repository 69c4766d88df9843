"""Both evaluators give each case in a folder its expected outcome."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1])
cases = json.loads((folder / "expected.json").read_text())
for case in cases:
    for evaluator in ("fast", "reference"):
        files = [folder / case["problem"], folder / case["solution"]]
        done = subprocess.run(
            ["fuse-schedule", "score", *files, "--evaluator", evaluator],
            capture_output=True,
            text=True,
        )
        if not case["valid"]:
            assert done.returncode == 1 and case["reason"] in done.stderr, done
            continue
        assert done.returncode == 0 and not done.stderr, done
        assert math.isclose(float(done.stdout.split()[-1]), case["latency"]), done
        assert re.search(f"working set {case['peak']} of", done.stdout), done
print(len(cases), "cases")
