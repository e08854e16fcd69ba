"""A default server refuses clients from other addresses until it is told otherwise."""

import json
import re
import subprocess
import sys
from pathlib import Path

# Clients recognise the refusal by its start. The advice that follows is each server's own.
DENIED = "-DENIED Redis is running in protected mode because protected mode is enabled"


def seen_from_outside(command):
    script = Path(__file__).with_name("outside_client.py")
    unshare = ["unshare", "--map-root-user", "--net", sys.executable, script]
    result = subprocess.run([*unshare, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(re.sub(f'{DENIED}[^"]*', DENIED, result.stdout))


def test_outside_client_is_refused_until_a_password_is_set_or_protection_is_off(subject_command):
    authenticated = ["-NOAUTH Authentication required.", "+OK", "+PONG"]
    assert seen_from_outside(subject_command) == {
        "default": [DENIED, "closed"],
        "loopback": ":0",
        "switched off": ["+PONG"],
        "switched on again": [DENIED, "closed"],
        "password set": authenticated,
        "started off": ["+PONG"],
        "started with password": authenticated,
    }
