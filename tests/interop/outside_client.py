"""Prints, as JSON, what a server with default addresses tells a client that is not on loopback.

Usage: unshare --map-root-user --net python outside_client.py SERVER [ARGUMENT...]

The address exists only in the new network namespace, so no packet leaves it.
"""

import json
import subprocess
import sys
from contextlib import closing

from resp import Connection, ConnectionLost
from servers import Server

ADDRESS = "192.0.2.1"


def converse(server, *requests):
    """The replies to a new client at ADDRESS, up to the server's closing the connection."""
    replies = []
    with closing(Connection(server.port, ADDRESS)) as connection:
        try:
            for request in requests:
                replies.append(str(connection.call(*request.split())))
        except ConnectionLost:
            replies.append("closed")
    return replies


def observe(command):
    seen = {}
    with Server("server", command, bind=None) as server, closing(Connection(server.port)) as local:
        seen["default"] = converse(server, "SET intruder 1", "PING")
        seen["loopback"] = str(local.call("EXISTS", "intruder"))
        local.call("CONFIG", "SET", "protected-mode", "no")
        seen["switched off"] = converse(server, "PING")
        local.call("CONFIG", "SET", "protected-mode", "yes")
        seen["switched on again"] = converse(server, "PING", "PING")
        local.call("CONFIG", "SET", "requirepass", "secret")
        seen["password set"] = converse(server, "PING", "AUTH secret", "PING")
    with Server("server", [*command, "--protected-mode", "no"], bind=None) as server:
        seen["started off"] = converse(server, "PING")
    with Server("server", [*command, "--requirepass", "secret"], bind=None) as server:
        seen["started with password"] = converse(server, "PING", "AUTH secret", "PING")
    return seen


def main():
    # Loopback is down only in a namespace that nothing has used yet.
    if subprocess.check_output(["ip", "-oneline", "link", "show", "up"]):
        sys.exit("this must run in a new network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{ADDRESS}/32", "dev", "lo"], check=True)
    print(json.dumps(observe(sys.argv[1:])))


if __name__ == "__main__":
    main()
