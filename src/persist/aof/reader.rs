//! Reads a file of commands, and tells a write that a crash cut short from any other damage.
//!
//! Unlike the parser for clients it checks every byte of the framing, because here a wrong byte
//! means that the file cannot be trusted.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use bytes::Bytes;

use crate::resp::ArgBuffer;
use crate::text::{Blob, parse_int};

const MAX_LINE: u64 = 1024;
/// How far past a suspect length to look for further commands.
const LOOK_AHEAD: u64 = 64 << 20;

/// How the commands of a file end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Whole,
    /// In the middle of a command or a transaction.
    Torn,
}

#[derive(Debug, thiserror::Error)]
#[error("at byte {offset}: {reason}")]
pub struct Damage {
    pub offset: u64,
    pub reason: String,
}

enum Stop {
    End(Ending),
    Damaged(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub struct Reader<R> {
    input: io::Take<R>,
    end: u64,
    command_start: u64,
    whole_up_to: u64,
    in_transaction: bool,
    ending: Ending,
    scratch: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    /// `input` stands at the start of `span`, which is the part of its file to read.
    pub fn new(input: R, span: Range<u64>) -> Self {
        Self {
            input: input.take(span.end.saturating_sub(span.start)),
            end: span.end.max(span.start),
            command_start: span.start,
            whole_up_to: span.start,
            in_transaction: false,
            ending: Ending::Whole,
            scratch: Vec::new(),
        }
    }

    fn offset(&self) -> u64 {
        self.end - self.input.limit()
    }

    /// The end of the last command that is not part of an unfinished transaction.
    pub fn whole_up_to(&self) -> u64 {
        self.whole_up_to
    }

    /// Valid once [`Reader::next`] has returned `None`.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Adds the next command's arguments to `out` and returns where they are.
    pub fn next(&mut self, out: &mut ArgBuffer) -> Result<Option<Range<usize>>, Damage> {
        let start = out.len();
        match self.command(out) {
            Ok(()) => Ok(Some(start..out.len())),
            Err(Stop::End(ending)) => {
                out.truncate(start);
                self.ending = if self.in_transaction { Ending::Torn } else { ending };
                Ok(None)
            }
            Err(Stop::Damaged(reason)) => Err(Damage { offset: self.command_start, reason }),
        }
    }

    fn command(&mut self, out: &mut ArgBuffer) -> Result<(), Stop> {
        loop {
            self.command_start = self.offset();
            match self.input.fill_buf()?.first() {
                None => return Err(Stop::End(Ending::Whole)),
                // An annotation, such as a timestamp.
                Some(b'#') => self.line(b'#')?,
                Some(_) => break,
            }
        }
        let (name, count) = (out.len(), self.header(b'*')?);
        if count == 0 {
            return Err(Stop::Damaged("a command with no name".into()));
        }
        for _ in 0..count {
            self.argument(out)?;
        }

        let name = out.argv(name..name + 1).get(0);
        let (opens, closes) =
            (name.eq_ignore_ascii_case(b"multi"), name.eq_ignore_ascii_case(b"exec"));
        if opens && self.in_transaction || closes && !self.in_transaction {
            return Err(Stop::Damaged("MULTI and EXEC do not pair up".into()));
        }
        self.in_transaction ^= opens || closes;
        if !self.in_transaction {
            self.whole_up_to = self.offset();
        }
        Ok(())
    }

    /// Reads a line into `scratch`, without its CRLF.
    fn line(&mut self, marker: u8) -> Result<(), Stop> {
        self.scratch.clear();
        (&mut self.input).take(MAX_LINE).read_until(b'\n', &mut self.scratch)?;
        if self.scratch.first().is_some_and(|&first| first != marker) {
            let found = self.scratch[0].escape_ascii();
            return Err(Stop::Damaged(format!("expected '{}', found '{found}'", marker as char)));
        }
        if self.input.limit() == 0 && !self.scratch.ends_with(b"\n") {
            return Err(Stop::End(Ending::Torn));
        }
        self.strip_line_end()
    }

    fn strip_line_end(&mut self) -> Result<(), Stop> {
        let stripped = self.scratch.strip_suffix(b"\r\n").map(<[u8]>::len);
        self.scratch.truncate(stripped.ok_or_else(|| Stop::Damaged("a CRLF is missing".into()))?);
        Ok(())
    }

    fn header(&mut self, marker: u8) -> Result<u32, Stop> {
        self.line(marker)?;
        let number = parse_int(&self.scratch[1..]).and_then(|number| number.try_into().ok());
        number.ok_or_else(|| Stop::Damaged("a length is not a valid number".into()))
    }

    fn argument(&mut self, out: &mut ArgBuffer) -> Result<(), Stop> {
        let framed = u64::from(self.header(b'$')?) + 2;
        if framed > self.input.limit() {
            return Err(self.judge_overrun());
        }
        self.scratch.resize(framed as usize, 0);
        self.input.read_exact(&mut self.scratch)?;
        self.strip_line_end()?;
        if self.scratch.len() < Blob::LONG {
            out.push(Blob::Borrowed(&self.scratch));
        } else {
            out.push(Blob::Shared(&Bytes::from(
                std::mem::take(&mut self.scratch).into_boxed_slice(),
            )));
        }
        Ok(())
    }

    /// An argument runs past the end of the file. If commands follow, its length is what is wrong.
    fn judge_overrun(&mut self) -> Stop {
        self.scratch.clear();
        if let Err(error) = (&mut self.input).take(LOOK_AHEAD).read_to_end(&mut self.scratch) {
            return error.into();
        }
        let starts_command = |at: usize| {
            let rest = &self.scratch[at + 3..];
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            digits > 0 && rest[digits..].starts_with(b"\r\n$")
        };
        if memchr::memmem::find_iter(&self.scratch, b"\r\n*").any(starts_command) {
            return Stop::Damaged("a length reaches past the end, over further commands".into());
        }
        Stop::End(Ending::Torn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SET: &str = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2\r\nvv\r\n";
    const MULTI: &str = "*1\r\n$5\r\nMULTI\r\n";
    const EXEC: &str = "*1\r\n$4\r\nexec\r\n";

    fn read(text: &str) -> Result<(Ending, usize), Damage> {
        let mut reader = Reader::new(text.as_bytes(), 0..text.len() as u64);
        while reader.next(&mut ArgBuffer::default())?.is_some() {}
        Ok((reader.ending(), reader.whole_up_to() as usize))
    }

    #[test]
    fn a_cut_anywhere_falls_back_to_the_last_whole_command_or_transaction() {
        let log = [SET, MULTI, SET, SET, EXEC, SET].concat();
        let boundaries = [0, SET.len(), log.len() - SET.len(), log.len()];
        for cut in 0..=log.len() {
            let whole = *boundaries.iter().rfind(|&&boundary| boundary <= cut).unwrap();
            let ending = if whole == cut { Ending::Whole } else { Ending::Torn };
            assert_eq!(read(&log[..cut]).unwrap(), (ending, whole));
        }
    }

    #[test]
    fn other_damage_is_reported_with_its_offset() {
        for damaged in
            [&SET.replace("$2", "$9999"), &SET.replace("$2", "$1"), "junk", "*0\r\n", EXEC]
        {
            let damage = read(&[SET, damaged, SET].concat()).unwrap_err();
            assert_eq!(damage.offset, SET.len() as u64, "{damage}");
        }
    }

    #[test]
    fn annotations_are_skipped() {
        let log = ["#TS:1700000000\r\n", SET].concat();
        assert_eq!(read(&log).unwrap(), (Ending::Whole, log.len()));
    }
}
