"""How rows are presented: the titles of their groups, and the choice for the headline chart."""

SWEEP = "sweep"

TITLES = {
    "strings": "Strings",
    "layout": "Other thread layouts",
    "values": "Big values",
    "latency": "p99 under light load",
    "redis-benchmark": "With redis-benchmark as the client",
    "dedicated": "Dedicated network cores",
    "hashes": "Hashes",
    "lists": "Lists",
    "sets": "Sets",
    "zsets": "Sorted sets",
    "bitmaps": "Bitmaps",
    "transactions": "Transactions",
    "pubsub": "Pub/sub",
    "scripts": "Lua scripts",
    "streams": "Streams",
    "others": "HyperLogLog and GEO",
    "memory": "Resident bytes per key or member",
    "persistence": "Persistence",
    "pauses": "Pauses",
    "eviction": "Eviction and expiry",
    "reclaim": "Giving memory back",
    "replication": "Replication",
    "tls": "TLS",
    SWEEP: "Every command family, worst first",
}

# Panels, each with the scenario behind every label.
HEADLINE = {
    "GET and SET: requests a second": {
        f"{command}, pipeline {depth}": f"strings/{command.lower()}-p{depth}"
        for depth in (1, 16, 64)
        for command in ("GET", "SET")
    },
    "Resident bytes per key: less is better": {
        "32-byte string": "memory/string-key",
        "With an expiry": "memory/expiring-key",
        "Three-field hash": "memory/three-field-hash",
    },
    "Other types at pipeline 16: requests a second": {
        "HGET": "hashes/small-hget",
        "HSET": "hashes/small-hset",
        "RPUSH and LPOP": "lists/small-push-pop",
        "SISMEMBER": "sets/small-sismember",
        "ZADD": "zsets/small-zadd",
        "XADD": "streams/xadd",
        "PFADD": "others/pfadd",
        "GEOSEARCH": "others/geosearch",
        "Lua rate limiter": "scripts/rate-limiter",
    },
}
