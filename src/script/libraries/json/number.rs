//! Numbers as C prints them with `%g` and reads them with `strtod`.

use std::io::Write;

use arrayvec::ArrayVec;

use crate::text::parse_float;

/// Writes a finite number with at most `precision` significant digits, from 1 to 14.
pub(super) fn write(output: &mut Vec<u8>, number: f64, precision: i32) {
    if number.is_sign_negative() {
        output.push(b'-');
    }
    let magnitude = number.abs();
    let whole = magnitude as u64;
    if whole as f64 == magnitude && whole < 10_u64.pow(precision as u32) {
        return output.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    }
    // The shortest text is far quicker to find, and if it is short enough no rounding changes it.
    let mut decimal = Decimal::read(zmij::Buffer::new().format_finite(magnitude).as_bytes());
    if decimal.digits.len() > precision as usize || magnitude.is_subnormal() {
        let mut text = ArrayVec::<u8, 32>::new();
        write!(text, "{magnitude:.*e}", precision as usize - 1).expect("room for 14 digits");
        decimal = Decimal::read(&text);
    }
    decimal.write(output, precision);
}

/// A positive number as its significant digits, and the power of ten of the first.
struct Decimal {
    digits: ArrayVec<u8, 32>,
    exponent: i32,
}

impl Decimal {
    fn read(text: &[u8]) -> Self {
        let mut parts = text.split(|&byte| byte == b'e');
        let mantissa = parts.next().unwrap_or_default();
        let scale = parts.next().and_then(|scale| str::from_utf8(scale).ok()?.parse().ok());
        let whole_len = mantissa.iter().take_while(|&&byte| byte != b'.').count();
        let all = || mantissa.iter().copied().filter(|&byte| byte != b'.');
        let zeros = all().take_while(|&digit| digit == b'0').count();
        let mut digits: ArrayVec<u8, 32> = all().skip(zeros).collect();
        while digits.last() == Some(&b'0') {
            digits.pop();
        }
        Self { digits, exponent: scale.unwrap_or(0) + whole_len as i32 - zeros as i32 - 1 }
    }

    fn write(&self, output: &mut Vec<u8>, precision: i32) {
        let plain = (-4..precision).contains(&self.exponent);
        if plain && self.exponent < 0 {
            output.extend_from_slice(&b"0.000"[..(1 - self.exponent) as usize]);
            return output.extend_from_slice(&self.digits);
        }
        let whole_len = if plain { self.exponent as usize + 1 } else { 1 };
        let (whole, fraction) = self.digits.split_at(whole_len.min(self.digits.len()));
        output.extend_from_slice(whole);
        output.resize(output.len() + whole_len - whole.len(), b'0');
        if !fraction.is_empty() {
            output.push(b'.');
            output.extend_from_slice(fraction);
        }
        if !plain {
            _ = write!(output, "e{:+03}", self.exponent);
        }
    }
}

/// Reads the longest number that `text` starts with, and tells its length.
pub(super) fn read(text: &[u8]) -> Option<(f64, usize)> {
    let start = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    let end = match text[start..] {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
            let end = numeral_end(text, start + 2, u8::is_ascii_hexdigit, b'p');
            return Some((parse_float(&text[..end])?, end));
        }
        [b'0'..=b'9' | b'.', ..] => numeral_end(text, start, u8::is_ascii_digit, b'e'),
        _ => start + word_len(&text[start..])?,
    };
    Some((str::from_utf8(&text[..end]).ok()?.parse().ok()?, end))
}

/// The length of the name for infinity or NaN that `text` starts with.
pub(super) fn word_len(text: &[u8]) -> Option<usize> {
    let starts = |word: &[u8]| text.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    ["infinity", "inf", "nan"].into_iter().find(|word| starts(word.as_bytes())).map(str::len)
}

#[inline]
fn numeral_end(text: &[u8], start: usize, is_digit: fn(&u8) -> bool, marker: u8) -> usize {
    let skip = |from: usize, is_digit: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|byte| is_digit(byte)).count()
    };
    let mut end = skip(start, is_digit);
    if text.get(end) == Some(&b'.') {
        end = skip(end + 1, is_digit);
    }
    match text[end..] {
        [letter, b'0'..=b'9', ..] | [letter, b'+' | b'-', b'0'..=b'9', ..]
            if letter.to_ascii_lowercase() == marker =>
        {
            skip(end + 2, u8::is_ascii_digit)
        }
        _ => end,
    }
}
