"""Fixtures for every test. What a test needs and lacks is a skip, and under CI a skip is a failure."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.network import _no_other_host, conda_forge, pytest_collection  # noqa: F401
from tests.servers import _minio, _slurm, bucket, minio, slurm  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# A background job starts with it ignored, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real public files, which lies beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("the real data is not at ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def needs():
    """`needs("samtools", ...)` skips the test unless those programs are on PATH."""

    def needs(*programs):
        for program in programs:
            if not shutil.which(program):
                pytest.skip(f"{program} is not on PATH")

    return needs


@pytest.fixture
def ligase(tmp_path):
    """Runs the real command in the test's folder, and returns the finished process."""

    def ligase(*args, cwd=tmp_path, **options):
        command = [sys.executable, "-m", "ligase", *map(str, args)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120, **options)

    return ligase
