//! The arguments of many requests, stored together so that none needs an allocation of its own.

use std::ops::Range;

use bytes::Bytes;

use crate::text::Blob;

/// `start` indexes `bytes`, or `long` if the argument is at least [`Blob::LONG`].
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    len: usize,
}

#[derive(Default)]
pub struct ArgBuffer {
    spans: Vec<Span>,
    bytes: Vec<u8>,
    long: Vec<Bytes>,
    long_bytes: usize,
}

impl ArgBuffer {
    /// The number of arguments.
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The memory the arguments take.
    #[inline]
    pub fn size(&self) -> usize {
        self.spans.len() * size_of::<Span>() + self.bytes.len() + self.long_bytes
    }

    /// The part of that which is not in allocations of its own.
    #[inline]
    pub fn copied_size(&self) -> usize {
        self.size() - self.long_bytes
    }

    #[inline(always)]
    pub fn argv(&self, range: Range<usize>) -> Argv<'_> {
        Argv { buffer: self, spans: &self.spans[range] }
    }

    #[inline]
    pub fn push(&mut self, arg: Blob<'_>) {
        if arg.len() < Blob::LONG {
            self.spans.push(Span { start: self.bytes.len(), len: arg.len() });
            self.bytes.extend_from_slice(&arg);
        } else {
            self.spans.push(Span { start: self.long.len(), len: arg.len() });
            self.long.push(arg.to_shared());
            self.long_bytes += arg.len();
        }
    }

    /// Takes a request off the front of `input` if it is of the usual kind: all there, well
    /// formed, and with no long argument. It is copied in one piece, framing and all.
    #[inline(always)]
    pub(super) fn take_plain_request(
        &mut self,
        input: &mut &[u8],
        longest: usize,
    ) -> Option<Range<usize>> {
        let first = self.spans.len();
        let Some(rest) = self.push_spans(input, longest.min(Blob::LONG - 1)) else {
            self.spans.truncate(first);
            return None;
        };
        self.bytes.extend_from_slice(&input[..input.len() - rest.len()]);
        *input = rest;
        Some(first..self.spans.len())
    }

    /// Notes where the arguments of the first request will be once `input` is added. Returns what
    /// follows that request.
    #[inline(always)]
    fn push_spans<'a>(&mut self, input: &'a [u8], longest: usize) -> Option<&'a [u8]> {
        let end_of_input = self.bytes.len() + input.len();
        let (count, mut rest) = short_header(input, b'*').filter(|(count, _)| *count > 0)?;
        for _ in 0..count {
            let (len, body) = short_header(rest, b'$').filter(|(len, _)| *len <= longest)?;
            rest = body.get(len + 2..)?;
            self.spans.push(Span { start: end_of_input - body.len(), len });
        }
        Some(rest)
    }

    /// Adds a request and returns where its arguments are.
    pub fn push_all(&mut self, argv: Argv<'_>) -> Range<usize> {
        let start = self.len();
        (0..argv.len()).for_each(|index| self.push(argv.blob(index)));
        start..self.len()
    }

    /// Keeps the first `len` arguments.
    pub fn truncate(&mut self, len: usize) {
        for span in self.spans.drain(len..).rev() {
            if span.len < Blob::LONG {
                self.bytes.truncate(span.start);
            } else {
                self.long.pop();
                self.long_bytes -= span.len;
            }
        }
    }

    /// Empties the buffer, and frees it if it has more than `keep` bytes of room.
    #[inline]
    pub fn recycle(&mut self, keep: usize) {
        if self.spans.capacity() * size_of::<Span>() + self.bytes.capacity() > keep {
            *self = Self::default();
        }
        self.spans.clear();
        self.bytes.clear();
        self.long.clear();
        self.long_bytes = 0;
    }
}

/// Reads `marker`, a number of up to four digits, and CRLF. Returns the number and what follows.
#[inline(always)]
fn short_header(input: &[u8], marker: u8) -> Option<(usize, &[u8])> {
    let digit = |byte: &u8| usize::from(byte - b'0');
    match input {
        [first, ..] if *first != marker => None,
        [_, ones @ b'0'..=b'9', b'\r', b'\n', rest @ ..] => Some((digit(ones), rest)),
        [_, leading @ b'1'..=b'9', more @ ..] => {
            let (mut number, mut rest) = (digit(leading), more);
            while let [next @ b'0'..=b'9', more @ ..] = rest
                && number < 1000
            {
                (number, rest) = (number * 10 + digit(next), more);
            }
            Some((number, rest.strip_prefix(b"\r\n")?))
        }
        _ => None,
    }
}

/// The arguments of one request. The command's name is argument 0.
#[derive(Clone, Copy)]
pub struct Argv<'a> {
    buffer: &'a ArgBuffer,
    spans: &'a [Span],
}

impl<'a> Argv<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(self) -> bool {
        self.spans.is_empty()
    }

    /// An argument that is to be stored or sent on. Panics if there is none at `index`.
    #[inline(always)]
    pub fn blob(self, index: usize) -> Blob<'a> {
        let Span { start, len } = self.spans[index];
        if len < Blob::LONG {
            Blob::Borrowed(&self.buffer.bytes[start..][..len])
        } else {
            Blob::Shared(&self.buffer.long[start])
        }
    }

    /// Panics if there is no argument at `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> &'a [u8] {
        self.blob(index).as_slice()
    }

    #[inline(always)]
    pub fn try_get(self, index: usize) -> Option<&'a [u8]> {
        (index < self.len()).then(|| self.get(index))
    }

    /// The request that is left without the first `count` arguments. Panics if there are fewer.
    pub fn skip(self, count: usize) -> Self {
        Self { spans: &self.spans[count..], ..self }
    }

    /// The arguments from `start` on.
    #[inline]
    pub fn tail(self, start: usize) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        (start..self.len()).map(move |index| self.get(index))
    }
}
