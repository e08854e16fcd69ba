//! Doubles as clients send and receive them: scores, timeouts and RESP3 doubles.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::numeral::{Numeral, is_infinity};
use super::stack_text::{StackText, trim_trailing_zeros};

/// Reads a score: a decimal or hexadecimal literal, or an infinity.
///
/// Refuses NaN, spaces, and numbers that overflow to infinity or underflow to zero.
#[inline]
pub fn parse_float(text: &[u8]) -> Option<f64> {
    let Ok(value) = str::from_utf8(text).ok()?.parse::<f64>() else {
        return parse_hexadecimal(text);
    };
    let faithful = if value == 0.0 {
        Numeral::scan(text)?.is_zero()
    } else {
        value.is_finite() || is_infinity(text)
    };
    faithful.then_some(value)
}

#[cold]
fn parse_hexadecimal(text: &[u8]) -> Option<f64> {
    let numeral = Numeral::scan(text).filter(|numeral| numeral.hexadecimal)?;
    Some(f64::from_bits(numeral.round::<Double>()?.to_bits() as u64))
}

/// Whole numbers up to here print every digit, even those that a double does not need.
const EXACT_WHOLE_LIMIT: f64 = (1_u64 << 62) as f64;

/// The shortest text that reads back as the same double, in Redis's layout.
#[derive(Clone, Copy, Debug)]
pub struct FloatText(StackText<32>);

impl FloatText {
    #[inline]
    pub fn new(value: f64) -> Self {
        let mut text = Self(StackText::new());
        if value.is_sign_negative() && !value.is_nan() {
            text.0.push(b"-");
        }
        let magnitude = value.abs();
        if magnitude <= EXACT_WHOLE_LIMIT && magnitude as i64 as f64 == magnitude {
            text.0.push_int(magnitude as i64);
        } else if magnitude.is_finite() {
            text.push_shortest(magnitude);
        } else {
            text.0.push(if value.is_nan() { b"nan" } else { b"inf" });
        }
        text
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    fn push_shortest(&mut self, magnitude: f64) {
        let mut buffer = zmij::Buffer::new();
        let numeral = Numeral::scan(buffer.format_finite(magnitude).as_bytes())
            .expect("a finite double prints as a numeral");
        let mut padded = StackText::<32>::new();
        padded.push(numeral.whole);
        padded.push(numeral.fraction);
        let padded = padded.as_bytes();
        let leading_zeros = padded.iter().take_while(|&&digit| digit == b'0').count();
        let point = numeral.exponent + numeral.whole.len() as i64 - leading_zeros as i64;
        self.lay_out(trim_trailing_zeros(&padded[leading_zeros..]), point);
    }

    /// Writes significant `digits` whose decimal point lies `point` places from their start.
    fn lay_out(&mut self, digits: &[u8], point: i64) {
        let text = &mut self.0;
        let decimals = digits.len() as i64 - point;
        let exponent = point - 1;
        if (-7..=0).contains(&decimals) {
            text.push(digits);
            text.push_zeros(-decimals as usize);
        } else if decimals < 0 || (decimals > 6 && exponent.abs() > 3) {
            text.push(&digits[..1]);
            if digits.len() > 1 {
                text.push(b".");
                text.push(&digits[1..]);
            }
            text.push(if exponent < 0 { b"e-" } else { b"e+" });
            text.push_int(exponent.abs());
        } else if point > 0 {
            let (whole, fraction) = digits.split_at(point as usize);
            text.push(whole);
            text.push(b".");
            text.push(fraction);
        } else {
            text.push(b"0.");
            text.push_zeros(-point as usize);
            text.push(digits);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_print_as_redis_prints_them() {
        for (sent, printed) in [
            ("-0", "-0"),
            ("0e999999", "0"),
            ("+5.", "5"),
            ("-.5", "-0.5"),
            ("1e17", "100000000000000000"),
            ("5e18", "5e+18"),
            ("1.5e20", "1.5e+20"),
            ("123456789012345678", "123456789012345680"),
            ("4611686018427387904", "4611686018427387904"),
            ("4611686018427388928", "4611686018427389000"),
            ("1234567890123e7", "12345678901230000000"),
            ("1234567890123e8", "1.234567890123e+20"),
            ("1e-6", "0.000001"),
            ("1e-7", "1e-7"),
            ("0.0001234", "1.234e-4"),
            ("0.0012345678", "0.0012345678"),
            ("1234.5678901", "1234.5678901"),
            ("12345.6789012", "1.23456789012e+4"),
            ("5e-324", "5e-324"),
            ("+inf", "inf"),
            ("-INFINITY", "-inf"),
            ("0x10", "16"),
            ("-0X1.8P1", "-3"),
            ("0x.8", "0.5"),
        ] {
            let value = parse_float(sent.as_bytes()).expect(sent);
            assert_eq!(FloatText::new(value).as_bytes(), printed.as_bytes());
        }
    }

    #[test]
    fn refuses_what_is_not_a_score() {
        let malformed = ["", " 1", "1 ", "1\0", ".", "1e", "+-1", "0x", "0x1p", "infi"];
        let unrepresentable = ["nan", "1e400", "1e-400", "0x1p9999", "0x1p-9999"];
        for text in malformed.into_iter().chain(unrepresentable) {
            assert_eq!(parse_float(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn a_distant_hexadecimal_digit_breaks_a_tie() {
        let tie = format!("0x1.00000000000008{}", "0".repeat(100));
        assert_eq!(parse_float(tie.as_bytes()), Some(1.0));
        let above = format!("{tie}1");
        assert_eq!(parse_float(above.as_bytes()), Some(1.0_f64.next_up()));
    }

    #[test]
    fn printed_doubles_read_back_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let anywhere = f64::from_bits(random.u64(..f64::INFINITY.to_bits()));
            let everyday = -random.f64() * 10_f64.powi(random.i32(-9..26));
            for value in [anywhere, everyday] {
                assert_eq!(parse_float(FloatText::new(value).as_bytes()), Some(value));
            }
        }
    }
}
