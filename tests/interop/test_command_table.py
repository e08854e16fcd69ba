"""Every command that ringkv declares is declared as Redis declares it."""

from contextlib import closing

from resp import Connection

# Flags about mechanisms that ringkv does not have.
FOREIGN_FLAGS = {"+asking", "+no_async_loading", "+no_mandatory_keys", "+variable_flags"}
# Redis declares MIGRATE's third argument a key even where KEYS leaves it empty.
DIFFERENT = {("migrate", "keys"), ("migrate", "key access")}


def declarations(server):
    """Each command's and subcommand's properties, by full name."""
    with closing(Connection(server.port)) as connection:
        commands = connection.call("COMMAND").items
    subcommands = [subcommand for command in commands for subcommand in command.items[9].items]
    return {entry.items[0].value.decode(): properties(entry) for entry in [*commands, *subcommands]}


def names(reply):
    return sorted(set(map(str, reply.items)) - FOREIGN_FLAGS)


def field(reply, name):
    keys = [key.value for key in reply.items[::2]]
    return reply.items[2 * keys.index(name) + 1]


def properties(entry):
    _, arity, flags, first, last, step, categories, _, key_specs, _ = entry.items
    return {
        "arity": int(arity.value),
        "flags": names(flags),
        "keys": [int(position.value) for position in (first, last, step)],
        "categories": names(categories),
        "key access": [names(field(spec, b"flags")) for spec in key_specs.items],
    }


def test_declarations_match_redis(subject, reference):
    ours, theirs = declarations(subject), declarations(reference)
    assert "config|get" in ours
    assert ours.keys() <= theirs.keys()
    differences = [
        f"{name} {aspect}: {value}, but Redis has {theirs[name][aspect]}"
        for name, aspects in ours.items()
        for aspect, value in aspects.items()
        if value != theirs[name][aspect] and (name, aspect) not in DIFFERENT
    ]
    assert not differences, "\n".join(differences)


def test_acl_rules_can_name_whatever_redis_has(subject, reference):
    with closing(Connection(reference.port)) as connection:
        commands = [name.value for name in connection.call("COMMAND", "LIST").items]
        categories = [b"@" + name.value for name in connection.call("ACL", "CAT").items]
    with closing(Connection(subject.port)) as connection:
        replies = [
            connection.call("ACL", "SETUSER", "eve", b"-" + n) for n in commands + categories
        ]
        connection.call("ACL", "DELUSER", "eve")
    assert [reply.value for reply in replies if reply.is_error] == []
