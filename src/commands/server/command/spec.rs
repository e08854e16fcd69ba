//! One entry of COMMAND INFO.

use crate::commands::prelude::*;
use crate::engine::{Registered, Registry};
use crate::resp::Writer;

/// The flags that clients are shown, in Redis's order.
const FLAG_NAMES: &[(Flags, &str)] = &[
    (WRITE, "write"),
    (READ_ONLY, "readonly"),
    (DENY_OOM, "denyoom"),
    (ADMIN, "admin"),
    (PUBSUB, "pubsub"),
    (NO_SCRIPT, "noscript"),
    (BLOCKING, "blocking"),
    (LOADING, "loading"),
    (STALE, "stale"),
    (SKIP_MONITOR, "skip_monitor"),
    (SKIP_SLOWLOG, "skip_slowlog"),
    (FAST, "fast"),
    (NO_AUTH, "no_auth"),
    (NO_MANDATORY_KEYS, "no_mandatory_keys"),
    (NO_MULTI, "no_multi"),
    (ALLOW_BUSY, "allow_busy"),
];

/// Keys at fixed positions. A negative `last` counts from the end.
#[derive(Clone, Copy, Default)]
struct Span {
    first: i64,
    last: i64,
    step: i64,
}

impl Span {
    fn of(keys: Keys) -> Option<Self> {
        match keys {
            Keys::First | Keys::At(_) => {
                let index = keys.first()?.into();
                Some(Self { first: index, last: index, step: 1 })
            }
            Keys::Range { first, last, step } => {
                Some(Self { first: first.into(), last: last.into(), step: step.into() })
            }
            Keys::Counted { .. } | Keys::Found(_) => None,
        }
    }

    /// As many of a command's keys as one span can cover, and whether that leaves any out.
    fn covering(command: &Command) -> (Self, bool) {
        let (mut covered, mut incomplete) = (None::<Self>, false);
        for &(keys, _) in command.keys.iter().flatten() {
            match (covered, Self::of(keys)) {
                (None, Some(next)) => covered = Some(next),
                (Some(span), Some(next)) if next.first == span.last + 1 && next.step == 1 => {
                    covered = Some(Self { last: next.last, ..span });
                }
                _ => incomplete = true,
            }
        }
        (covered.unwrap_or_default(), incomplete)
    }
}

pub fn write(reply: &mut Writer, registry: &Registry, command: &Registered) {
    let spec = &command.spec;
    let (span, movable_keys) = Span::covering(spec);
    let flags = FLAG_NAMES.iter().filter(|(flag, _)| spec.has(*flag)).map(|(_, name)| *name);
    let categories = command.categories().iter_names();

    reply.array(10);
    reply.bulk(&command.full_name);
    reply.integer(spec.arity.into());
    write_names(reply, flags.chain(movable_keys.then_some("movablekeys")));
    for position in [span.first, span.last, span.step] {
        reply.integer(position);
    }
    write_names(reply, categories.map(|(name, _)| format!("@{}", name.to_lowercase())));
    // No tips: they tell clients how to spread a command over a cluster.
    reply.set(0);
    reply.set(spec.keys.iter().flatten().count());
    for &(keys, access) in spec.keys.iter().flatten() {
        write_key_spec(reply, keys, access);
    }
    match registry.subcommands(command) {
        [] => reply.set(0),
        subcommands => {
            reply.array(subcommands.len());
            subcommands.iter().for_each(|subcommand| write(reply, registry, subcommand));
        }
    }
}

/// A set of status strings.
pub fn write_names(reply: &mut Writer, names: impl IntoIterator<Item: AsRef<[u8]>>) {
    let names: Vec<_> = names.into_iter().collect();
    reply.set(names.len());
    names.into_iter().for_each(|name| reply.status(name));
}

pub fn write_access(reply: &mut Writer, access: Access) {
    let names: &[&str] = match access {
        Access::Inspect => &["RO"],
        Access::Read => &["RO", "access"],
        Access::Refresh => &["RW", "access"],
        Access::Insert => &["RW", "insert"],
        Access::Merge => &["RW", "access", "insert"],
        Access::Update => &["RW", "update"],
        Access::Modify => &["RW", "access", "update"],
        Access::Delete => &["RW", "delete"],
        Access::Take => &["RW", "access", "delete"],
        Access::Overwrite => &["OW", "update"],
        Access::Create => &["OW", "insert"],
        Access::Remove => &["RM", "delete"],
        Access::Channel => &["not_key"],
    };
    write_names(reply, names);
}

fn write_key_spec(reply: &mut Writer, keys: Keys, access: Access) {
    reply.map(3);
    reply.bulk("flags");
    write_access(reply, access);
    if let Some(Span { first, last, step }) = Span::of(keys) {
        let last = if last < 0 { last } else { last - first };
        let range = [("lastkey", last), ("keystep", step), ("limit", 0)];
        write_search(reply, "begin_search", "index", &[("index", first)]);
        write_search(reply, "find_keys", "range", &range);
    } else if let Keys::Counted { count, step } = keys {
        let counted = [("keynumidx", 0), ("firstkey", 1), ("keystep", step.into())];
        write_search(reply, "begin_search", "index", &[("index", count.into())]);
        write_search(reply, "find_keys", "keynum", &counted);
    } else {
        write_search(reply, "begin_search", "unknown", &[]);
        write_search(reply, "find_keys", "unknown", &[]);
    }
}

fn write_search(reply: &mut Writer, stage: &str, kind: &str, parameters: &[(&str, i64)]) {
    reply.bulk(stage);
    reply.map(2);
    for text in ["type", kind, "spec"] {
        reply.bulk(text);
    }
    reply.map(parameters.len());
    for &(name, value) in parameters {
        reply.bulk(name);
        reply.integer(value);
    }
}
