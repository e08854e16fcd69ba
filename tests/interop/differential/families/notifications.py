"""Keyspace notifications from commands of every type, compared as a stream after each step."""

from differential.families import mixed
from differential.grammar import commands

# XREAD changes nothing, and Redis reports each of its key misses twice.
TOPICS = [[each for each in topic if each.requests[0][0] != "XREAD"] for topic in mixed.DATA]

OPENING = commands("""
    !CONFIG SET 'notify-keyspace-events' ('KEA'|'EA'|'EAn'|'KAnm')
    subscriber: !PSUBSCRIBE '__key*__:*'
""")

COMMANDS = commands("""
    !CONFIG SET 'notify-keyspace-events' ('KEA'|'EAn'|'Kg$'|'Elsx'|'KEhz'|'A'|'Em')
    !CONFIG GET 'notify-keyspace-events'
""")
