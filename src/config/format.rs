//! How values are spelled: a parser and a printer for each kind.
//!
//! What a format prints, it reads back. A refusal is Redis's text for it, and never quotes the
//! input, which may be a password.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::text::parse_int;

/// A value, or the reason for refusing it.
pub(super) type Parsed<T> = Result<T, String>;

/// Takes the text and the value so far, since some settings change only a part of it.
pub(super) type Parse<T> = Box<dyn Fn(&[u8], &T) -> Parsed<T> + Send + Sync>;
pub(super) type Print<T> = Box<dyn Fn(&T) -> Vec<u8> + Send + Sync>;

pub(super) struct Format<T> {
    /// What stands for the value in `--help` and the docs.
    pub hint: String,
    pub parse: Parse<T>,
    pub print: Print<T>,
}

impl<T> Format<T> {
    pub fn new<Text: Into<Vec<u8>>>(
        hint: impl Into<String>,
        parse: impl Fn(&[u8], &T) -> Parsed<T> + Send + Sync + 'static,
        print: impl Fn(&T) -> Text + Send + Sync + 'static,
    ) -> Self {
        Self {
            hint: hint.into(),
            parse: Box::new(parse),
            print: Box::new(move |value| print(value).into()),
        }
    }
}

/// The upper limit of the settings that Redis keeps in a C `int`.
pub(super) const INT_MAX: i64 = i32::MAX as i64;

pub(super) fn integer<T: TryFrom<i64> + ToString + 'static>(min: i64, max: i64) -> Format<T> {
    let parse = move |text: &[u8], _: &T| read_integer(text, min, max);
    Format::new("N", parse, T::to_string)
}

/// Accepts any count, and moves it into the range.
pub(super) fn clamped(min: u32, max: u32) -> Format<u32> {
    let parse = move |text: &[u8], _: &u32| {
        read_integer(text, 0, INT_MAX).map(|number: u32| number.clamp(min, max))
    };
    Format::new("N", parse, u32::to_string)
}

/// A number from zero to `max`, or `auto` for `None`.
pub(super) fn auto_or<T: TryFrom<i64> + ToString>(max: i64) -> Format<Option<T>> {
    Format::new(
        "auto|N",
        move |text, _| {
            if text.eq_ignore_ascii_case(b"auto") {
                return Ok(None);
            }
            read_integer(text, 0, max)
                .map(Some)
                .map_err(|_| format!("argument must be 'auto' or between 0 and {max} inclusive"))
        },
        |value| value.as_ref().map_or("auto".into(), T::to_string),
    )
}

/// A number of bytes, with an optional unit.
pub(super) fn memory(min: usize) -> Format<usize> {
    let parse = move |text: &[u8], _: &usize| {
        let bytes = read_memory(text).ok_or("argument must be a memory value")?;
        within(bytes as i128, min as i64, i64::MAX)
    };
    Format::new("SIZE", parse, usize::to_string)
}

pub(super) fn file_mode() -> Format<u32> {
    Format::new(
        "MODE",
        |text, _| {
            u32::from_str_radix(&String::from_utf8_lossy(text), 8)
                .ok()
                .filter(|&mode| mode <= 0o777)
                .ok_or("argument must be an octal number between 0 and 777 inclusive".into())
        },
        |mode| format!("{mode:o}"),
    )
}

pub(super) fn yes_no() -> Format<bool> {
    let refusal = "argument must be 'yes' or 'no'".into();
    choice(&[("yes", true), ("no", false)], refusal)
}

pub(super) fn one_of<T: Copy + PartialEq + Sync>(names: &'static [(&str, T)]) -> Format<T> {
    let list = join_names(names, ", ");
    let refusal = format!("argument(s) must be one of the following: {list}");
    choice(names, refusal)
}

fn choice<T: Copy + PartialEq + Sync>(names: &'static [(&str, T)], refusal: String) -> Format<T> {
    Format::new(
        join_names(names, "|"),
        move |text, _| {
            let is_named = |(name, _): &&(&str, T)| text.eq_ignore_ascii_case(name.as_bytes());
            let found = names.iter().find(is_named);
            Ok(found.ok_or(refusal.as_str())?.1)
        },
        move |wanted| {
            let found = names.iter().find(|(_, value)| value == wanted);
            found.expect("every choice has a name").0
        },
    )
}

fn join_names<T>(names: &[(&str, T)], separator: &str) -> String {
    let names: Vec<_> = names.iter().map(|&(name, _)| name).collect();
    names.join(separator)
}

/// Any bytes, kept as they are.
pub(super) fn verbatim(hint: &str) -> Format<Vec<u8>> {
    Format::new(hint, |text, _| Ok(text.to_vec()), Vec::clone)
}

/// A path, or the empty string for `None`.
pub(super) fn optional_path() -> Format<Option<PathBuf>> {
    Format::new(
        "PATH",
        |text, _| {
            if text.contains(&0) {
                return Err("a path can't contain a NUL byte".into());
            }
            Ok((!text.is_empty()).then(|| as_path(text).to_owned()))
        },
        |path| path.as_deref().map(path_bytes).unwrap_or_default(),
    )
}

/// A directory that exists. As with `cd`, a relative path starts from the previous value.
pub(super) fn directory() -> Format<PathBuf> {
    Format::new(
        "PATH",
        |text, previous: &PathBuf| {
            if text.is_empty() {
                return Err("No such file or directory".into());
            }
            // The trailing slash makes anything but a directory fail.
            let target = previous.join(as_path(text)).join("");
            target.canonicalize().map_err(|error| os_reason(&error))
        },
        |dir| path_bytes(dir),
    )
}

/// The system's own words for an error, without Rust's "(os error 2)".
pub(super) fn os_reason(error: &std::io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}

/// The words of a value that has several.
pub(super) fn words(text: &[u8]) -> Vec<&[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect()
}

pub(super) fn as_path(text: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(text))
}

fn path_bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().to_vec()
}

pub(super) fn read_integer<T: TryFrom<i64>>(text: &[u8], min: i64, max: i64) -> Parsed<T> {
    let number = parse_int(text).ok_or("argument couldn't be parsed into an integer")?;
    within(number.into(), min, max)
}

fn within<T: TryFrom<i64>>(number: i128, min: i64, max: i64) -> Parsed<T> {
    i64::try_from(number)
        .ok()
        .filter(|number| (min..=max).contains(number))
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| format!("argument must be between {min} and {max} inclusive"))
}

/// Reads digits and a unit. A size too big to hold becomes `usize::MAX`.
pub(super) fn read_memory(text: &[u8]) -> Option<usize> {
    let (digits, unit) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
    let unit = match unit.to_ascii_lowercase().as_slice() {
        b"" | b"b" => 1,
        b"k" => 1_000,
        b"m" => 1_000_000,
        b"g" => 1_000_000_000,
        b"kb" => 1 << 10,
        b"mb" => 1 << 20,
        b"gb" => 1 << 30,
        _ => return None,
    };
    let count = digits
        .iter()
        .fold(0_usize, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
    Some(count.saturating_mul(unit))
}
