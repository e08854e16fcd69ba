"""The scripts that are timed, and the commands that load them and their documents."""

import json
from hashlib import sha1

GET = "return redis.call('GET', KEYS[1])"
SET = "return redis.call('SET', KEYS[1], ARGV[1])"
RATE_LIMITER = """
local count = redis.call('INCR', KEYS[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2], 'NX')
local wait = redis.call('PTTL', KEYS[1])
if count > tonumber(ARGV[1]) then return wait end
return 0
"""
TEN_GETS = "local value for _ = 1, 10 do value = redis.call('GET', KEYS[1]) end return value"
HASH = "redis.call('HSET', KEYS[1], 'a', ARGV[1], 'b', 2) return redis.call('HGETALL', KEYS[1])"
RECODE = """
local job = {codec}.{decode}(redis.call('GET', KEYS[1]))
job.attempts = job.attempts + 1
return #{codec}.{encode}(job)
"""
CJSON = RECODE.format(codec="cjson", decode="decode", encode="encode")
CMSGPACK = RECODE.format(codec="cmsgpack", decode="unpack", encode="pack")
STORE_PACKED = "return redis.call('SET', KEYS[1], cmsgpack.pack(cjson.decode(ARGV[1])))"

# About 700 bytes as JSON.
JOB = json.dumps(
    {
        "name": "send-invoice",
        "attempts": 1,
        "created": 1_700_000_000_123,
        "options": {"priority": 5, "backoff": "exponential", "remove": True},
        "lines": [
            {"sku": f"item-{number:04}", "count": number, "price": number * 1.25 + 0.1}
            for number in range(12)
        ],
    }
)

LOADED = (GET, SET, RATE_LIMITER, TEN_GETS, HASH, CJSON, CMSGPACK)
SETUP = (
    *(("SCRIPT", "LOAD", source) for source in LOADED),
    ("SET", "job:json", JOB),
    ("EVAL", STORE_PACKED, "1", "job:packed", JOB),
)


def call(source: str, key: str, arguments: str = "") -> str:
    """The template that runs a loaded script on one key."""
    return f"EVALSHA {sha1(source.encode()).hexdigest()} 1 {key} {arguments}".strip()
