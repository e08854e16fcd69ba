//! Setting, reading and removing the deadlines of keys.

use crate::commands::deadline::{self, DeadlineCondition, TimeForm, invalid_expire_time};
use crate::commands::prelude::*;
use crate::sys::clock::UnixMillis;

pub const COMMANDS: &[Command] =
    &[EXPIRE, PEXPIRE, EXPIREAT, PEXPIREAT, TTL, PTTL, EXPIRETIME, PEXPIRETIME, PERSIST];

const NX_WITH_OTHERS: Error =
    Error::fixed("ERR NX and XX, GT or LT options at the same time are not compatible");
const GT_WITH_LT: Error = Error::fixed("ERR GT and LT options at the same time are not compatible");

const NO_DEADLINE: i64 = -1;
const NO_KEY: i64 = -2;

const fn setter(command: Command) -> Command {
    command.flags(WRITE | FAST).keys_for(Access::Update, Keys::First)
}

const EXPIRE: Command =
    setter(Command::new("expire", -3, |cx, args| expire(cx, args, TimeForm::Seconds)))
        .usage("key seconds [NX | XX | GT | LT]")
        .summary("Makes a key expire after some seconds.");

const PEXPIRE: Command =
    setter(Command::new("pexpire", -3, |cx, args| expire(cx, args, TimeForm::Millis)))
        .usage("key milliseconds [NX | XX | GT | LT]")
        .summary("Makes a key expire after some milliseconds.");

const EXPIREAT: Command =
    setter(Command::new("expireat", -3, |cx, args| expire(cx, args, TimeForm::UnixSeconds)))
        .usage("key unix-seconds [NX | XX | GT | LT]")
        .summary("Makes a key expire at a Unix time in seconds.");

const PEXPIREAT: Command =
    setter(Command::new("pexpireat", -3, |cx, args| expire(cx, args, TimeForm::UnixMillis)))
        .usage("key unix-milliseconds [NX | XX | GT | LT]")
        .summary("Makes a key expire at a Unix time in milliseconds.");

/// The conditions that were given, each in its own place. XX may accompany GT or LT.
struct Conditions([Option<DeadlineCondition>; 4]);

impl Conditions {
    fn parse(args: Args<'_>) -> Result<Self> {
        use DeadlineCondition::*;
        let mut given = [None; 4];
        let mut options = args.options(3);
        while let Some(option) = options.word() {
            let condition = DeadlineCondition::of_option(&option)
                .ok_or_else(|| Error::quoting("ERR Unsupported option ", options.last(), ""))?;
            given[condition as usize] = Some(condition);
        }
        let has = |condition: DeadlineCondition| given[condition as usize].is_some();
        if has(Absent) && (has(Present) || has(Later) || has(Earlier)) {
            return Err(NX_WITH_OTHERS);
        }
        if has(Later) && has(Earlier) {
            return Err(GT_WITH_LT);
        }
        Ok(Self(given))
    }

    fn allow(&self, current: Option<UnixMillis>, new: UnixMillis) -> bool {
        self.0.iter().flatten().all(|condition| condition.allows(current, new))
    }
}

fn expire(cx: &mut Call<'_>, args: Args<'_>, form: TimeForm) -> Result<()> {
    let (conditions, now) = (Conditions::parse(args)?, cx.db.now());
    let deadline =
        form.deadline(args.int(2)?, cx.db.wall_clock()).ok_or_else(|| invalid_expire_time(cx))?;
    let mut slot = cx.db.slot(args.key(1));
    let allowed = slot.entry().is_some_and(|entry| conditions.allow(entry.deadline(), deadline));
    if allowed {
        deadline::expire_at(&mut slot, &mut cx.server.feed, deadline, now);
    }
    cx.reply.integer(allowed.into());
    Ok(())
}

const fn getter(command: Command) -> Command {
    command.flags(READ_ONLY | FAST).keys(Keys::First).usage("key")
}

const TTL: Command = getter(Command::new("ttl", 2, |cx, args| ttl(cx, args, TimeForm::Seconds)))
    .summary("Returns the seconds until a key expires.");

const PTTL: Command = getter(Command::new("pttl", 2, |cx, args| ttl(cx, args, TimeForm::Millis)))
    .summary("Returns the milliseconds until a key expires.");

const EXPIRETIME: Command =
    getter(Command::new("expiretime", 2, |cx, args| ttl(cx, args, TimeForm::UnixSeconds)))
        .summary("Returns the Unix time, in seconds, at which a key expires.");

const PEXPIRETIME: Command =
    getter(Command::new("pexpiretime", 2, |cx, args| ttl(cx, args, TimeForm::UnixMillis)))
        .summary("Returns the Unix time, in milliseconds, at which a key expires.");

fn ttl(cx: &mut Call<'_>, args: Args<'_>, form: TimeForm) -> Result<()> {
    let now = cx.db.now();
    let nearest_second = |millis: i64| millis / 1000 + i64::from(millis % 1000 >= 500);
    cx.reply.integer(match cx.db.inspect(args.key(1)).map(|entry| entry.deadline()) {
        None => NO_KEY,
        Some(None) => NO_DEADLINE,
        Some(Some(deadline)) => match form {
            TimeForm::Seconds => nearest_second(deadline.0 - now.0),
            TimeForm::Millis => deadline.0 - now.0,
            TimeForm::UnixSeconds => nearest_second(deadline.0),
            TimeForm::UnixMillis => deadline.0,
        },
    });
    Ok(())
}

const PERSIST: Command =
    setter(Command::new("persist", 2, persist)).usage("key").summary("Stops a key from expiring.");

fn persist(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let persisted = deadline::persist(&mut cx.db.slot(args.key(1)));
    cx.reply.integer(persisted.into());
    Ok(())
}
