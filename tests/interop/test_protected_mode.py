"""A default server refuses clients from other addresses until it is told otherwise."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from servers import command_line


def seen_from_outside(command):
    script = Path(__file__).with_name("outside_client.py")
    unshare = ["unshare", "--map-root-user", "--net", sys.executable, script]
    result = subprocess.run([*unshare, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def denied():
    error = seen_from_outside(command_line("redis"))["default"][0]
    assert error.startswith("-DENIED ")
    return error


def test_outside_client_is_refused_until_a_password_is_set_or_protection_is_off(
    subject_command, denied
):
    authenticated = ["-NOAUTH Authentication required.", "+OK", "+PONG"]
    assert seen_from_outside(subject_command) == {
        "default": [denied, "closed"],
        "loopback": ":0",
        "switched off": ["+PONG"],
        "switched on again": [denied, "closed"],
        "password set": authenticated,
        "started off": ["+PONG"],
        "started with password": authenticated,
    }
