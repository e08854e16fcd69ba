"""Channels, patterns and shard channels, and what a subscribed connection may do."""

from differential.grammar import commands

COMMANDS = commands("""
    4x subscriber: (SUBSCRIBE|SUBSCRIBE|SSUBSCRIBE) channel...
    2x subscriber: PSUBSCRIBE pattern...
    3x subscriber: (UNSUBSCRIBE|SUNSUBSCRIBE) [channel...]
    subscriber: PUNSUBSCRIBE [pattern...]
    2x subscriber: (PING [value]|GET string|PUBLISH channel value|SELECT db|RESET)
    8x (PUBLISH|PUBLISH|SPUBLISH) channel value
    2x PUBSUB (CHANNELS|SHARDCHANNELS) [pattern]
    2x PUBSUB (NUMSUB|SHARDNUMSUB) [channel...]
    PUBSUB (NUMPAT|NUMPAT|HELP|BOGUS)
""")
