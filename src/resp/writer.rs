//! Writes replies. A command says what a value is; the writer knows how each protocol spells it.

use super::{Cursor, Rope};
use crate::text::{Blob, FloatText};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2 = 2,
    Resp3 = 3,
}

#[derive(Clone, Copy)]
pub enum Aggregate {
    Array,
    /// Its length counts pairs.
    Map,
    Set,
    Push,
}

#[derive(Default)]
pub struct Writer {
    pub protocol: Protocol,
    pub rope: Rope,
}

impl Writer {
    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    #[inline(always)]
    fn raw(&mut self, bytes: &[u8]) {
        self.rope.bytes.extend_from_slice(bytes);
    }

    /// Writes `marker`, `number` and a line end.
    #[inline(always)]
    fn header(&mut self, marker: u8, number: i64) {
        let digit = |value: i64| b'0' + value as u8;
        match number {
            0..10 => self.raw(&[marker, digit(number), b'\r', b'\n']),
            10..100 => self.raw(&[marker, digit(number / 10), digit(number % 10), b'\r', b'\n']),
            _ => self.line(marker, itoa::Buffer::new().format(number).as_bytes()),
        }
    }

    fn line(&mut self, marker: u8, text: &[u8]) {
        self.raw(&[marker]);
        self.raw(text);
        self.raw(b"\r\n");
    }

    /// A line that may hold a user's text, whose line breaks must not end it.
    fn text_line(&mut self, marker: u8, text: &[u8]) {
        self.raw(&[marker]);
        self.flat_text(text);
    }

