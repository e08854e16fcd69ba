//! Rewrites Lua 5.1 source so that LuaJIT reads it as Lua 5.1 would. Line numbers do not change.
//!
//! - 5.1 drops a backslash that starts no escape, as in `"\."`. LuaJIT refuses it, or knows `\x`.
//! - LuaJIT makes values of its foreign function interface from numbers such as `1LL` and `2i`.
//! - LuaJIT forgets the caller in a tail call to C, so `return redis.call(...)` would fail on no
//!   line. Such a call is made an ordinary one.

use memchr::{memchr2, memmem};

/// The starts of calls to libraries that can fail and that never give several results.
const SINGLE_VALUED: [&[u8]; 4] = [b"redis.", b"cjson.encode(", b"cjson.decode(", b"cmsgpack.pack"];

pub fn translate(mut source: &[u8]) -> Vec<u8> {
    // At the very start, LuaJIT would skip a line that begins with `#`, and would take bytecode.
    let mut out = Vec::with_capacity(source.len() + 16);
    out.push(b' ');
    // A script's own function of this name may well return `nil, message`.
    let mut has_own_error = false;
    while !source.is_empty() {
        let (token, rest) = source.split_at(token_len(source));
        match token {
            [b'"' | b'\'', ..] => copy_string(token, &mut out),
            _ => out.extend_from_slice(token),
        }
        match token {
            [b'0'..=b'9', ..] if token.iter().any(|byte| b"iIlL".contains(byte)) => out.push(b'z'),
            b"function" | b"local" => has_own_error |= is_next(b"error", rest),
            b"return" if starts_single_call(rest) || !has_own_error && is_next(b"error", rest) => {
                out.extend_from_slice(b" true and");
            }
            _ => {}
        }
        source = rest;
    }
    out
}

fn starts_single_call(code: &[u8]) -> bool {
    SINGLE_VALUED.iter().any(|start| code.trim_ascii_start().starts_with(start))
}

fn is_next(name: &[u8], code: &[u8]) -> bool {
    let code = code.trim_ascii_start();
    code.starts_with(name) && token_len(code) == name.len()
}

/// The length of the comment, string, name or number that `source` starts with, or else 1.
fn token_len(source: &[u8]) -> usize {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    match source {
        [b'-', b'-', text @ ..] => {
            let line = || memchr2(b'\n', b'\r', text).unwrap_or(text.len());
            2 + long_bracket_len(text).unwrap_or_else(line)
        }
        [quote @ (b'"' | b'\''), ..] => {
            let mut len = 1;
            while let Some(byte) = source.get(len).filter(|byte| *byte != quote) {
                len += if *byte == b'\\' { 2 } else { 1 };
            }
            source.len().min(len + 1)
        }
        [b'0'..=b'9', ..] => source.iter().take_while(|b| in_name(b) || **b == b'.').count(),
        [first, ..] if in_name(first) => source.iter().take_while(|byte| in_name(byte)).count(),
        _ => long_bracket_len(source).unwrap_or(1),
    }
}

/// The length of the `[==[ ... ]==]` that `source` starts with.
fn long_bracket_len(source: &[u8]) -> Option<usize> {
    let inside = source.strip_prefix(b"[")?;
    let level = inside.iter().take_while(|&&byte| byte == b'=').count();
    let text = inside[level..].strip_prefix(b"[")?;
    let closer = [b"]", &inside[..level], b"]"].concat();
    Some(memmem::find(text, &closer).map_or(source.len(), |len| len + 2 * closer.len()))
}

fn copy_string(mut string: &[u8], out: &mut Vec<u8>) {
    loop {
        let (kept, rest) = match string {
            [] => return,
            [b'\\', escape, rest @ ..] if b"abfnrtv\\\"'\r\n0123456789".contains(escape) => {
                (&string[..2], rest)
            }
            // A `\xHH` for the byte itself, which no escape before it can run into.
            [b'\\', plain, rest @ ..] => (&format!("\\x{plain:02x}").into_bytes()[..], rest),
            [_, rest @ ..] => (&string[..1], rest),
        };
        out.extend_from_slice(kept);
        string = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::translate;

    fn translated(source: &str) -> String {
        String::from_utf8(translate(source.as_bytes())).unwrap().split_off(1)
    }

    #[test]
    fn only_code_is_rewritten() {
        for same in [
            "x = 'return redis.call(1LL)' -- it's return redis.call('\\.')",
            "x = [==[ ]] '\\.' 1LL ]==] --[[\n return redis.call() ]] y = a1LL",
            "x = '\\\\' .. \"\\\"\\n\\065\" return unpack(x)",
            "x = 'unfinished\\",
            "x = [=[ unfinished",
        ] {
            assert_eq!(translated(same), same);
        }
        assert_eq!(
            translated("return\n redis.call('\\.')"),
            "return true and\n redis.call('\\x2e')"
        );
        assert_eq!(translated("x = 1LL + .5i + 0x1f"), "x = 1LLz + .5iz + 0x1f");
    }
}
