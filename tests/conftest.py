import os
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

import symsvd
from symsvd._cli.main import main

# Multiplies the number of cases in every random test.
SCALE = int(os.environ.get("SYMSVD_TEST_SCALE", "1"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60 * SCALE, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

derived = cache(symsvd.derive)


def derive(text):
    """A problem whose statements may be separated by semicolons."""
    return symsvd.parse(text.replace(";", "\n")).derive()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return command
