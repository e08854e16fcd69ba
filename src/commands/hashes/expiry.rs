//! Setting, reading and clearing the deadlines of fields.

use super::access::{Fields, HashGuard, wrong_type_or};
use super::logged::{log_deadline, log_deleted};
use super::options::{Block, Expiry, deadline, only_fields};
use super::read::{check_repeats, reply_with_values};
use crate::commands::deadline::{DeadlineCondition, TimeForm};
use crate::commands::prelude::*;
use crate::engine::{Feed, Handler};
use crate::resp::Writer;
use crate::sys::clock::UnixMillis;
use crate::types::{Hash, Key};

pub const COMMANDS: &[Command] = &[
    HEXPIRE,
    HPEXPIRE,
    HEXPIREAT,
    HPEXPIREAT,
    HTTL,
    HPTTL,
    HEXPIRETIME,
    HPEXPIRETIME,
    HPERSIST,
    HGETEX,
];

const TWO_CONDITIONS: Error = Error::fixed("ERR Multiple condition flags specified");

// What these commands answer for a field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const CHANGED: i64 = 1;
const DELETED: i64 = 2;

/// Replies with a number for each field. `answer` gives it, from its deadline, for one that exists.
#[inline]
fn reply_for_each(
    reply: &mut Writer,
    fields: Fields<'_>,
    hash: Option<&mut HashGuard<'_>>,
    mut answer: impl FnMut(&mut Hash, Key<'_>, Option<UnixMillis>) -> i64,
) {
    reply.array(fields.count);
    let Some(hash) = hash else {
        return (0..fields.count).for_each(|_| reply.integer(NO_FIELD));
    };
    let now = hash.now();
    fields.each(hash, |hash, name, _| {
        let current = hash.get_live(name, now).map(|field| field.deadline);
        reply.integer(current.map_or(NO_FIELD, |current| answer(hash, name, current)));
    });
}

/// What a command does to each field that it applies to.
#[derive(Clone, Copy)]
enum Change {
    Persist,
    Expire(UnixMillis),
    Delete,
}

impl Change {
    /// A deadline that has already come deletes the field.
    fn expiring(deadline: UnixMillis, now: UnixMillis) -> Self {
        if deadline > now { Self::Expire(deadline) } else { Self::Delete }
    }

    /// Changes a field that exists, and returns the answer for it.
    fn apply(self, hash: &mut Hash, name: Key<'_>) -> i64 {
        match self {
            Self::Persist if hash.get(name).is_some_and(|field| field.deadline.is_none()) => {
                return NO_DEADLINE;
            }
            Self::Persist => hash.set_deadline(name, None),
            Self::Expire(deadline) => hash.set_deadline(name, Some(deadline)),
            Self::Delete => {
                hash.remove(name);
                return DELETED;
            }
        }
        CHANGED
    }

    /// Call once the change has been applied to `changed` of `fields`, which is at least one.
    fn announce(
        self,
        hash: &mut HashGuard<'_>,
        feed: &mut Feed,
        fields: Fields<'_>,
        changed: usize,
    ) {
        let (event, deadline) = match self {
            Self::Persist => (Event::Hpersist, None),
            Self::Expire(deadline) => (Event::Hexpire, Some(deadline)),
            Self::Delete => {
                hash.changed_by(Event::Hdel, changed);
                return log_deleted(feed, fields, hash);
            }
        };
        hash.changed_by(event, changed);
        let has_it =
            |name: &&[u8]| hash.get(Key::new(name)).is_some_and(|field| field.deadline == deadline);
        log_deadline(feed, fields.args.get(1), deadline, fields.names().filter(has_it));
    }

    /// Changes the fields whose deadlines pass `allowed`, and replies with the answer for each.
    fn run(
        self,
        cx: &mut Call<'_>,
        fields: Fields<'_>,
        allowed: impl Fn(Option<UnixMillis>) -> bool,
    ) -> Result<()> {
        let (mut hash, mut changed) = (fields.write(cx.db)?, 0);
        reply_for_each(cx.reply, fields, hash.as_mut(), |hash, name, current| {
            let answer = if allowed(current) { self.apply(hash, name) } else { REFUSED };
            changed += usize::from(answer >= CHANGED);
            answer
        });
        if changed > 0
            && let Some(hash) = &mut hash
        {
            self.announce(hash, &mut cx.server.feed, fields, changed);
        }
        Ok(())
    }
}

const fn setter(name: &'static str, handler: Handler) -> Command {
    Command::new(name, -6, handler)
        .flags(WRITE | FAST)
        .keys_for(Access::Update, Keys::First)
        .member(5)
}

const HEXPIRE: Command = setter("hexpire", |cx, args| expire(cx, args, TimeForm::Seconds))
    .usage("key seconds [NX | XX | GT | LT] FIELDS count field [field ...]")
    .summary("Makes hash fields expire after some seconds.");

const HPEXPIRE: Command = setter("hpexpire", |cx, args| expire(cx, args, TimeForm::Millis))
    .usage("key milliseconds [NX | XX | GT | LT] FIELDS count field [field ...]")
    .summary("Makes hash fields expire after some milliseconds.");

const HEXPIREAT: Command = setter("hexpireat", |cx, args| expire(cx, args, TimeForm::UnixSeconds))
    .usage("key unix-seconds [NX | XX | GT | LT] FIELDS count field [field ...]")
    .summary("Makes hash fields expire at a Unix time in seconds.");

const HPEXPIREAT: Command = setter("hpexpireat", |cx, args| expire(cx, args, TimeForm::UnixMillis))
    .usage("key unix-milliseconds [NX | XX | GT | LT] FIELDS count field [field ...]")
    .summary("Makes hash fields expire at a Unix time in milliseconds.");

fn expire(cx: &mut Call<'_>, args: Args<'_>, form: TimeForm) -> Result<()> {
    let (mut condition, mut mixed) = (None, false);
    let parsed = deadline(cx, args, 2, form).and_then(|deadline| {
        let fields = Block::AFTER_TIME.parse(args, |option, _| {
            let Some(new) = DeadlineCondition::of_option(option) else { return Ok(false) };
            mixed |= *condition.get_or_insert(new) != new;
            Ok(true)
        })?;
        if mixed { Err(TWO_CONDITIONS) } else { Ok((deadline, fields)) }
    });
    let (deadline, fields) = parsed.map_err(|error| wrong_type_or(cx.db, args, error))?;
    let allowed = |current| condition.is_none_or(|condition| condition.allows(current, deadline));
    Change::expiring(deadline, cx.db.now()).run(cx, fields, allowed)
}

const fn getter(name: &'static str, handler: Handler) -> Command {
    Command::new(name, -5, handler)
        .flags(READ_ONLY | FAST)
        .keys(Keys::First)
        .member(4)
        .usage("key FIELDS count field [field ...]")
}

const HTTL: Command = getter("httl", |cx, args| tell(cx, args, TimeForm::Seconds))
    .summary("Returns the seconds until each of some hash fields expires.");

const HPTTL: Command = getter("hpttl", |cx, args| tell(cx, args, TimeForm::Millis))
    .summary("Returns the milliseconds until each of some hash fields expires.");

const HEXPIRETIME: Command =
    getter("hexpiretime", |cx, args| tell(cx, args, TimeForm::UnixSeconds))
        .summary("Returns the Unix time in seconds at which each of some hash fields expires.");

const HPEXPIRETIME: Command =
    getter("hpexpiretime", |cx, args| tell(cx, args, TimeForm::UnixMillis)).summary(
        "Returns the Unix time in milliseconds at which each of some hash fields expires.",
    );

/// Seconds are rounded up, where TTL rounds them to the nearest.
fn tell(cx: &mut Call<'_>, args: Args<'_>, form: TimeForm) -> Result<()> {
    let fields = only_fields(args).map_err(|error| wrong_type_or(cx.db, args, error))?;
    let (scale, origin) = form.scale_and_origin(cx.db.now());
    reply_for_each(cx.reply, fields, fields.read(cx.db)?.as_mut(), |_, _, deadline| {
        deadline.map_or(NO_DEADLINE, |deadline| (deadline.0 - origin + scale - 1) / scale)
    });
    Ok(())
}

const HPERSIST: Command = Command::new("hpersist", -5, hpersist)
    .flags(WRITE | FAST)
    .keys_for(Access::Update, Keys::First)
    .member(4)
    .usage("key FIELDS count field [field ...]")
    .summary("Clears the deadlines of hash fields.");

fn hpersist(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let fields = only_fields(args).map_err(|error| wrong_type_or(cx.db, args, error))?;
    Change::Persist.run(cx, fields, |_| true)
}

const HGETEX: Command = Command::new("hgetex", -5, hgetex)
    .flags(WRITE | FAST)
    .keys(Keys::First)
    .member(6)
    .usage(
        "key [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST] \
         FIELDS count field [field ...]",
    )
    .summary("Returns the values of hash fields, and sets or clears their deadlines.");

fn hgetex(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut expiry = Expiry::Unstated;
    let fields = Block::NAMES
        .parse(args, |option, options| expiry.read(cx, args, "PERSIST", option, options))
        .map_err(|error| wrong_type_or(cx.db, args, error))?;
    let change = match expiry {
        Expiry::Unstated => None,
        Expiry::Keyword => Some(Change::Persist),
        Expiry::At(deadline) => Some(Change::expiring(deadline, cx.db.now())),
    };
    check_repeats(cx, fields)?;
    let mut hash = fields.write(cx.db)?;
    let changed = reply_with_values(cx.reply, fields, hash.as_mut(), |hash, name| {
        change.is_some_and(|change| change.apply(hash, name) >= CHANGED)
    });
    if changed > 0
        && let (Some(hash), Some(change)) = (&mut hash, change)
    {
        change.announce(hash, &mut cx.server.feed, fields, changed);
    }
    Ok(())
}
