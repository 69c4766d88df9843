"""Options and settings for all of pytest."""

from pathlib import Path

import pytest

from harness.runtime import DEFAULT_PREFIX


def pytest_addoption(parser):
    parser.addoption(
        "--prefix",
        type=lambda text: Path(text).resolve(),
        default=DEFAULT_PREFIX,
        help="the build or unpacked release that test/Execution runs",
    )
    parser.addoption(
        "--devices",
        type=lambda text: text.split(","),
        help="for test/Execution: any of cpu, cuda, hip, and simulated chips such "
        "as gfx942; by default all that there are",
    )


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUSE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
