"""Users whose rules keep changing, and a second connection that is logged in as one of them."""

from dataclasses import replace

from differential.families import mixed
from differential.grammar import commands, share


def dry_runs(templates):
    """Asks whether each request is allowed, which compares what it is said to do with its keys."""
    prefix = ["ACL", "DRYRUN", "'ann'"]
    return [
        replace(each, intact=True, requests=[prefix + each.requests[0]])
        for each in templates
        if each.requests[0][0] != "PAUSE"
    ]


OPENING = commands("""
    !ACL SETUSER 'ann' ON NOPASS '+@all' right...
    other: !AUTH 'ann' 'any'
""")

TOPICS = [share(1, dry_runs(topic)) for topic in mixed.DATA]

COMMANDS = commands("""
    12x !ACL SETUSER 'ann' right... ['(' right... ')'] [CLEARSELECTORS]
    3x !ACL SETUSER 'bob' (ON|OFF|RESET|NOPASS|RESETPASS|'>a'|'>b'|'<a'|'(+get'|'~s*)'|right)...
    4x !ACL GETUSER ('ann'|'ann'|'bob'|'default'|'nobody')
    !ACL (LIST|USERS|WHOAMI|DELUSER 'bob' ['default']|CAT 'bogus'|GENPASS (0|4097)|LOAD|SAVE|BOGUS)
    3x !ACL DRYRUN ('ann'|'ann'|'nobody') (SUBSCRIBE channel...|PSUBSCRIBE pattern...|BOGUS|GET)
    !AUTH 'bob' 'wrong'; RESET
    10x other: (GET string|SET string value [GET]|MGET key...|COPY key key|LPUSH list value)
    3x other: (PUBLISH|SPUBLISH) channel value
    3x other: !SORT sortable [BY ('w_*'|'nosort')] [GET ('#'|'w_*')] [STORE list]
    2x other: !(SELECT (0|1)|CLIENT GETNAME|ACL WHOAMI)
    3x other: (MULTI|EXEC|EXEC)
    4x other: !EVAL \
        ('return redis.pcall(unpack(ARGV))'|'return redis.acl_check_cmd(unpack(ARGV))') \
        (0|1 key) (GET string|DEL key|PUBLISH channel 1)
""")
