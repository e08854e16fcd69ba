//! The quoting rules shared by inline commands and configuration files.
//!
//! Double quotes take C escapes (`\n`, `\x41`); single quotes take only `\'`. A quote may open
//! in the middle of a word, but closing it must end the word.

/// A quote was left open, or its closing was followed by something other than a space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unbalanced quotes")]
pub struct UnbalancedQuotes;

/// Splits a line into words, with quotes and escapes resolved.
pub fn split_words(mut line: &[u8]) -> Result<Vec<Vec<u8>>, UnbalancedQuotes> {
    let mut words = Vec::new();
    while let Some(start) = line.iter().position(|&byte| !is_space(byte)) {
        line = &line[start..];
        let bare_len = line.iter().position(|byte| b" \t\r\n\"'".contains(byte));
        let (bare, rest) = line.split_at(bare_len.unwrap_or(line.len()));
        let mut word = bare.to_vec();
        line = match rest {
            [quote @ (b'"' | b'\''), quoted @ ..] => unquote(*quote, quoted, &mut word)?,
            _ => rest,
        };
        words.push(word);
    }
    Ok(words)
}

/// Writes any bytes as one word that [`split_words`] reads back, in quotes only if it needs them.
pub fn quote_word(word: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\#".contains(byte);
    let mut text = String::new();
    for chunk in word.utf8_chunks() {
        for char in chunk.valid().chars() {
            if char.is_control() || matches!(char, '"' | '\\' | '\u{2028}' | '\u{2029}') {
                text += &char.to_string().as_bytes().escape_ascii().to_string();
            } else {
                text.push(char);
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    if !word.is_empty() && word.iter().all(is_plain) { text } else { format!("\"{text}\"") }
}

/// Appends `text` up to its closing quote to `word`, and returns what follows the quote.
fn unquote<'a>(
    quote: u8,
    mut text: &'a [u8],
    word: &mut Vec<u8>,
) -> Result<&'a [u8], UnbalancedQuotes> {
    loop {
        let (byte, rest) = match text {
            [] => return Err(UnbalancedQuotes),
            [b'\\', letter, rest @ ..] if quote == b'"' => unescape(*letter, rest),
            [b'\\', b'\'', rest @ ..] => (b'\'', rest),
            [byte, rest @ ..] if *byte != quote => (*byte, rest),
            [_, next, ..] if !is_space(*next) => return Err(UnbalancedQuotes),
            [_, rest @ ..] => return Ok(rest),
        };
        word.push(byte);
        text = rest;
    }
}

/// The byte that a backslash and `letter` stand for, and the text after the escape.
fn unescape(letter: u8, rest: &[u8]) -> (u8, &[u8]) {
    let hex_digit = |index: usize| char::from(*rest.get(index)?).to_digit(16);
    let byte = match letter {
        b'x' => match (hex_digit(0), hex_digit(1)) {
            (Some(high), Some(low)) => return ((high * 16 + low) as u8, &rest[2..]),
            _ => letter,
        },
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'a' => 0x07,
        b'b' => 0x08,
        _ => letter,
    };
    (byte, rest)
}

/// C's `isspace`, which unlike Rust's includes the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(line: &str, expected: &[&str]) {
        let expected: Vec<_> = expected.iter().map(|word| word.as_bytes()).collect();
        assert_eq!(split_words(line.as_bytes()).unwrap(), expected, "{line}");
    }

    #[test]
    fn any_run_of_spaces_separates_words() {
        check("", &[]);
        check(" \t\r\n", &[]);
        check("  set\tkey  a\\n\r\n", &["set", "key", "a\\n"]);
    }

    #[test]
    fn quotes_keep_spaces_and_empty_words() {
        check(r#""a b" '' x"y z""#, &["a b", "", "xy z"]);
    }

    #[test]
    fn each_kind_of_quote_has_its_escapes() {
        check(r#""\x41\xzz\q\n\a\"\\""#, &["Axzzq\n\x07\"\\"]);
        check(r#"'it\'s \n "so"'"#, &[r#"it's \n "so""#]);
    }

    #[test]
    fn a_quoted_word_reads_back() {
        for byte in 0..=u8::MAX {
            let word = [b'a', byte, b'x', byte];
            assert_eq!(split_words(quote_word(&word).as_bytes()).unwrap(), [word]);
        }
        assert_eq!([&b"a-b"[..], b""].map(quote_word), ["a-b", r#""""#]);
    }

    #[test]
    fn unbalanced_quotes_are_refused() {
        for line in [r#""a"#, "'a", r#""a\"#, r#""a\""#, r#""a"b"#, "'a''b'"] {
            assert_eq!(split_words(line.as_bytes()), Err(UnbalancedQuotes));
        }
    }
}
