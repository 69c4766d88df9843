"""A way to call fuse-run on the CPU, in a folder and with a cache of its own."""

import json
import os
import subprocess

import numpy as np
import pytest


class FuseRun:
    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder
        self.environment = os.environ | {
            "FUSE_CACHE_DIR": str(folder / "cache"),
            "FUSE_DEVICE": "cpu",
        }

    def start(self, *words, tool="fuse-run", stdin=b"", **options):
        return subprocess.run(
            [self.prefix / "bin" / tool, *words],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            timeout=120,
            **options,
        )

    def succeed(self, *words, **options):
        process = self.start(*words, **options)
        assert process.returncode == 0, process.stderr
        return process

    def get(self, *words, **options):
        """The one result, and the report."""
        self.succeed(*words, "--output", "out.npy", "--report", "r.json", **options)
        report = json.loads((self.folder / "r.json").read_text())
        return np.load(self.folder / "out.npy"), report

    def refuse(self, *words, **options):
        """The one line that it printed."""
        process = self.start(*words, **options)
        lines = process.stderr.decode(errors="replace").splitlines()
        assert (process.returncode, len(lines)) == (1, 1), process.stderr
        return lines[0]

    def write(self, name, content, version=None):
        with (self.folder / name).open("wb") as file:
            if isinstance(content, str | bytes):
                file.write(content.encode() if isinstance(content, str) else content)
            else:
                np.lib.format.write_array(file, np.asarray(content), version)
        return name


@pytest.fixture
def fuse_run(request, tmp_path):
    return FuseRun(request.config.getoption("--prefix"), tmp_path)
