//! Turns a connection's bytes into requests, however they are cut up.
//!
//! Every byte offered is consumed, and looked at twice at most. A request that arrives whole goes straight
//! into the caller's buffer; only one that is cut short is kept here. Memory follows the bytes
//! received, never a length that a header announces.

use std::ops::Range;

use bytes::Bytes;

use super::ArgBuffer;
use crate::text::{Blob, parse_int, split_words};

/// The longest header or inline request.
const MAX_LINE: usize = 64 * 1024;
const MAX_ARGS: i64 = i32::MAX as i64;
/// The most arguments, and the longest, from a client that has not authenticated.
const STRANGER_ARGS: usize = 10;
const STRANGER_BULK: usize = 16 * 1024;
/// An argument's buffer is at most this many times what has arrived of it.
const GROWTH: usize = 8;
/// Room that an idle parser may keep in each of its buffers.
const KEEP: usize = 256;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The longest argument.
    pub bulk: usize,
    /// The most memory that an unfinished request may take.
    pub request: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    InvalidArrayLength,
    InvalidBulkLength,
    ExpectedBulk(u8),
    LongArrayHeader,
    LongBulkHeader,
    LongInline,
    UnbalancedQuotes,
    LongRequest,
    StrangerArrayLength,
    StrangerBulkLength,
}

impl ParseError {
    /// The error reply.
    pub fn message(self) -> Vec<u8> {
        let detail: &[u8] = match self {
            Self::InvalidArrayLength => b"invalid multibulk length",
            Self::InvalidBulkLength => b"invalid bulk length",
            Self::ExpectedBulk(got) => &[b"expected '$', got '", &[got, b'\''][..]].concat(),
            Self::LongArrayHeader => b"too big mbulk count string",
            Self::LongBulkHeader => b"too big bulk count string",
            Self::LongInline => b"too big inline request",
            Self::UnbalancedQuotes => b"unbalanced quotes in request",
            Self::LongRequest => b"request exceeds client-query-buffer-limit",
            Self::StrangerArrayLength => b"unauthenticated multibulk length",
            Self::StrangerBulkLength => b"unauthenticated bulk length",
        };
        [b"ERR Protocol error: ", detail].concat()
    }
}

type Result<T> = std::result::Result<T, ParseError>;

#[derive(Default)]
pub struct Parser {
    progress: Progress,
    /// The finished arguments of an unfinished request.
    held: ArgBuffer,
}

impl Parser {
    /// Takes the next request off the front of `input`, adds its arguments to `out`, and returns
    /// where they are. Returns `None` once `input` is used up. An error is final.
    #[inline(always)]
    pub fn next(
        &mut self,
        input: &mut &[u8],
        out: &mut ArgBuffer,
        limits: Limits,
    ) -> Result<Option<Range<usize>>> {
        if self.progress.is_between_requests()
            && let Some(request) = out.take_plain_request(input, limits.bulk)
        {
            return Ok(Some(request));
        }
        self.next_in_steps(input, out, limits)
    }

    /// Handles any input at all, and is the only judge of what is malformed.
    #[inline(never)]
    fn next_in_steps(
        &mut self,
        input: &mut &[u8],
        out: &mut ArgBuffer,
        limits: Limits,
    ) -> Result<Option<Range<usize>>> {
        let start = out.len();
        while !input.is_empty() {
            let resumed = !self.held.is_empty();
            let args = if resumed { &mut self.held } else { &mut *out };
            match self.progress.advance(input, args, limits) {
                Ok(true) if resumed => {
                    let request = out.push_all(self.held.argv(0..self.held.len()));
                    self.held.recycle(KEEP);
                    return Ok(Some(request));
                }
                Ok(true) if out.len() > start => return Ok(Some(start..out.len())),
                // A blank line or an empty array asks for nothing.
                Ok(true) => {}
                unfinished => self.suspend(unfinished.err(), out, start, limits)?,
            }
        }
        Ok(None)
    }

    #[cold]
    fn suspend(
        &mut self,
        error: Option<ParseError>,
        out: &mut ArgBuffer,
        start: usize,
        limits: Limits,
    ) -> Result<()> {
        self.held.push_all(out.argv(start..out.len()));
        out.truncate(start);
        let error =
            error.or((self.held_bytes() > limits.request).then_some(ParseError::LongRequest));
        error.map_or(Ok(()), |error| {
            *self = Self::default();
            Err(error)
        })
    }

    /// What is wrong with the unfinished request, if its sender has not authenticated. Only the
    /// worker can know that, as the request before it may have been AUTH.
    #[inline]
    pub fn excess_for_strangers(&self) -> Option<ParseError> {
        let Progress { args_left, body, .. } = self.progress;
        if args_left == 0 {
            None
        } else if args_left + self.held.len() > STRANGER_ARGS {
            Some(ParseError::StrangerArrayLength)
        } else {
            let mut lengths = self.held.argv(0..self.held.len()).tail(0).map(<[u8]>::len);
            let is_long = |len| len > STRANGER_BULK;
            let too_long = body.is_some_and(|body| is_long(body.len)) || lengths.any(is_long);
            too_long.then_some(ParseError::StrangerBulkLength)
        }
    }

