//! Removing records: the trimming that XADD and XTRIM share, and XDEL.

use super::{ids, logged};
use crate::commands::prelude::*;
use crate::config::Config;
use crate::engine::Options;
use crate::keyspace::Guard;
use crate::text::parse_int;
use crate::types::Stream;
use crate::types::stream::{Contents, Id, Keep, Limits, Precision, Records};

pub const COMMANDS: &[Command] = &[XTRIM, XDEL];

const TWO_STRATEGIES: Error =
    Error::fixed("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
const NEGATIVE_MAXLEN: Error = Error::fixed("ERR The MAXLEN argument must be >= 0.");
const NEGATIVE_LIMIT: Error = Error::fixed("ERR The LIMIT argument must be >= 0.");
const LIMIT_ALONE: Error =
    Error::fixed("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
const LIMIT_ON_EXACT: Error =
    Error::fixed("ERR syntax error, LIMIT cannot be used without the special ~ option");
const NO_STRATEGY: Error =
    Error::fixed("ERR syntax error, XTRIM must be called with a trimming strategy");

/// Without LIMIT, an approximate trim removes about this many full blocks at most.
const BLOCKS_AT_ONCE: usize = 100;

/// What trimming does about consumer groups. Only a replay of Redis 8's writes can choose.
#[derive(Clone, Copy, Default, PartialEq)]
enum Regard {
    /// Pending records stay pending.
    #[default]
    None,
    /// `DELREF`: they cease to be pending.
    Acknowledge,
    /// `ACKED`: a record that some group needs is not removed.
    Spare,
}

/// The trimming options of a request, as far as they have been read.
#[derive(Default)]
pub struct TrimOptions {
    pub is_replay: bool,
    keep: Option<Keep>,
    approximate: bool,
    limit: Option<usize>,
    regard: Regard,
}

impl TrimOptions {
    #[inline]
    pub fn new(cx: &Call<'_>) -> Self {
        Self { is_replay: cx.is_replay(), ..Self::default() }
    }

    /// Takes the option that starts with `word`. Returns whether it is one of these.
    #[inline]
    pub fn take(&mut self, word: &[u8], options: &mut Options<'_>) -> Result<bool> {
        match word {
            b"maxlen" | b"minid" if options.remaining() > 0 => {
                if self.keep.is_some() {
                    return Err(TWO_STRATEGIES);
                }
                let mut threshold = options.value()?;
                if matches!(threshold, b"~" | b"=") && options.remaining() > 0 {
                    self.approximate = threshold == b"~";
                    threshold = options.value()?;
                }
                self.keep = Some(if word == b"minid" {
                    Keep::From(ids::exact(threshold)?)
                } else {
                    let len = parse_int(threshold).ok_or(Error::NOT_INTEGER)?;
                    Keep::Newest(len.try_into().or(Err(NEGATIVE_MAXLEN))?)
                });
            }
            b"limit" if options.remaining() > 0 => {
                self.limit = Some(options.int()?.try_into().or(Err(NEGATIVE_LIMIT))?);
            }
            b"keepref" if self.is_replay => self.regard = Regard::None,
            b"delref" if self.is_replay => self.regard = Regard::Acknowledge,
            b"acked" if self.is_replay => self.regard = Regard::Spare,
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline]
    pub fn finish(&self, config: &Config) -> Result<Option<Trim>> {
        let precision = match (self.approximate, self.limit) {
            (_, Some(1..)) if self.keep.is_none() => return Err(LIMIT_ALONE),
            // Redis leaves LIMIT in when it logs an approximate trim as an exact one.
            (false, Some(_)) if !self.is_replay => return Err(LIMIT_ON_EXACT),
            (false, _) => Precision::Exact,
            (true, Some(0)) => Precision::Blocks { most: usize::MAX },
            (true, Some(most)) => Precision::Blocks { most },
            (true, None) => Precision::Blocks { most: BLOCKS_AT_ONCE * Limits::of(config).records },
        };
        Ok(self.keep.map(|keep| Trim { keep, precision, regard: self.regard }))
    }
}

#[derive(Clone, Copy)]
pub struct Trim {
    keep: Keep,
    precision: Precision,
    regard: Regard,
}

impl Trim {
    /// Whether the length that it leaves tells all that it did.
    pub fn is_plain(&self) -> bool {
        self.regard == Regard::None
    }

    /// Returns the number of records removed. It counts none of them as a change, as XADD does not.
    #[inline]
    pub fn apply(self, stream: &mut Guard<'_, Stream>) -> usize {
        let mut spoil = Records::default();
        let removed = if self.is_plain() {
            stream.contents_mut().log.records.trim(self.keep, self.precision, &mut spoil)
        } else {
            self.one_by_one(stream.contents_mut())
        };
        if removed > 0 {
            stream.changed_by(Event::Xtrim, 0);
            stream.discard(spoil.drop_cost(), spoil.footprint(), spoil);
        }
        removed
    }

    fn one_by_one(self, Contents { log, groups }: &mut Contents) -> usize {
        let (before, mut last) = (log.records.len(), Id::ZERO);
        loop {
            let Some(id) = log.records.after(last).next().map(|record| record.id) else { break };
            let is_kept = match self.keep {
                Keep::Newest(len) => log.records.len() <= len,
                Keep::From(first) => id >= first,
            };
            let spares = self.regard == Regard::Spare;
            if is_kept || spares && groups.values().any(|group| id > group.progress.last_id) {
                break;
            }
            if !spares || groups.values().all(|group| group.pending().get(id).is_none()) {
                log.records.remove(id);
                groups.values_mut().for_each(|group| _ = group.acknowledge(id));
            }
            last = id;
        }
        before - log.records.len()
    }
}

const XTRIM: Command = Command::new("xtrim", -4, xtrim)
    .flags(WRITE)
    .keys_for(Access::Delete, Keys::First)
    .usage("key MAXLEN | MINID [= | ~] threshold [LIMIT count]")
    .summary("Removes the oldest entries of a stream.");

fn xtrim(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (mut options, mut trim) = (args.options(2), TrimOptions::new(cx));
    while let Some(option) = options.word() {
        if !trim.take(&option, &mut options)? {
            return Err(Error::SYNTAX);
        }
    }
    if trim.keep.is_none() && trim.limit == Some(0) {
        return Err(NO_STRATEGY);
    }
    let trim = trim.finish(&cx.server.config)?.ok_or(NO_STRATEGY)?;
    let mut removed = 0;
    if let Some(mut stream) = cx.db.write::<Stream>(args.key(1))? {
        removed = trim.apply(&mut stream);
        if removed > 0 {
            stream.changed_quietly(removed);
        }
        if trim.is_plain() {
            logged::trim(&mut cx.server.feed, args.get(1), stream.log().records.len());
        }
    }
    cx.reply.count(removed);
    Ok(())
}

const XDEL: Command = Command::new("xdel", -3, xdel)
    .flags(WRITE | FAST)
    .keys_for(Access::Delete, Keys::First)
    .usage("key id [id ...]")
    .summary("Removes entries from a stream.");

fn xdel(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut removed = 0;
    if let Some(mut stream) = cx.db.write::<Stream>(args.key(1))? {
        let log = &mut stream.contents_mut().log;
        removed = ids::all(args, 2)?.filter(|&id| log.delete(id)).count();
        if removed > 0 {
            stream.changed_by(Event::Xdel, removed);
        }
    }
    cx.reply.count(removed);
    Ok(())
}
