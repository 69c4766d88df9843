"""The command-line tools, run in a folder and with a cache of their own."""

import json
import os
import subprocess

import numpy as np

TIMEOUT_SECONDS = 120


class Commands:
    def __init__(self, machine, folder):
        self.prefix, self.folder = machine.prefix, folder
        self.target = machine.device.info["target"]
        self.environment = os.environ | machine.environment
        self.environment["FUSE_CACHE_DIR"] = str(folder / "cache")

    def start(self, tool, *arguments):
        return subprocess.Popen(
            [self.prefix / "bin" / tool, *arguments],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process, status=0):
        """Returns what it printed: on standard error, if it is meant to fail."""
        try:
            output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
        assert process.returncode == status, errors
        return errors if status else output

    def succeed(self, tool, *arguments):
        return self.finish(self.start(tool, *arguments))

    def fail(self, tool, *arguments):
        return self.finish(self.start(tool, *arguments), status=1)

    def write(self, name, content):
        path = self.folder / name
        if isinstance(content, str):
            path.write_text(content)
        else:
            np.save(path, content)
        return path

    def fuse_run(self, program, inputs, result_count, *flags):
        """Returns the results and the report."""
        outputs = [self.folder / f"out{i}.npy" for i in range(result_count)]
        files = [word for path in inputs for word in ("--input", path)]
        files += [word for path in outputs for word in ("--output", path)]
        self.succeed("fuse-run", program, *files, "--report", "report.json", *flags)
        report = json.loads((self.folder / "report.json").read_text())
        return [np.load(path) for path in outputs], report
