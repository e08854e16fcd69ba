"""Each command family gets the same replies from the subject as from Redis."""

import pytest

from differential.families import families
from differential.report import report
from differential.search import search

FAMILIES = families()


@pytest.mark.parametrize("name", FAMILIES)
def test_replies_match_redis(name, reference, subjects, pytestconfig):
    first = pytestconfig.getoption("seed")
    seeds = range(first, first + pytestconfig.getoption("sequences"))
    stop_at_first = not pytestconfig.getoption("all_differences")
    findings = search(FAMILIES[name], reference, list(subjects.values()), seeds, stop_at_first)
    if findings:
        pytest.fail(report(findings), pytrace=False)
