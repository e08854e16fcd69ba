"""Words of the vocabulary for the codecs that scripts have."""

STRINGS = ["", "a/b", "é", r"\n\t\"\\", r"\u00e9\u0000", r"\ud83d\ude00", "\x7f", "x" * 40]
ODD_NUMBERS = ["-0", "+1", "01", "1.", "0x1F", "1e400", "1E-400", "inf", "-Infinity", "1e15"]


def numeral(draw):
    return repr(round(draw.uniform(-10, 10), draw.randrange(17)) * 10.0 ** draw.randint(-8, 18))


def whole(draw):
    return draw.randrange(-(2**40), 2**40) >> draw.randrange(41)


def json_value(draw, depth):
    match draw.randrange(7 if depth < 4 else 5):
        case 0:
            return draw.choice(["true", "false", "null", "{}", *ODD_NUMBERS])
        case 1:
            return str(whole(draw))
        case 2:
            return numeral(draw)
        case 3 | 4:
            return f'"{draw.choice(STRINGS)}"'
        case 5:
            return f'{{"{draw.choice(STRINGS)}" :\t{json_value(draw, depth + 1)}}}'
        case _:
            return f"[{', '.join(json_value(draw, depth + 1) for _ in range(draw.randrange(6)))}]"


def json(draw):
    text = json_value(draw, 0)
    if draw.chance(0.3):
        at = draw.randrange(len(text))
        text = text[:at] + draw.choice(["", *'[]{}:,"\\e-.0 ']) + text[at + draw.randrange(2) :]
    return text


def messagepack(draw):
    """Values and parts of values, which the arrays among them take as their elements."""
    sized = [(0xCC, 1), (0xCD, 2), (0xCE, 4), (0xCF, 8), (0xD0, 1), (0xD1, 2), (0xD2, 4), (0xD3, 8)]
    sized += [(0xA3, 3), (0x05, 0), (0xF0, 0), (0xC2, 0), (0xC3, 0), (0x90, 0), (0x92, 0)]
    parts = [bytes([marker]) + draw.randbytes(size) for marker, size in sized]
    parts += [b"\x81\xa1k", b"\xdc\0\1", b"\xd9\1a", b"\xca\x3f\xc0\0\0", b"\xc4\0", b"\xcb\x40"]
    return b"".join(draw.choices(parts, k=draw.randint(1, 5)))


def layout(draw):
    options = [*"bBhHlLTiIfdxsc<>! ", "i3", "I6", "I9", "c2", "!2", "!4"]
    return "".join(draw.choices(options, k=draw.randint(1, 6)))


WORDS = {word.__name__: word for word in (numeral, whole, json, messagepack, layout)}
