//! The arguments of the commands that list their fields as `FIELDS count field ...`.
//!
//! Redis words the same mistake differently from one of these commands to the next.

use super::access::Fields;
use crate::commands::deadline::{TimeForm, invalid_expire_time};
use crate::commands::prelude::*;
use crate::engine::Options;
use crate::sys::clock::UnixMillis;

const MISPLACED_FIELDS: Error =
    Error::fixed("ERR Mandatory argument FIELDS is missing or not at the right position");
const COUNT_NOT_POSITIVE: Error = Error::fixed("ERR Number of fields must be a positive integer");
const COUNT_MISMATCH: Error =
    Error::fixed("ERR The `numfields` parameter must match the number of arguments");
const REPEATED_FIELDS: Error = Error::fixed("ERR FIELDS keyword specified multiple times");
const MISSING_FIELDS: Error = Error::fixed("ERR missing FIELDS argument");
const TOO_FEW_ARGUMENTS: Error = Error::fixed("ERR wrong number of arguments");
const INVALID_COUNT: Error = Error::fixed("ERR invalid number of fields");
const NEGATIVE_TIME: Error = Error::fixed("ERR invalid expire time, must be >= 0");
const MISSING_TIME: Error = Error::fixed("ERR missing expire time");

/// The latest deadline that Redis gives a field.
const LATEST: UnixMillis = UnixMillis((1 << 46) - 1);

/// Reads a FIELDS block that is all that follows the key.
pub fn only_fields(args: Args<'_>) -> Result<Fields<'_>> {
    if &*args.word(2) != b"fields" {
        return Err(MISPLACED_FIELDS);
    }
    let fields = Fields::from(args, 4, 1);
    let count = args.int_in(3, 1.., COUNT_NOT_POSITIVE)?;
    if count as usize == fields.count { Ok(fields) } else { Err(COUNT_MISMATCH) }
}

/// A FIELDS block that may stand anywhere among a command's options.
pub struct Block {
    /// The index of the first option.
    start: usize,
    /// The arguments per field.
    step: usize,
    /// The arguments that must follow FIELDS before its count is even read.
    least: usize,
    truncated: Error,
    bad_count: Error,
}

impl Block {
    /// Of HEXPIRE and its variants.
    pub const AFTER_TIME: Self = Self {
        start: 3,
        step: 1,
        least: 2,
        truncated: Error::fixed("ERR FIELDS requires at least numfields and one field argument"),
        bad_count: Error::fixed("ERR Parameter `numFields` should be greater than 0"),
    };
    pub const NAMES: Self = Self::after_key(1);
    pub const PAIRS: Self = Self::after_key(2);

    const fn after_key(step: usize) -> Self {
        Self { start: 2, step, least: 1, truncated: TOO_FEW_ARGUMENTS, bad_count: INVALID_COUNT }
    }

    /// Reads the block. `other` takes each other option, and returns whether it knows it.
    #[inline]
    pub fn parse<'a>(
        self,
        args: Args<'a>,
        mut other: impl FnMut(&[u8], &mut Options<'a>) -> Result<bool>,
    ) -> Result<Fields<'a>> {
        let mut fields = None;
        let mut options = args.options(self.start);
        while let Some(option) = options.word() {
            if &*option != b"fields" {
                if other(&option, &mut options)? {
                    continue;
                }
                return Err(Error::quoting("ERR unknown argument: ", options.last(), ""));
            }
            if fields.is_some() {
                return Err(REPEATED_FIELDS);
            }
            if options.remaining() < self.least {
                return Err(self.truncated);
            }
            let counts = 1..=i64::from(i32::MAX);
            let count = args.int_in(options.index()?, counts, self.bad_count.clone())? as usize;
            if count * self.step > options.remaining() {
                return Err(TOO_FEW_ARGUMENTS);
            }
            fields = Some(Fields { args, start: options.position(), count, step: self.step });
            options = args.options(options.position() + count * self.step);
        }
        fields.ok_or(MISSING_FIELDS)
    }
}

/// Reads the argument at `index` as a field's deadline.
pub fn deadline(cx: &Call<'_>, args: Args<'_>, index: usize, form: TimeForm) -> Result<UnixMillis> {
    let amount = args.int(index)?;
    if amount < 0 {
        return Err(NEGATIVE_TIME);
    }
    let deadline = form.deadline(amount, cx.db.wall_clock()).filter(|&deadline| deadline <= LATEST);
    deadline.ok_or_else(|| invalid_expire_time(cx))
}

/// What HGETEX and HSETEX are told about deadlines: a time, or one keyword of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    Unstated,
    Keyword,
    At(UnixMillis),
}

impl Expiry {
    /// Takes `option` if it is `keyword` or announces a time, and returns whether it did.
    pub fn read(
        &mut self,
        cx: &Call<'_>,
        args: Args<'_>,
        keyword: &str,
        option: &[u8],
        options: &mut Options<'_>,
    ) -> Result<bool> {
        let form = TimeForm::of_option(option);
        if form.is_none() && !option.eq_ignore_ascii_case(keyword.as_bytes()) {
            return Ok(false);
        }
        if *self != Self::Unstated {
            return Err(Error::new(format!(
                "ERR Only one of EX, PX, EXAT, PXAT or {keyword} arguments can be specified"
            )));
        }
        *self = match form {
            Some(form) => {
                Self::At(deadline(cx, args, options.index().or(Err(MISSING_TIME))?, form)?)
            }
            None => Self::Keyword,
        };
        Ok(true)
    }
}
