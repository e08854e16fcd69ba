"""Scripts and functions: commands relayed through Lua in both protocols, values, and errors."""

from dataclasses import replace
from hashlib import sha1

from differential.families import hashes, lists, sets, strings, zset
from differential.grammar import Group, Template, commands, share
from differential.rules import RULES

RELAYS = [
    "local reply = redis.call(unpack(ARGV)) return reply",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
    "#!lua flags=no-writes\nreturn redis.call(unpack(ARGV))",
]
# Commands that need a rule or a dialogue, which go by the name of the command that was sent.
LEFT_OUT = {name.decode() for name in RULES if not name.startswith((b"Z", b"BZ"))}
LEFT_OUT |= {"SPOP", "SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER", "SSCAN", "HSCAN", "ZSCAN"}
# Its map passes through a Lua table, whose order is open.
LEFT_OUT.add("LCS")

EXPRESSIONS = """
    nil; true; false; 3.99; -3.99; 2^53; 2^63; 'text'; {}; {1, nil, 3}; {{1}, {'a', {true}}}
    {ok = 'FINE'}; {err = 'MINE no'}; {ok = 1}; {double = 0.1}; {big_number = '12'}
    {map = {a = 1}}; {set = {a = 1}}; {verbatim_string = {format = 'txt', string = 'v'}}
    KEYS; ARGV; #ARGV; tonumber(ARGV[1] or ''); tostring(1e15); tostring(2^53); 10 / 2 .. ''
    redis.call('echo', 2^53); redis.call('echo', 0.1); redis.call('echo', 1e100); redis.call()
    redis.call('get', {}); redis.call('nope'); redis.pcall('get'); redis.call('multi')
    redis.sha1hex(ARGV[1] or ''); redis.error_reply('one'); redis.error_reply('-TWO words')
    redis.status_reply('A b'); redis.acl_check_cmd('get', 'k'); redis.setresp(4)
    error('boom'); error({err = 'MINE boom'}); {pcall(error, {err = 'caught'})}; undeclared
    nil + 1; '\\.\\065'; cjson.encode({1, 'a', {b = 1.5}}); cjson.decode('[1,'); bit.tohex(-2)
    cmsgpack.pack(1, 'a', {2.5}); struct.pack('>I2', 258); string.format('%5.2f %d', 1 / 3, 7)
"""
SCRIPTS = [f"return {each.strip()}" for each in EXPRESSIONS.strip().replace("\n", ";").split(";")]
SCRIPTS += ["leak = 1", "redis.call = nil", "#!lua flags=odd\nreturn 1", "#!lua\nreturn 1", "+"]


def library(name, function, flags=""):
    callback = "function(keys, args) return {#keys, args, redis.call('exists', 'k')} end"
    fields = f"function_name = '{function}', flags = {{{flags}}}, callback = {callback}"
    return f"#!lua name={name}\nredis.register_function{{{fields}}}"


LIBRARIES = [
    library("a", "f"),
    library("a", "g", "'no-writes', 'allow-stale'"),
    library("b", "f", "'no-writes'"),
    library("b", "h", "'odd'"),
    library("b-", "h"),
    "#!lua name=a\nreturn 1",
    "#!other name=a\nreturn 1",
]


def one_of(texts):
    return Group("(", [[f"'{text}'"] for text in texts])


def with_texts(line, **choices):
    """The template, with each named word replaced by a choice of texts."""
    template = Template.parse(line)
    [nodes] = template.requests
    chosen = [one_of(choices[node]) if str(node) in choices else node for node in nodes]
    return replace(template, requests=[chosen])


def names(node):
    if isinstance(node, str):
        return {node}
    return {name for nodes in node.alternatives for name in names(nodes[0])}


def relayed(templates):
    """The single commands among the templates, each as the arguments of a script that calls it."""
    return [
        replace(each, intact=True, requests=[["EVAL", one_of(RELAYS), "0", *each.requests[0]]])
        for each in templates
        if len(each.requests) == 1 and not names(each.requests[0][0]) & LEFT_OUT
    ]


TOPICS = [relayed(family.COMMANDS) for family in (strings, hashes, lists, sets, zset)]
DIGESTS = [sha1(script.encode()).hexdigest() for script in SCRIPTS[:6]]

OPENING = commands("""
    !SCRIPT FLUSH
    !FUNCTION FLUSH
""")

COMMANDS = [
    with_texts("30x !(EVAL|EVAL_RO) script {key} [value...]", script=SCRIPTS),
    with_texts("2x !SCRIPT LOAD script", script=SCRIPTS[:6]),
    with_texts("3x (EVALSHA|EVALSHA_RO) digest {key}", digest=DIGESTS),
    with_texts("SCRIPT EXISTS digest digest", digest=DIGESTS),
    with_texts("5x !FUNCTION LOAD [REPLACE] source", source=LIBRARIES),
    *share(
        12,
        commands("""
            6x (FCALL|FCALL_RO) ('f'|'F'|'g'|'h') {key} [value...]
            FUNCTION DELETE ('a'|'b')
            2x !FUNCTION LIST LIBRARYNAME ('a'|'B*') [WITHCODE]
            (FUNCTION STATS|FUNCTION KILL|SCRIPT KILL)
            (SCRIPT|FUNCTION) FLUSH [ASYNC|SYNC]
        """),
    ),
]
