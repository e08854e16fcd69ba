"""cjson, cmsgpack, struct and bit, on documents that are now and then damaged.

Each script returns its error as a value. No object has two keys, since their order is open.
"""

from differential.grammar import commands

SCRIPTS = {
    "cjson.encode(cjson.decode(ARGV[1]))": "json",
    "cmsgpack.pack(cjson.decode(ARGV[1]))": "json",
    "own.encode_number_precision(#ARGV[2] % 14 + 1), own.encode(ARGV[1] + 0)": "numeral text",
    "own.decode_invalid_numbers(false), own.encode(own.decode(ARGV[1]))": "json",
    "cjson.encode(ARGV)": "(bytes|value)...",
    "cmsgpack.pack(0, cmsgpack.unpack(ARGV[1]))": "messagepack",
    "cmsgpack.pack(cmsgpack.unpack_limit(ARGV[1], 2, #ARGV[2] % 2))": "messagepack text",
    "struct.pack(unpack(ARGV))": "layout whole whole whole whole whole whole",
    "struct.size(ARGV[1])": "layout",
    "cmsgpack.pack(struct.unpack(ARGV[1], ARGV[2]))": "layout text",
    "bit.tohex(bit.rol(ARGV[1], ARGV[2]), ARGV[2]), bit.arshift(ARGV[1], 3)": "whole whole",
}


def template(expressions, arguments):
    # In Redis, the settings of cjson itself would outlast the script.
    script = (
        "local own = cjson.new() "
        f"local ok, result = pcall(function() return {{{expressions}}} end) "
        'return ok and result or (result:gsub("^user_script:1: ", ""))'
    )
    return f"!EVAL '{script}' 0 {arguments}"


COMMANDS = commands("\n".join(template(*entry) for entry in SCRIPTS.items()))
