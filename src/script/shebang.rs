//! The first line of a script or a library: `#!lua flags=no-writes`, `#!lua name=jobs`.

use crate::engine::{Error, Result, ScriptFlags};
use crate::text::split_words;

const UNENDED_SCRIPT: Error = Error::fixed("ERR Invalid script shebang");
const UNREADABLE_SCRIPT: Error = Error::fixed("ERR Invalid engine in script shebang");
const NO_METADATA: Error = Error::fixed("ERR Missing library metadata");
const BAD_METADATA: Error = Error::fixed("ERR Invalid library metadata");
const NO_NAME: Error = Error::fixed("ERR Library name was not given");
const TWO_NAMES: Error =
    Error::fixed("ERR Invalid metadata value, name argument was given multiple times");

pub const NAME_RULE: &str = "Library names can only contain letters, numbers, or underscores(_) \
                             and must be at least one character long";

/// `text`, if it will do as the name of a library or a function.
pub fn valid_name(text: &[u8]) -> Option<&str> {
    let valid = !text.is_empty() && text.iter().all(|b| b.is_ascii_alphanumeric() || *b == b'_');
    str::from_utf8(text).ok().filter(|_| valid)
}

/// The first line, and the rest. That keeps the line break, so that line numbers stay right.
fn split(source: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'\n', source).map(|end| source.split_at(end))
}

/// A script's flags, if it has a shebang, and its code.
pub fn of_script(source: &[u8]) -> Result<(Option<ScriptFlags>, &[u8])> {
    if !source.starts_with(b"#!") {
        return Ok((None, source));
    }
    let (line, code) = split(source).ok_or(UNENDED_SCRIPT)?;
    let words = split_words(line).map_err(|_| UNREADABLE_SCRIPT)?;
    let (engine, options) = words.split_first().ok_or(UNREADABLE_SCRIPT)?;
    if engine != b"#!lua" {
        return Err(Error::quoting("ERR Unexpected engine in script shebang: ", engine, ""));
    }
    let mut flags = ScriptFlags::empty();
    for option in options {
        let names = option
            .strip_prefix(b"flags=")
            .ok_or_else(|| Error::quoting("ERR Unknown lua shebang option: ", option, ""))?;
        for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
            flags |= ScriptFlags::named(name).ok_or_else(|| {
                Error::quoting("ERR Unexpected flag in script shebang: ", name, "")
            })?;
        }
    }
    Ok((Some(flags), code))
}

/// The flags in a script's shebang, if it has one that is valid.
pub fn shebang_flags(source: &[u8]) -> Option<ScriptFlags> {
    of_script(source).ok()?.0
}

/// A library's name and its code.
pub fn of_library(source: &[u8]) -> Result<(String, &[u8])> {
    if !source.starts_with(b"#!") {
        return Err(NO_METADATA);
    }
    let (line, code) = split(source).ok_or(BAD_METADATA)?;
    let words = split_words(line).map_err(|_| BAD_METADATA)?;
    let (engine, options) = words.split_first().ok_or(BAD_METADATA)?;
    let mut name = None;
    for option in options {
        let Some((_, value)) =
            option.split_at_checked(5).filter(|(key, _)| key.eq_ignore_ascii_case(b"name="))
        else {
            return Err(Error::quoting("ERR Invalid metadata value given: ", option, ""));
        };
        if name.replace(value).is_some() {
            return Err(TWO_NAMES);
        }
    }
    let name = valid_name(name.ok_or(NO_NAME)?);
    let name = name.ok_or_else(|| Error::new(format!("ERR {NAME_RULE}")))?;
    match engine.strip_prefix(b"#!").unwrap_or(engine) {
        engine if engine.eq_ignore_ascii_case(b"lua") => Ok((name.to_owned(), code)),
        engine => Err(Error::quoting("ERR Engine '", engine, "' not found")),
    }
}