    /// The size of what has arrived of an unfinished request.
    pub fn held_bytes(&self) -> usize {
        self.held.size() + self.progress.piece.len()
    }
}

#[derive(Default)]
struct Progress {
    /// Arguments that the current request still lacks; zero between requests.
    args_left: usize,
    /// Set between an argument's header and its end.
    body: Option<Body>,
    /// What has arrived of the current line or argument.
    piece: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Body {
    len: usize,
    /// Bytes still to come, the closing CRLF included.
    left: usize,
}

impl Progress {
    #[inline]
    fn is_between_requests(&self) -> bool {
        self.args_left == 0 && self.piece.is_empty()
    }

    /// Returns `true` at the end of a request, and `false` at the end of `input`.
    fn advance(&mut self, input: &mut &[u8], args: &mut ArgBuffer, limits: Limits) -> Result<bool> {
        if self.args_left == 0 {
            if self.piece.first().or(input.first()) != Some(&b'*') {
                return self.inline_request(input, args);
            }
            match self.header(input, b'*')? {
                None => return Ok(false),
                Some(count) if count > MAX_ARGS => return Err(ParseError::InvalidArrayLength),
                Some(count) => self.args_left = count.max(0) as usize,
            }
        }
        while self.args_left > 0 {
            if !self.argument(input, args, limits)? {
                return Ok(false);
            }
            self.args_left -= 1;
        }
        Ok(true)
    }

    fn argument(
        &mut self,
        input: &mut &[u8],
        args: &mut ArgBuffer,
        limits: Limits,
    ) -> Result<bool> {
        if let Some(body) = self.body {
            return Ok(self.collect(body, input, args));
        }
        let Some(len) = self.header(input, b'$')? else { return Ok(false) };
        let len = u32::try_from(len).map_err(|_| ParseError::InvalidBulkLength)? as usize;
        if len > limits.bulk {
            return Err(ParseError::InvalidBulkLength);
        }
        Ok(self.collect(Body { len, left: len + 2 }, input, args))
    }

    /// Gathers an argument. A long one stays in this allocation for good.
    fn collect(&mut self, body: Body, input: &mut &[u8], args: &mut ArgBuffer) -> bool {
        let (arrived, rest) = input.split_at(body.left.min(input.len()));
        *input = rest;
        let content = &arrived[..arrived.len().min(body.len - self.piece.len())];
        let total = self.piece.len() + content.len();
        if total > self.piece.capacity() {
            self.piece.reserve_exact(body.len.min(total * GROWTH) - self.piece.len());
        }
        self.piece.extend_from_slice(content);

        let left = body.left - arrived.len();
        self.body = (left > 0).then_some(Body { left, ..body });
        if left > 0 {
            return false;
        }
        if body.len < Blob::LONG {
            args.push(Blob::Borrowed(&self.piece));
            self.clear_piece();
        } else {
            args.push(Blob::Shared(&Bytes::from(std::mem::take(&mut self.piece))));
        }
        true
    }

    /// Reads `marker`, a number, and a line end.
    fn header(&mut self, input: &mut &[u8], marker: u8) -> Result<Option<i64>> {
        let (too_long, invalid) = match marker {
            b'*' => (ParseError::LongArrayHeader, ParseError::InvalidArrayLength),
            _ => (ParseError::LongBulkHeader, ParseError::InvalidBulkLength),
        };
        // As in Redis, the line ends one byte after its CR, whatever that byte is.
        let end = match self.piece.last() {
            Some(b'\r') => Some(1),
            _ => memchr::memchr(b'\r', input).map(|at| at + 2),
        };
        self.line(input, end, too_long, |line| match line[0] {
            first if first != marker => Err(ParseError::ExpectedBulk(first)),
            _ => parse_int(&line[1..line.len() - 2]).ok_or(invalid),
        })
    }

    fn inline_request(&mut self, input: &mut &[u8], args: &mut ArgBuffer) -> Result<bool> {
        let end = memchr::memchr(b'\n', input).map(|at| at + 1);
        let words = self.line(input, end, ParseError::LongInline, |line| {
            split_words(line.trim_ascii_end()).map_err(|_| ParseError::UnbalancedQuotes)
        })?;
        words.iter().flatten().for_each(|word| args.push(Blob::Borrowed(word)));
        Ok(words.is_some())
    }

    /// Passes `read` the line that ends `end` bytes into `input`, or keeps its start for later.
    fn line<T>(
        &mut self,
        input: &mut &[u8],
        end: Option<usize>,
        too_long: ParseError,
        read: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        let end = end.filter(|&end| end <= input.len());
        let (arrived, rest) = input.split_at(end.unwrap_or(input.len()));
        *input = rest;
        if self.piece.len() + arrived.len() > MAX_LINE {
            return Err(too_long);
        }
        if end.is_some() && self.piece.is_empty() {
            return read(arrived).map(Some);
        }
        self.piece.extend_from_slice(arrived);
        if end.is_none() {
            return Ok(None);
        }
        let value = read(&self.piece);
        self.clear_piece();
        value.map(Some)
    }

