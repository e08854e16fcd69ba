//! What reading a rule takes, and why one may be refused.
//!
//! A user is saved as words with spaces between them, so a rule that would not read back from that
//! form is refused.

use crate::config::Config;
use crate::engine::Registry;

/// All that the meaning of a rule depends on.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub registry: &'a Registry,
    /// Whether a new user or selector starts with all channels.
    pub all_channels: bool,
}

impl<'a> Rules<'a> {
    pub fn new(config: &Config, registry: &'a Registry) -> Self {
        Self { registry, all_channels: config.acl_pubsub_default }
    }
}

/// It displays in Redis's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error("Syntax error")]
    Syntax,
    #[error("Unknown command or category name in ACL")]
    UnknownName,
    #[error("Allowing first-arg of a subcommand is not supported")]
    ArgumentOfSubcommand,
    #[error(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not \
         have any effect. Try 'resetkeys' to start with an empty list of patterns"
    )]
    AfterAllKeys,
    #[error(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does \
         not have any effect. Try 'resetchannels' to start with an empty list of channels"
    )]
    AfterAllChannels,
    #[error("The password you are trying to remove from the user does not exist")]
    NoSuchPassword,
    #[error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal \
         characters"
    )]
    BadHash,
    #[error("Unmatched parenthesis in selector definition")]
    UnmatchedParenthesis,
}

/// Whether `text` is free of spaces and zero bytes.
pub fn is_word(text: &[u8]) -> bool {
    !text.iter().any(|byte| matches!(byte, 0 | b' ' | b'\t'..=b'\r'))
}

/// Splits at white space. Quotes mean nothing.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
