//! The arithmetic of INCRBYFLOAT and HINCRBYFLOAT.
//!
//! Redis on x86-64 adds 80-bit floats and prints 17 decimals, which is why 0.1 plus 0.2 gives
//! 0.3. The same format in software gives the same text on every processor.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::X87DoubleExtended as X87;

use super::numeral::{Numeral, is_infinity, split_sign};
use super::stack_text::{StackText, trim_trailing_zeros};

/// The longest operand that Redis reads. It also bounds the work of reading one.
const MAX_TEXT_LEN: usize = 5119;
/// Any number of so many digits fits a `u128`.
const MAX_SHORT_DIGITS: usize = 38;
/// Five to this power is the last below 2^63.
const MAX_SHORT_DECIMALS: u32 = 27;
/// Ten to the number of decimals printed.
const DECIMAL_UNIT: u64 = 10_u64.pow(17);

/// A float with a 64-bit significand. Never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extended(X87);

impl Extended {
    pub const ZERO: Self = Self(X87::ZERO);

    /// Reads the same syntax as [`parse_float`](super::parse_float), over a wider range.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.len() > MAX_TEXT_LEN {
            return None;
        }
        let magnitude = match Numeral::scan(text) {
            Some(numeral) => match round_short_decimal(&numeral) {
                Some(magnitude) => magnitude,
                None => return numeral.round().map(Self),
            },
            None if is_infinity(text) => X87::INFINITY,
            None => return None,
        };
        let (negative, _) = split_sign(text);
        Some(Self(if negative { -magnitude } else { magnitude }))
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// The rounded sum, or `None` if it is NaN or infinite.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Some(Self((self.0 + other.0).value)).filter(|sum| sum.is_finite())
    }

    /// Fixed notation rounded to 17 decimals, with no trailing zeros and no `-0`.
    pub fn to_text(self) -> impl AsRef<[u8]> {
        // The format is a sign, 15 bits of biased exponent and an explicit 64-bit significand.
        let bits = self.0.to_bits();
        let significand = u128::from(bits as u64);
        let power = (bits >> 64 & 0x7fff) as i32 - X87::MAX_EXP - 63;
        let (whole, decimals) = match power {
            ..0 => round_to_decimals(significand, power.unsigned_abs()),
            0..=64 => (significand << power, 0),
            _ => return Text::Long(self.huge_text()),
        };
        let mut text = StackText::new();
        if self.0.is_negative() && (whole, decimals) != (0, 0) {
            text.push(b"-");
        }
        text.push_int(whole);
        if decimals != 0 {
            // Adding the unit makes the leading zeros print.
            let mut buffer = itoa::Buffer::new();
            let padded = buffer.format(DECIMAL_UNIT + decimals).as_bytes();
            text.push(b".");
            text.push(trim_trailing_zeros(&padded[1..]));
        }
        Text::Short(text)
    }

    /// Every digit of a number of 2^128 or more, which is always whole.
    #[cold]
    fn huge_text(self) -> String {
        // The width is how many zeros may be written before scientific notation takes over.
        format!("{:MAX_TEXT_LEN$.MAX_TEXT_LEN$}", self.0).to_ascii_lowercase()
    }
}

/// The magnitude of a decimal literal that 128-bit integers can round, with no allocation.
fn round_short_decimal(numeral: &Numeral<'_>) -> Option<X87> {
    if numeral.hexadecimal || numeral.whole.len() + numeral.fraction.len() > MAX_SHORT_DIGITS {
        return None;
    }
    let digits = numeral.digits().fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
    let places = u32::try_from(numeral.scale().unsigned_abs()).ok()?;
    if numeral.scale() >= 0 || digits == 0 {
        let whole = digits.checked_mul(10_u128.checked_pow(places)?)?;
        return Some(X87::from_u128(whole).value);
    }
    if places > MAX_SHORT_DECIMALS {
        return None;
    }
    // The quotient has at least 65 bits. One more, set if anything remains, settles ties.
    let shift = digits.leading_zeros();
    let (dividend, divisor) = (digits << shift, u128::from(5_u64.pow(places)));
    let quotient = dividend / divisor;
    let bits = quotient << 1 | u128::from(quotient * divisor != dividend);
    let power = -((shift + places + 1) as i32);
    Some(X87::from_u128(bits).value.scalbn(power))
}

/// Rounds `significand / 2^shift`, ties to even, into its whole part and its 17 decimals.
fn round_to_decimals(significand: u128, shift: u32) -> (u128, u64) {
    // Anything shifted further rounds to zero as well.
    let shift = shift.min(127);
    let below_point = (1 << shift) - 1;
    let scaled = (significand & below_point) * u128::from(DECIMAL_UNIT);
    let (truncated, remainder) = ((scaled >> shift) as u64, scaled & below_point);
    let half = 1 << (shift - 1);
    let round_up = remainder > half || (remainder == half && truncated % 2 == 1);
    let decimals = truncated + u64::from(round_up);
    let carry = u128::from(decimals / DECIMAL_UNIT);
    ((significand >> shift) + carry, decimals % DECIMAL_UNIT)
}

enum Text {
    Short(StackText<40>),
    Long(String),
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Short(text) => text.as_bytes(),
            Self::Long(text) => text.as_bytes(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(left: &str, right: &str) -> Option<String> {
        let parse = |text: &str| Extended::parse(text.as_bytes()).expect(text);
        let text = parse(left).checked_add(parse(right))?.to_text();
        Some(String::from_utf8(text.as_ref().to_vec()).unwrap())
    }

    #[test]
    fn sums_print_as_redis_prints_them() {
        for (left, right, printed) in [
            ("0.1", "0.2", "0.3"),
            ("1000", "0.1", "1000.09999999999999998"),
            ("5.0e3", "-2e2", "4800"),
            ("-0", "-1e-20", "0"),
            ("0", "5e-18", "0"),
            ("0", "1.5e-17", "0.00000000000000002"),
            ("-1", "1e-18", "-1"),
            ("0x10", "0x1p-16445", "16"),
            ("0e99999999999999999999", "1e-4940", "0"),
        ] {
            assert_eq!(sum(left, right).unwrap(), printed, "{left} + {right}");
        }
    }

    #[test]
    fn huge_numbers_print_every_digit() {
        let text = sum("0", "1e4000").unwrap();
        assert!(text.starts_with("99999999999999999999654638730996237849324925835069"));
        assert_eq!(text.len(), 4000);
    }

    #[test]
    fn infinite_sums_are_refused() {
        assert_eq!(sum("1", "inf"), None);
        assert_eq!(sum("-Infinity", "inf"), None);
        assert_eq!(sum("1e4932", "1e4932"), None);
    }

    #[test]
    fn refuses_bad_and_overlong_operands() {
        for text in ["", " 1", "1 ", "nan", "1e", "1e5000", "1e-5000", "0x1p-16446"] {
            assert_eq!(Extended::parse(text.as_bytes()), None, "{text:?}");
        }
        let longest = format!("0.{}", "1".repeat(MAX_TEXT_LEN - 2));
        assert_eq!(sum("0", &longest).unwrap(), "0.11111111111111111");
        assert_eq!(Extended::parse(format!("{longest}1").as_bytes()), None);
    }

    #[test]
    fn short_decimals_round_like_long_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let digits = random.u128(..) >> random.u32(3..128);
            let text = format!("{digits}e{}", random.i32(-30..10));
            let general = Numeral::scan(text.as_bytes()).unwrap().round();
            assert_eq!(Extended::parse(text.as_bytes()), general.map(Extended));
        }
    }
}