    fn clear_piece(&mut self) {
        self.piece.clear();
        self.piece.shrink_to(KEEP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits { bulk: 1 << 29, request: 1 << 20 };

    type Parsed = (Vec<Vec<Vec<u8>>>, Option<ParseError>);

    fn parse_in_chunks(input: &[u8], chunk_len: usize) -> Parsed {
        let (mut parser, mut out, mut requests) = (Parser::default(), ArgBuffer::default(), vec![]);
        for mut chunk in input.chunks(chunk_len) {
            loop {
                match parser.next(&mut chunk, &mut out, LIMITS) {
                    Ok(Some(at)) => requests.push(out.argv(at).tail(0).map(Vec::from).collect()),
                    Ok(None) => break,
                    Err(error) => return (requests, Some(error)),
                }
            }
        }
        (requests, None)
    }

    /// Also checks that the way the input is cut makes no difference.
    fn parse(input: &[u8]) -> Parsed {
        let whole = parse_in_chunks(input, input.len());
        for chunk_len in [1, 2, 3, 5, 11, 64, 1000] {
            assert_eq!(parse_in_chunks(input, chunk_len), whole, "in chunks of {chunk_len}");
        }
        whole
    }

    #[test]
    fn arguments_of_any_length_and_content_come_through() {
        let lengths = [0, 1, 9, 10, 32, 33, 100, Blob::LONG - 1, Blob::LONG, 70_000];
        let args =
            lengths.map(|len| b"\r\n$*\0".iter().copied().cycle().take(len).collect::<Vec<_>>());
        let mut request = format!("*{}\r\n", args.len()).into_bytes();
        for arg in &args {
            request.extend([format!("${}\r\n", arg.len()).as_bytes(), arg, b"\r\n"].concat());
        }
        assert_eq!(parse(&request.repeat(2)), (vec![args.to_vec(); 2], None));
    }

    #[test]
    fn inline_requests_read_as_typed_and_empty_ones_are_skipped() {
        let (requests, error) = parse(b"\r\n\n*0\r\n*-1\r\n  set k \"a b\"\nPING\r\n");
        let set = vec![b"set".to_vec(), b"k".to_vec(), b"a b".to_vec()];
        assert_eq!((requests, error), (vec![set, vec![b"PING".to_vec()]], None));
    }

    #[test]
    fn malformed_input_is_an_error_after_the_requests_before_it() {
        let endless = |start: &[u8]| [start, &[b'1'; MAX_LINE]].concat();
        let cases = [
            (b"*x\r\n".to_vec(), ParseError::InvalidArrayLength),
            (b"*2147483648\r\n".to_vec(), ParseError::InvalidArrayLength),
            (b"*1\r\n$-1\r\n".to_vec(), ParseError::InvalidBulkLength),
            (b"*1\r\n$01\r\n".to_vec(), ParseError::InvalidBulkLength),
            (b"*1\r\n$536870913\r\n".to_vec(), ParseError::InvalidBulkLength),
            (b"*2\r\n$1\r\na\r\n:1\r\n".to_vec(), ParseError::ExpectedBulk(b':')),
            (b"*1\r\n\r\n".to_vec(), ParseError::ExpectedBulk(b'\r')),
            (b"get \"a\n".to_vec(), ParseError::UnbalancedQuotes),
            (endless(b"*"), ParseError::LongArrayHeader),
            (endless(b"*1\r\n$"), ParseError::LongBulkHeader),
            (endless(b"a"), ParseError::LongInline),
            (
                [b"*1\r\n$9999999\r\n", &vec![0; 1 << 20][..], b"x"].concat(),
                ParseError::LongRequest,
            ),
        ];
        for (input, expected) in cases {
            let (requests, error) = parse(&[b"PING\n", &input[..]].concat());
            assert_eq!((requests.len(), error), (1, Some(expected)));
        }
    }

    #[test]
    fn an_announced_length_allocates_nothing() {
        let (mut parser, mut out) = (Parser::default(), ArgBuffer::default());
        let mut input = &b"*2000000000\r\n$500000000\r\nabc"[..];
        assert_eq!(parser.next(&mut input, &mut out, LIMITS), Ok(None));
        assert!(parser.progress.piece.capacity() <= 3 * GROWTH);
    }

    #[test]
    fn noise_parses_the_same_however_it_is_cut() {
        let mut rng = fastrand::Rng::with_seed(1);
        let parts: [&[u8]; 10] =
            [b"*", b"$", b"\r\n", b"\r", b"\n", b"1", b"2", b"*1\r\n", b"$1\r\n", b"\""];
        for _ in 0..5000 {
            parse(&[(); 12].map(|()| rng.choice(parts).unwrap()).concat());
        }
    }
}