    fn flat_text(&mut self, text: &[u8]) {
        let flat = text.iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte });
        self.rope.bytes.extend(flat);
        self.raw(b"\r\n");
    }

    #[inline]
    pub fn ok(&mut self) {
        self.raw(b"+OK\r\n");
    }

    #[inline]
    pub fn queued(&mut self) {
        self.raw(b"+QUEUED\r\n");
    }

    pub fn status(&mut self, text: impl AsRef<[u8]>) {
        self.text_line(b'+', text.as_ref());
    }

    /// `message` starts with its code, such as `ERR`.
    pub fn error(&mut self, message: &[u8]) {
        self.text_line(b'-', message);
    }

    #[inline]
    pub fn integer(&mut self, value: i64) {
        self.header(b':', value);
    }

    #[inline]
    pub fn count(&mut self, value: usize) {
        self.integer(value as i64);
    }

    #[inline]
    pub fn bulk(&mut self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        self.header(b'$', value.len() as i64);
        self.raw(value);
        self.raw(b"\r\n");
    }

    /// A bulk string that is shared rather than copied, where it can be.
    #[inline(always)]
    pub fn blob(&mut self, value: Blob<'_>) {
        match value {
            Blob::Shared(value) if value.len() >= Blob::LONG => {
                self.header(b'$', value.len() as i64);
                self.rope.share(value.clone());
                self.raw(b"\r\n");
            }
            _ => self.bulk(value.as_slice()),
        }
    }

    #[inline(always)]
    pub fn blob_or_nil(&mut self, value: Option<Blob<'_>>) {
        match value {
            Some(value) => self.blob(value),
            None => self.nil(),
        }
    }

    #[inline]
    pub fn bulk_or_nil(&mut self, value: Option<&[u8]>) {
        self.blob_or_nil(value.map(Blob::Borrowed));
    }

    /// A number as a bulk string.
    pub fn digits(&mut self, value: impl itoa::Integer) {
        self.bulk(itoa::Buffer::new().format(value));
    }

    #[inline]
    pub fn double(&mut self, value: f64) {
        let text = FloatText::new(value);
        match self.protocol {
            Protocol::Resp2 => self.bulk(text.as_bytes()),
            Protocol::Resp3 => self.line(b',', text.as_bytes()),
        }
    }

    pub fn boolean(&mut self, value: bool) {
        match self.protocol {
            Protocol::Resp2 => self.integer(value.into()),
            Protocol::Resp3 => self.line(b'#', if value { b"t" } else { b"f" }),
        }
    }

    pub fn big_number(&mut self, digits: &[u8]) {
        if self.is_resp3() {
            return self.text_line(b'(', digits);
        }
        self.header(b'$', digits.len() as i64);
        self.flat_text(digits);
    }

    /// Text meant for people, such as INFO's.
    pub fn verbatim(&mut self, text: impl AsRef<[u8]>) {
        self.verbatim_as(*b"txt", text.as_ref());
    }

    pub fn verbatim_as(&mut self, format: [u8; 3], text: &[u8]) {
        if !self.is_resp3() {
            return self.bulk(text);
        }
        self.header(b'=', (format.len() + 1 + text.len()) as i64);
        self.raw(&format);
        self.raw(b":");
        self.raw(text);
        self.raw(b"\r\n");
    }

    #[inline]
    pub fn nil(&mut self) {
        match self.protocol {
            Protocol::Resp2 => self.raw(b"$-1\r\n"),
            Protocol::Resp3 => self.raw(b"_\r\n"),
        }
    }

    pub fn nil_array(&mut self) {
        match self.protocol {
            Protocol::Resp2 => self.raw(b"*-1\r\n"),
            Protocol::Resp3 => self.nil(),
        }
    }

    #[inline]
    pub fn aggregate(&mut self, kind: Aggregate, len: usize) {
        let (marker, len) = match (self.protocol, kind) {
            (Protocol::Resp2, Aggregate::Map) => (b'*', len * 2),
            (Protocol::Resp2, _) | (_, Aggregate::Array) => (b'*', len),
            (_, Aggregate::Map) => (b'%', len),
            (_, Aggregate::Set) => (b'~', len),
            (_, Aggregate::Push) => (b'>', len),
        };
        self.header(marker, len as i64);
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        self.aggregate(Aggregate::Array, len);
    }

    #[inline]
    pub fn map(&mut self, pairs: usize) {
        self.aggregate(Aggregate::Map, pairs);
    }

    #[inline]
    pub fn set(&mut self, len: usize) {
        self.aggregate(Aggregate::Set, len);
    }

    #[inline]
    pub fn push(&mut self, len: usize) {
        self.aggregate(Aggregate::Push, len);
    }

    /// An array of bulk strings.
    pub fn bulks(&mut self, values: impl ExactSizeIterator<Item: AsRef<[u8]>>) {
        self.array(values.len());
        values.for_each(|value| self.bulk(value));
    }

    /// Where the next value will start.
    #[inline]
    pub fn mark(&self) -> Cursor {
        self.rope.end()
    }

    /// Makes all that was written since `start` the `len` elements of an aggregate. For replies
    /// whose length is not known up front.
    pub fn enclose(&mut self, start: Cursor, kind: Aggregate, len: usize) {
        self.insert_at(start, |writer| writer.aggregate(kind, len));
    }

    /// Puts what `write` writes before all that was written since `start`. It must share nothing.
    pub fn insert_at(&mut self, start: Cursor, write: impl FnOnce(&mut Self)) {
        let before = self.rope.owned_len();
        write(self);
        self.rope.move_back(self.rope.owned_len() - before, start);
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;

    use super::*;

    fn written(protocol: Protocol, write: impl Fn(&mut Writer)) -> String {
        let mut writer = Writer { protocol, ..Writer::default() };
        write(&mut writer);
        String::from_utf8(writer.rope.slices(Cursor::default()).collect::<Vec<_>>().concat())
            .unwrap()
    }

    #[test]
    fn each_protocol_has_its_own_spelling() {
        let write = |writer: &mut Writer| {
            writer.map(1);
            writer.double(1.5);
            writer.nil();
            writer.integer(-100);
        };
        assert_eq!(written(Protocol::Resp2, write), "*2\r\n$3\r\n1.5\r\n$-1\r\n:-100\r\n");
        assert_eq!(written(Protocol::Resp3, write), "%1\r\n,1.5\r\n_\r\n:-100\r\n");
    }

    #[test]
    fn a_line_break_in_an_error_cannot_forge_a_reply() {
        assert_eq!(written(Protocol::Resp2, |w| w.error(b"ERR a\r\n+OK")), "-ERR a  +OK\r\n");
    }

    #[test]
    fn a_late_header_lands_before_shared_values() {
        let long = "v".repeat(Blob::LONG);
        let text = written(Protocol::Resp2, |writer| {
            writer.ok();
            let start = writer.mark();
            writer.blob(Blob::Shared(&Bytes::from(long.clone())));
            writer.enclose(start, Aggregate::Array, 1);
        });
        assert_eq!(text, format!("+OK\r\n*1\r\n$4096\r\n{long}\r\n"));
    }
}
