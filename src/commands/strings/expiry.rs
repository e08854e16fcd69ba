//! The options by which SET, MSETEX and GETEX say what becomes of a key's deadline.

use crate::commands::deadline::TimeForm;
use crate::commands::prelude::*;
use crate::engine::Options;
use crate::sys::clock::UnixMillis;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Expiry {
    #[default]
    None,
    Keep,
    At(UnixMillis),
}

#[derive(Clone, Copy)]
enum Choice {
    Default,
    Keyword,
    /// With the index of the amount, which is read last because syntax errors come first.
    Time(TimeForm, usize),
}

/// `[EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | keyword]`.
/// An option may be repeated, but not mixed with its alternatives.
pub struct ExpiryOptions {
    default: Expiry,
    keyword: (&'static [u8], Expiry),
    choice: Choice,
}

impl ExpiryOptions {
    pub const KEEPTTL: Self = Self {
        default: Expiry::None,
        keyword: (b"keepttl", Expiry::Keep),
        choice: Choice::Default,
    };
    pub const PERSIST: Self = Self {
        default: Expiry::Keep,
        keyword: (b"persist", Expiry::None),
        choice: Choice::Default,
    };

    /// Takes the option just read. Any that is not one of these is a syntax error.
    #[inline]
    pub fn accept(&mut self, option: &[u8], options: &mut Options<'_>) -> Result<()> {
        self.choice = match (TimeForm::of_option(option), self.choice) {
            (Some(form), Choice::Default) => Choice::Time(form, options.index()?),
            (Some(form), Choice::Time(same, _)) if same == form => {
                Choice::Time(form, options.index()?)
            }
            (None, Choice::Default | Choice::Keyword) if option == self.keyword.0 => {
                Choice::Keyword
            }
            _ => return Err(Error::SYNTAX),
        };
        Ok(())
    }

    #[inline]
    pub fn resolve(&self, cx: &Call<'_>, args: Args<'_>) -> Result<Expiry> {
        match self.choice {
            Choice::Default => Ok(self.default),
            Choice::Keyword => Ok(self.keyword.1),
            Choice::Time(form, index) => form.positive(cx, args, index).map(Expiry::At),
        }
    }
}
