//! Counts the replies in a RESP2 or RESP3 stream that arrives in arbitrary pieces.
//!
//! Payloads are stepped over, never stored: only an unfinished header line is kept between pieces.

use memchr::memchr;

const LONGEST_LINE: usize = 64 * 1024;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the server sent something that is not RESP")]
pub struct Malformed;

/// Errors and nils, at any depth of nesting.
#[derive(Debug, Default, PartialEq)]
pub struct ReplyCounts {
    pub errors: u64,
    pub nils: u64,
    pub first_error: Option<String>,
}

#[derive(Default)]
pub struct ReplyScanner {
    unfinished_line: Vec<u8>,
    /// Bytes still to come of the current string, with its line ending.
    payload_left: usize,
    /// Values of the current reply whose header is still to come.
    values_left: usize,
}

impl ReplyScanner {
    /// Returns how many replies end within `input`.
    pub fn scan(&mut self, mut input: &[u8], counts: &mut ReplyCounts) -> Result<u64, Malformed> {
        let mut replies = 0;
        while !input.is_empty() {
            if self.payload_left == 0 {
                let Some(end) = line_end(input) else {
                    self.unfinished_line.extend_from_slice(input);
                    if self.unfinished_line.len() > LONGEST_LINE {
                        return Err(Malformed);
                    }
                    break;
                };
                if self.unfinished_line.is_empty() {
                    self.read_header(&input[..end], counts)?;
                } else {
                    let mut line = std::mem::take(&mut self.unfinished_line);
                    line.extend_from_slice(&input[..end]);
                    self.read_header(&line, counts)?;
                }
                input = &input[end + 1..];
            }
            let skipped = self.payload_left.min(input.len());
            self.payload_left -= skipped;
            input = &input[skipped..];
            replies += u64::from(self.payload_left == 0 && self.values_left == 0);
        }
        Ok(replies)
    }

    #[inline(always)]
    fn read_header(&mut self, line: &[u8], counts: &mut ReplyCounts) -> Result<(), Malformed> {
        let [kind, text @ .., b'\r'] = line else {
            return Err(Malformed);
        };
        self.values_left = self.values_left.saturating_sub(1);
        match (kind, text) {
            (b'$' | b'*', b"-1") | (b'_', _) => counts.nils += 1,
            (b'$' | b'=', _) => self.payload_left = length(text)? + 2,
            (b'*' | b'~', _) => self.values_left += length(text)?,
            (b'%', _) => self.values_left += 2 * length(text)?,
            (b'+' | b':' | b',' | b'#' | b'(', _) => {}
            (b'-', _) => {
                counts.errors += 1;
                counts.first_error.get_or_insert_with(|| String::from_utf8_lossy(text).into());
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }
}

/// Most lines are a few bytes long, and end before a vector search has started up.
fn line_end(input: &[u8]) -> Option<usize> {
    let nearby = input.iter().take(8).position(|&byte| byte == b'\n');
    nearby.or_else(|| memchr(b'\n', input))
}

fn length(digits: &[u8]) -> Result<usize, Malformed> {
    if !(1..=10).contains(&digits.len()) {
        return Err(Malformed);
    }
    digits.iter().try_fold(0, |length, digit| match digit {
        b'0'..=b'9' => Ok(length * 10 + usize::from(digit - b'0')),
        _ => Err(Malformed),
    })
}
