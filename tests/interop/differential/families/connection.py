"""Commands about the connection and the server."""

from differential.grammar import commands

COMMANDS = commands("""
    PING [value]
    ECHO value
    3x HELLO [(2|3|3|1|4) [AUTH ('default'|name) name] [SETNAME name]]
    AUTH ['default'|name] name
    RESET
    SELECT db
    TIME
    2x CLIENT SETNAME name
    2x CLIENT (GETNAME|ID|BOGUS)
    CLIENT SETINFO (LIB-NAME|LIB-VER|BOGUS) name
    2x !COMMAND GETKEYS (GET key|MSET (key value)...|MSETEX {key value}|COPY key key|PING|GET|BOGUS)
    !CONFIG GET ('databases'|'proto-max-bulk-len'|'maxclient?'|'no-such-setting')
    !CONFIG (GET|BOGUS|SET 'databases' 4|SET 'no-such-setting' 1|SET 'maxclients' 'many')
    BOGUS [value...]
    2x (SET string value|GET string)
""")
