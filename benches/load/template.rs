//! Command templates, encoded as RESP once.
//!
//! Every number has a fixed width, so making a request is one copy and a few digits written over it.

use std::ops::{Range, RangeInclusive};

const KEY_DIGITS: usize = 10;
pub const KEY_LIMIT: u64 = 10_u64.pow(KEY_DIGITS as u32);

/// "00" to "99": half the divisions of writing digits one by one.
const DIGIT_PAIRS: [[u8; 2]; 100] = {
    let mut pairs = [[0; 2]; 100];
    let mut number = 0;
    while number < 100 {
        pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    pairs
};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadTemplate {
    #[error("a template has an empty command")]
    Empty,
    #[error("`{0}` has a `{{` without a `}}`")]
    Unclosed(String),
    #[error(
        "`{{{0}}}` is not one of {{key}}, {{value}}, {{text}}, {{same}}, or {{A-B}} with A at most B"
    )]
    Unknown(String),
    #[error("{{same}} needs a number before it")]
    NothingToRepeat,
}

/// Where the number in a slot comes from.
pub enum Number {
    Key,
    Between(RangeInclusive<u64>),
    Same,
}

struct Slot {
    digits: Range<usize>,
    number: Number,
}

#[derive(Default)]
pub struct Template {
    encoded: Vec<u8>,
    slots: Vec<Slot>,
    commands: u64,
}

impl Template {
    pub fn parse(text: &str, value_size: usize) -> Result<Self, BadTemplate> {
        let mut template = Self::default();
        let words: Vec<&str> = text.split_whitespace().collect();
        for command in words.split(|&word| word == ";") {
            if command.is_empty() {
                return Err(BadTemplate::Empty);
            }
            template.commands += 1;
            template.encoded.extend(format!("*{}\r\n", command.len()).bytes());
            for word in command {
                template.push_argument(word, value_size)?;
            }
        }
        Ok(template)
    }

    /// Appends the commands to `out` and returns how many they are. `draw` is given each slot's
    /// source and the number in the slot before it.
    pub fn render(&self, out: &mut Vec<u8>, mut draw: impl FnMut(&Number, u64) -> u64) -> u64 {
        let start = out.len();
        out.extend_from_slice(&self.encoded);
        let mut number = 0;
        for slot in &self.slots {
            number = draw(&slot.number, number);
            write_padded(&mut out[start..][slot.digits.clone()], number);
        }
        self.commands
    }

    fn push_argument(&mut self, word: &str, value_size: usize) -> Result<(), BadTemplate> {
        let first_slot = self.slots.len();
        let mut argument = Vec::new();
        let mut rest = word;
        while let Some((literal, opened)) = rest.split_once('{') {
            let (name, after) =
                opened.split_once('}').ok_or_else(|| BadTemplate::Unclosed(word.into()))?;
            argument.extend(literal.bytes());
            let start = argument.len();
            if name == "value" {
                argument.resize(start + value_size, b'v');
            } else if name == "text" {
                let mut random = fastrand::Rng::with_seed(0);
                argument.resize_with(start + value_size, || random.alphanumeric() as u8);
            } else {
                let (number, width) = self.number_named(name)?;
                argument.resize(start + width, b'0');
                self.slots.push(Slot { digits: start..start + width, number });
            }
            rest = after;
        }
        argument.extend(rest.bytes());

        self.encoded.extend(format!("${}\r\n", argument.len()).bytes());
        let offset = self.encoded.len();
        for slot in &mut self.slots[first_slot..] {
            slot.digits = slot.digits.start + offset..slot.digits.end + offset;
        }
        self.encoded.extend(argument);
        self.encoded.extend(b"\r\n");
        Ok(())
    }

    /// The source and the width of the placeholder `name`.
    fn number_named(&self, name: &str) -> Result<(Number, usize), BadTemplate> {
        match name {
            "key" => Ok((Number::Key, KEY_DIGITS)),
            "same" => {
                let previous = self.slots.last().ok_or(BadTemplate::NothingToRepeat)?;
                Ok((Number::Same, previous.digits.len()))
            }
            _ => {
                let (low, high) = name.split_once('-').unwrap_or_default();
                match (low.parse(), high.parse()) {
                    (Ok(from), Ok(to)) if from <= to => {
                        Ok((Number::Between(from..=to), high.len()))
                    }
                    _ => Err(BadTemplate::Unknown(name.into())),
                }
            }
        }
    }
}

fn write_padded(digits: &mut [u8], mut number: u64) {
    let (odd, pairs) = digits.as_rchunks_mut::<2>();
    for pair in pairs.iter_mut().rev() {
        *pair = DIGIT_PAIRS[(number % 100) as usize];
        number /= 100;
    }
    if let [digit] = odd {
        *digit = b'0' + number as u8;
    }
}
