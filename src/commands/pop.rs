//! Popping from the first of several keys that has anything, which lists and sorted sets share.

use std::ops::Range;

use super::prelude::*;
use crate::engine::Timeout;
use crate::keyspace::Guard;
use crate::resp::Writer;

pub const BAD_KEY_COUNT: Error = Error::fixed("ERR numkeys should be greater than 0");
const BAD_COUNT: Error = Error::fixed("ERR count should be greater than 0");

/// The keys of BLPOP and BZPOPMIN.
pub const BEFORE_TIMEOUT: Keys = Keys::Range { first: 1, last: -2, step: 1 };

/// The keys to try, in order, and whether to wait if none exists.
pub struct Sources {
    keys: Range<usize>,
    timeout: Option<Timeout>,
}

impl Sources {
    /// Reads `key [key ...] timeout`, the arguments of BLPOP and BZPOPMIN.
    #[inline]
    pub fn before_timeout(cx: &Call<'_>, args: Args<'_>) -> Result<Self> {
        let last = args.len() - 1;
        let timeout = Timeout::from_seconds(args.get(last), cx.db.now())?;
        Ok(Self { keys: 1..last, timeout: Some(timeout) })
    }

    /// Gives `pop` the first key that exists, with its name and the reply to write. If there is
    /// none, it waits or replies with a nil array. `plain` is the command, and its count, that
    /// does the same to one key.
    #[inline]
    pub fn pop_first<T: Value>(
        self,
        cx: &mut Call<'_>,
        args: Args<'_>,
        (plain, count): (&str, usize),
        pop: impl FnOnce(&mut Guard<'_, T>, &[u8], &mut Writer),
    ) -> Result<()> {
        for index in self.keys.clone() {
            let key = args.key(index);
            if let Some(mut value) = cx.db.write::<T>(key)? {
                pop(&mut value, key.bytes, cx.reply);
                cx.server.feed.instead_with(|out| {
                    out.array(3);
                    out.bulk(plain);
                    out.bulk(key.bytes);
                    out.digits(count);
                });
                return Ok(());
            }
        }
        match self.timeout {
            Some(timeout) => cx.block::<T>(args, self.keys, timeout, Writer::nil_array),
            None => cx.reply.nil_array(),
        }
        Ok(())
    }
}

/// The arguments of LMPOP, ZMPOP and their blocking forms.
pub struct MultiPop<End> {
    pub sources: Sources,
    pub end: End,
    /// At least one.
    pub count: usize,
}

impl<End> MultiPop<End> {
    /// Reads `[timeout] numkeys key [key ...] END [COUNT count]`, with the timeout if `blocking`.
    /// `end_named` is given the word for the end in lower case.
    pub fn parse(
        cx: &Call<'_>,
        args: Args<'_>,
        blocking: bool,
        end_named: fn(&[u8]) -> Option<End>,
    ) -> Result<Self> {
        let first_key = if blocking { 3 } else { 2 };
        let key_count = args.int_in(first_key - 1, 1.., BAD_KEY_COUNT)? as usize;
        let keys = first_key..first_key.saturating_add(key_count);

        let mut options = args.options(keys.end);
        let end = options.word().and_then(|word| end_named(&word)).ok_or(Error::SYNTAX)?;
        let mut count = None;
        while let Some(option) = options.word() {
            if &*option != b"count" || count.is_some() {
                return Err(Error::SYNTAX);
            }
            count = Some(args.int_in(options.index()?, 1.., BAD_COUNT)? as usize);
        }

        // The timeout comes first, but Redis reports a fault in it last.
        let timeout = blocking.then(|| Timeout::from_seconds(args.get(1), cx.db.now()));
        let sources = Sources { keys, timeout: timeout.transpose()? };
        Ok(Self { sources, end, count: count.unwrap_or(1) })
    }
}
