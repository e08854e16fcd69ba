"""Every command that ringkv declares is declared as Redis declares it."""

from contextlib import closing

from resp import Connection

# Flags about mechanisms that ringkv does not have.
FOREIGN_FLAGS = {"+no_async_loading"}


def declarations(server):
    """Each command's and subcommand's properties, by full name."""
    with closing(Connection(server.port)) as connection:
        commands = connection.call("COMMAND").items
    subcommands = [subcommand for command in commands for subcommand in command.items[9].items]
    return {entry.items[0].value.decode(): properties(entry) for entry in [*commands, *subcommands]}


def properties(entry):
    _, arity, flags, first, last, step, categories, *_ = entry.items
    return {
        "arity": int(arity.value),
        "flags": sorted(set(map(str, flags.items)) - FOREIGN_FLAGS),
        "keys": [int(position.value) for position in (first, last, step)],
        "categories": sorted(map(str, categories.items)),
    }


def test_declarations_match_redis(subject, reference):
    ours, theirs = declarations(subject), declarations(reference)
    assert "config|get" in ours
    assert ours.keys() <= theirs.keys()
    differences = [
        f"{name} {field}: {value}, but Redis has {theirs[name][field]}"
        for name, fields in ours.items()
        for field, value in fields.items()
        if value != theirs[name][field]
    ]
    assert not differences, "\n".join(differences)
