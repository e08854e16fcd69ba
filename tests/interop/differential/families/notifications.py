"""Keyspace notifications from commands of every type, compared as a stream after each step."""

from differential.families import mixed
from differential.grammar import commands

TOPICS = mixed.DATA

OPENING = commands("""
    !CONFIG SET 'notify-keyspace-events' ('KEA'|'EA'|'EAn'|'KAnm')
    subscriber: !PSUBSCRIBE '__key*__:*'
""")

COMMANDS = commands("""
    !CONFIG SET 'notify-keyspace-events' ('KEA'|'EAn'|'Kg$'|'Elsx'|'KEhz'|'A'|'Em')
    !CONFIG GET 'notify-keyspace-events'
""")
