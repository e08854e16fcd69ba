"""Command-line options, and the servers that the tests share."""

from contextlib import ExitStack, closing

import pytest

from resp import Connection
from servers import WIRINGS, Server, command_line


def pytest_addoption(parser):
    option = parser.getgroup("ringkv").addoption
    option("--seed", type=int, default=0, help="seed of the first sequence; the rest count up")
    option("--sequences", type=int, default=48, help="sequences for each family")
    option("--seconds", type=int, default=1200, help="length of soak.py's run")
    option("--all-differences", action="store_true", help="list every distinct difference")
    option("--wiring", action="append", choices=WIRINGS, help="backend and network cores")
    option("--subject", default="ringkv", choices=["ringkv", "redis", "valkey"])


def subject_commands(config):
    """The command line of each server under test, by name."""
    name = config.getoption("subject")
    if name != "ringkv":
        return {name: command_line(name)}
    wirings = config.getoption("wiring") or WIRINGS
    return {f"ringkv-{wiring}": command_line(name, wiring) for wiring in wirings}


def pytest_generate_tests(metafunc):
    if "subject_name" in metafunc.fixturenames:
        metafunc.parametrize("subject_name", subject_commands(metafunc.config))


@pytest.fixture(scope="session")
def reference():
    with Server("redis", command_line("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def subjects(pytestconfig):
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(Server(name, command))
            for name, command in subject_commands(pytestconfig).items()
        }


def emptied(server):
    with closing(Connection(server.port)) as connection:
        connection.call("FLUSHALL")
    return server


@pytest.fixture
def subject(subjects, subject_name):
    """Each server under test in turn, empty."""
    return emptied(subjects[subject_name])


@pytest.fixture
def one_subject(subjects):
    """The first server under test, empty: for software that is slow to start."""
    return emptied(next(iter(subjects.values())))


@pytest.fixture
def subject_command(pytestconfig, subject_name):
    return subject_commands(pytestconfig)[subject_name]
