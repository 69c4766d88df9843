"""What the tools do to the files that they write, also when they fail."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest

PROGRAM = """
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = fuse.neg %x : tensor<4xf32>
  return %a, %x : tensor<4xf32>, tensor<4xf32>
}"""
RUN = "fuse-run p.mlir --output old --output"


@pytest.fixture
def shell(fuse_run):
    """Runs a command in a folder with the program, and a file called `old`."""
    fuse_run.write("p.mlir", PROGRAM)
    fuse_run.write("old", "earlier\n")
    path = f"{fuse_run.prefix / 'bin'}:{os.environ['PATH']}"

    def start(command, **options):
        environment = fuse_run.environment | {"PATH": path}
        options |= {"cwd": fuse_run.folder, "env": environment}
        return subprocess.Popen("exec " + command, shell=True, **options)

    def run(command):
        process = start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate(timeout=120)
        return process.returncode, output, errors.decode()

    run.start = start
    return run


def assert_untouched(folder, *others):
    assert (folder / "old").read_text() == "earlier\n"
    assert set(os.listdir(folder)) <= {"p.mlir", "old", "cache", *others}


@pytest.mark.parametrize(
    "command",
    [
        f"{RUN} missing/b.npy",
        f"{RUN} .",
        f"{RUN} {'b' * 300}",
        f"{RUN} /dev/full",
        f"{RUN} b.npy --report missing/r.json",
        f"{RUN} b.npy > /dev/full",
        "fuse-run p.mlir --graph old --report missing/r.json",
        "fuse-run p.mlir > /dev/full",
        "fuse-run --help > /dev/full",
        "fuse-compile p.mlir --target cpu -o old > /dev/full",
        "fuse-compile p.mlir --target cpu --graph old -o missing/p.fuse",
        "fuse-compile p.mlir --target cpu --explain > /dev/full",
        "fuse-opt p.mlir > /dev/full",
    ],
    ids=lambda command: command[:70],
)
def test_a_failed_write_is_a_failure_and_replaces_no_file(shell, tmp_path, command):
    status, _, errors = shell(command)
    assert (status, errors.count("\n")) == (1, 1)
    assert "error: cannot write" in errors
    assert_untouched(tmp_path)


@pytest.mark.parametrize("mode", [0o600, 0o775])
@pytest.mark.parametrize("command", [f"{RUN} b.npy", "fuse-opt p.mlir -o old"])
def test_an_output_keeps_its_mode(shell, tmp_path, command, mode):
    (tmp_path / "old").chmod(mode)
    assert shell(command)[0] == 0
    assert (tmp_path / "old").stat().st_mode & 0o7777 == mode
    assert (tmp_path / "old").read_bytes() != b"earlier\n"


def test_a_link_to_a_new_file_stays_a_link(shell, tmp_path):
    (tmp_path / "link").symlink_to("new.npy")
    assert shell(f"{RUN} link")[0] == 0
    assert (tmp_path / "link").is_symlink()
    assert np.load(tmp_path / "new.npy").shape == (4,)


@pytest.mark.parametrize(
    "place",
    ["/dev/stdout >>", "/dev/stderr 2>>", "/dev/fd/5 5>>", "/proc/self/fd/1 >>"],
)
def test_a_descriptor_is_written_where_it_stands(shell, tmp_path, place):
    assert shell(f"fuse-run p.mlir --report {place} old")[0] == 0
    first, rest = (tmp_path / "old").read_text().split("\n", 1)
    assert (first, json.loads(rest)["entry"]) == ("earlier", "main")


def test_the_summary_makes_way_for_a_graph(shell):
    status, output, errors = shell("fuse-run p.mlir --graph /dev/stdout")
    assert (status, output[:7], output.rstrip()[-1:]) == (0, b"digraph", b"}")
    assert "result 1" in errors


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_file(shell, tmp_path, number):
    # Nobody reads the pipe, so the tool waits with its temporary file in place.
    os.mkfifo(tmp_path / "pipe")
    process = shell.start(
        f"{RUN} pipe", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    while not list(tmp_path.glob(".fuse-*")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.01)
    process.send_signal(number)
    assert process.wait(120) == -number
    assert_untouched(tmp_path, "pipe")
