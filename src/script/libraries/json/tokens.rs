//! Splits JSON into tokens. A string or other scalar goes straight to Lua's stack.

use super::number;
use crate::sys::lua::{Failure, Item, Stack};

/// The names are those that error messages use.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", prefix = "T_")]
pub(super) enum Token {
    ObjBegin,
    ObjEnd,
    ArrBegin,
    ArrEnd,
    Colon,
    Comma,
    String,
    Number,
    Boolean,
    Null,
    End,
    Error,
}

pub(super) struct Tokens<'a> {
    text: &'a [u8],
    next: usize,
    /// Where the last token began, or where it went wrong.
    mark: usize,
    /// What was wrong with the last [`Token::Error`].
    fault: &'static str,
    /// Whether to refuse the numbers that C reads and JSON does not have.
    strict: bool,
    unescaped: Vec<u8>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], strict: bool) -> Self {
        // A zero byte ends the text, as it does in C.
        let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        Self { text, next: 0, mark: 0, fault: "", strict, unescaped: Vec::new() }
    }

    /// The place of the last token, counting from 1.
    pub fn column(&self) -> usize {
        self.mark + 1
    }

    #[cold]
    pub fn unexpected(&self, found: Token, expected: &str) -> Failure {
        let found = if found == Token::Error { self.fault } else { found.into() };
        let column = self.column();
        Failure::new(format!("Expected {expected} but found {found} at character {column}"))
    }

    #[inline]
    pub fn read(&mut self, stack: &mut Stack<'_>) -> Token {
        while matches!(self.text.get(self.next), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.next += 1;
        }
        self.mark = self.next;
        let token = match self.text.get(self.next) {
            None => return Token::End,
            Some(b'{') => Token::ObjBegin,
            Some(b'}') => Token::ObjEnd,
            Some(b'[') => Token::ArrBegin,
            Some(b']') => Token::ArrEnd,
            Some(b':') => Token::Colon,
            Some(b',') => Token::Comma,
            Some(b'"') => return self.string(stack),
            Some(_) => return self.word(stack),
        };
        self.next += 1;
        token
    }

    fn fail(&mut self, at: usize, fault: &'static str) -> Token {
        (self.mark, self.fault) = (at, fault);
        Token::Error
    }

    fn word(&mut self, stack: &mut Stack<'_>) -> Token {
        let rest = &self.text[self.next..];
        let (token, item, len) = match rest {
            [b't', b'r', b'u', b'e', ..] => (Token::Boolean, Item::Boolean(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Token::Boolean, Item::Boolean(false), 5),
            [b'n', b'u', b'l', b'l', ..] => (Token::Null, Item::Null, 4),
            _ if !self.starts_number(rest) => return self.fail(self.next, "invalid token"),
            _ => match number::read(rest).filter(|_| !(self.strict && is_only_c_number(rest))) {
                Some((number, len)) => (Token::Number, Item::Number(number), len),
                None => return self.fail(self.next, "invalid number"),
            },
        };
        stack.push(item);
        self.next += len;
        token
    }

    fn starts_number(&self, text: &[u8]) -> bool {
        matches!(text[0], b'-' | b'0'..=b'9')
            || (!self.strict && (text[0] == b'+' || number::word_len(text).is_some()))
    }

    fn string(&mut self, stack: &mut Stack<'_>) -> Token {
        self.unescaped.clear();
        let mut start = self.next + 1;
        loop {
            let Some(len) = memchr::memchr2(b'"', b'\\', &self.text[start..]) else {
                return self.fail(self.text.len(), "unexpected end of string");
            };
            let (plain, rest) = self.text[start..].split_at(len);
            if rest[0] == b'"' {
                if self.unescaped.is_empty() {
                    stack.push(Item::Text(plain));
                } else {
                    self.unescaped.extend_from_slice(plain);
                    stack.push(Item::Text(&self.unescaped));
                }
                self.next = start + len + 1;
                return Token::String;
            }
            match unescape(rest) {
                Ok((char, escape_len)) => {
                    self.unescaped.extend_from_slice(plain);
                    self.unescaped.extend_from_slice(char.encode_utf8(&mut [0; 4]).as_bytes());
                    start += len + escape_len;
                }
                Err(fault) => return self.fail(start + len, fault),
            }
        }
    }
}

/// Whether a number is hexadecimal, has a leading zero, or is a word.
fn is_only_c_number(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    matches!(digits, [b'0', b'0'..=b'9' | b'x' | b'X', ..]) || number::word_len(digits).is_some()
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &[u8]) -> Result<(char, usize), &'static str> {
    let char = match text.get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
        Some(b'b') => '\x08',
        Some(b'f') => '\x0c',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'u') => {
            let units = text.chunks_exact(UNIT_LEN).map_while(utf16_unit);
            let char = char::decode_utf16(units).next().and_then(Result::ok);
            let char = char.ok_or("invalid unicode escape code")?;
            return Ok((char, char.len_utf16() * UNIT_LEN));
        }
        _ => return Err("invalid escape code"),
    };
    Ok((char, 2))
}

const UNIT_LEN: usize = r"\u0000".len();

fn utf16_unit(escape: &[u8]) -> Option<u16> {
    let add = |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)? as u16);
    escape.strip_prefix(br"\u")?.iter().try_fold(0_u16, add)
}
