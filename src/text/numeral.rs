//! The syntax of a finite C floating-point literal, decimal or hexadecimal.
//!
//! Redis reads numbers with the C library, so clients may send anything that it accepts.

use rustc_apfloat::Float;

/// A literal split into its parts. It holds at least one digit.
pub(super) struct Numeral<'a> {
    pub negative: bool,
    pub hexadecimal: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// A power of ten, or of two in a hexadecimal literal.
    pub exponent: i64,
}

/// Beyond any format's range even after a longest string of digits offsets it.
const WRITTEN_EXPONENT_LIMIT: i64 = 1 << 40;
/// Beyond any format's range, and within what `rustc_apfloat` reads faithfully.
const SCALED_EXPONENT_LIMIT: i64 = 20_000;

impl<'a> Numeral<'a> {
    #[inline]
    pub fn scan(text: &'a [u8]) -> Option<Self> {
        let (negative, text) = split_sign(text);
        let (hexadecimal, marker, text) = match text {
            [b'0', b'x' | b'X', rest @ ..] => (true, b'p', rest),
            _ => (false, b'e', text),
        };
        let (whole, text) = split_digits(text, hexadecimal);
        let (fraction, text) = match text {
            [b'.', rest @ ..] => split_digits(rest, hexadecimal),
            _ => (&[][..], text),
        };
        let exponent = match text {
            [] => 0,
            [letter, rest @ ..] if letter.to_ascii_lowercase() == marker => read_exponent(rest)?,
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self {
            negative,
            hexadecimal,
            whole,
            fraction,
            exponent,
        })
    }

    /// Every digit, without the point.
    pub fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.iter().chain(self.fraction).copied()
    }

    /// The exponent that applies when the digits are read as one whole number.
    pub fn scale(&self) -> i64 {
        let per_digit = if self.hexadecimal { 4 } else { 1 };
        self.exponent - self.fraction.len() as i64 * per_digit
    }

    pub fn is_zero(&self) -> bool {
        self.digits().all(|digit| digit == b'0')
    }

    /// The nearest `F`, unless that is an overflow to infinity or an underflow to zero.
    ///
    /// The cost is quadratic in the length of a decimal literal, so callers limit that.
    pub fn round<F: Float>(&self) -> Option<F> {
        let mut magnitude = F::ZERO;
        if !self.is_zero() {
            let (digits, scale) = if self.hexadecimal {
                let (bits, scale) = self.leading_bits();
                (format!("{bits:#x}p"), scale)
            } else {
                let digits = self.digits().map(char::from).chain(['e']);
                (digits.collect(), self.scale())
            };
            let scale = scale.clamp(-SCALED_EXPONENT_LIMIT, SCALED_EXPONENT_LIMIT);
            magnitude = format!("{digits}{scale}").parse().ok()?;
            if !magnitude.is_finite_non_zero() {
                return None;
            }
        }
        Some(if self.negative { -magnitude } else { magnitude })
    }

    /// The top bits of a hexadecimal literal and their power of two. The lowest bit records
    /// whether anything was dropped, which is all that rounding needs to know.
    fn leading_bits(&self) -> (u128, i64) {
        let (mut bits, mut scale) = (0_u128, self.scale());
        for digit in self.digits().filter_map(|d| char::from(d).to_digit(16)) {
            if bits.leading_zeros() >= 8 {
                bits = bits << 4 | u128::from(digit);
            } else {
                bits |= u128::from(digit != 0);
                scale += 4;
            }
        }
        (bits, scale)
    }
}

/// Splits off an optional sign, and tells whether it was a minus.
pub(super) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Whether `text` spells an infinity of either sign.
pub(super) fn is_infinity(text: &[u8]) -> bool {
    let (_, word) = split_sign(text);
    word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"infinity")
}

#[inline]
fn split_digits(text: &[u8], hexadecimal: bool) -> (&[u8], &[u8]) {
    let is_digit = |byte: &&u8| byte.is_ascii_digit() || (hexadecimal && byte.is_ascii_hexdigit());
    text.split_at(text.iter().take_while(is_digit).count())
}

fn read_exponent(text: &[u8]) -> Option<i64> {
    let (negative, text) = split_sign(text);
    let (digits @ [_, ..], []) = split_digits(text, false) else {
        return None;
    };
    let magnitude = digits
        .iter()
        .fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(WRITTEN_EXPONENT_LIMIT));
    Some(if negative { -magnitude } else { magnitude })
}
