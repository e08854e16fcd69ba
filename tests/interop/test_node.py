"""The Node.js libraries do real work. Each has a file of tests in node/."""

import os
import subprocess
from pathlib import Path

import pytest

from resp import TIMEOUT_SECONDS


@pytest.mark.parametrize("library", ["node-redis", "ioredis", "bullmq"])
def test_node_library(library, one_subject):
    result = subprocess.run(
        ["node", "--test-reporter=tap", Path(__file__).parent / "node" / f"{library}.js"],
        env={**os.environ, "PORT": str(one_subject.port)},
        capture_output=True,
        text=True,
        timeout=4 * TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "\nok 1 " in result.stdout
