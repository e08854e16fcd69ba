"""Keyspace notifications from commands of every type, compared as a stream after each step."""

from differential.families import mixed
from differential.grammar import commands

# Redis reports each of XREAD's key misses twice, and MSETEX's events in another order than SET's.
DIFFERENT = ("XREAD", "MSETEX")
TOPICS = [[each for each in topic if each.requests[0][0] not in DIFFERENT] for topic in mixed.DATA]

# With n, the classes are spelled out: beside A, Redis's CONFIG GET forgets it.
OPENING = commands("""
    !CONFIG SET 'notify-keyspace-events' ('KEA'|'EA'|'Eg$lshzxetn'|'Kg$lshzxetnm')
    subscriber: !PSUBSCRIBE '__key*__:*'
""")

COMMANDS = commands("""
    !CONFIG SET 'notify-keyspace-events' ('KEA'|'Eg$lshzxetn'|'Kg$'|'Elsx'|'KEhz'|'A'|'Em')
    !CONFIG GET 'notify-keyspace-events'
""")
