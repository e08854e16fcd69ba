//! Strict integers: only the one spelling that printing the number gives back.
//!
//! That round trip is what lets a set keep its members as numbers.

/// The digits of `i64::MIN`. So many digits cannot overflow a `u64`.
const MAX_DIGITS: usize = 19;

/// Reads a decimal integer with no `+`, spaces, leading zeros or `-0`.
#[inline]
pub fn parse_int(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'1'..=b'9', ..] => (false, text),
        [b'-', b'1'..=b'9', ..] => (true, &text[1..]),
        _ => return None,
    };
    if digits.len() > MAX_DIGITS {
        return None;
    }
    let mut magnitude = 0;
    for byte in digits {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit);
    }
    if negative { 0_i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

#[cfg(test)]
mod tests {
    use super::parse_int;

    #[test]
    fn reads_the_whole_range() {
        for number in [0, 1, -1, 10, 1_234_567_890, i64::MAX, i64::MIN] {
            assert_eq!(parse_int(number.to_string().as_bytes()), Some(number));
        }
    }

    #[test]
    fn refuses_other_spellings() {
        for text in ["", "-", "+1", " 1", "1 ", "01", "-0", "-01", "1.0", "1\0"] {
            assert_eq!(parse_int(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn refuses_overflow() {
        assert_eq!(parse_int(b"9223372036854775808"), None);
        assert_eq!(parse_int(b"-9223372036854775809"), None);
        assert_eq!(parse_int(b"18446744073709551617"), None);
    }
}
