"""Settings and fixtures for all the tests."""

import os

# The tests already run in one process for each core. This must be set before NumPy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from symsvd._cli.main import main
from tests.helpers.derivations import SCALE

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60 * SCALE, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Give a function that runs the command in an empty folder, and returns its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        output, messages = capsys.readouterr()
        return status, output, messages

    return run_command
