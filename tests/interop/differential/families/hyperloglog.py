"""HyperLogLog commands. GET compares the stored bytes."""

from differential.grammar import commands

OPENING = commands("""
    !CONFIG SET 'hll-sparse-max-bytes' (3000|3000|200|6000)
    !CONFIG SET 'notify-keyspace-events' 'EA'
    subscriber: !PSUBSCRIBE '__key*__:*'
""")

COMMANDS = commands("""
    6x PFADD sketch [element...]
    6x PFADD sketch visitors
    5x PFCOUNT sketch
    3x PFCOUNT sketch...
    2x PFMERGE sketch [sketch...]
    6x GET sketch
    (DEL sketch|PEXPIREAT sketch unixmillis|PEXPIRETIME sketch|SET string value)
    PFADD 'bad' 'a' ; APPEND $1 ('hello'|'0') ; PFCOUNT $1 ; PFMERGE 'p1' $1 ; DEL $1
    PFADD 'bad' 'a' ; SETRANGE $1 (0|3|4) 'x' ; PFCOUNT 'p1' $1 ; PFADD $1 ; DEL $1
""")
