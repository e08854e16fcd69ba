//! Finding keys without knowing their names. Those that are past their deadlines are passed over.

use crate::commands::prelude::*;
use crate::commands::scan::{Scan, parse_cursor, reply_with_page};
use crate::resp::Aggregate;
use crate::text::Glob;
use crate::types::Key;
use crate::types::table::Item;

pub const COMMANDS: &[Command] = &[KEYS, SCAN, RANDOMKEY];

const KEYS: Command = Command::new("keys", 2, keys)
    .flags(READ_ONLY)
    .categories(Categories::DANGEROUS)
    .usage("pattern")
    .summary("Returns all keys that match a pattern.");

fn keys(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (pattern, now) = (Glob::new(args.get(1)), cx.db.now());
    let (start, mut len) = (cx.reply.mark(), 0);
    for entry in cx.db.current().iter() {
        if !entry.is_due(now) && pattern.matches(entry.key()) {
            cx.reply.bulk(entry.key());
            len += 1;
        }
    }
    cx.reply.enclose(start, Aggregate::Array, len);
    Ok(())
}

const SCAN: Command = Command::new("scan", -2, scan)
    .flags(READ_ONLY)
    .usage("cursor [MATCH pattern] [COUNT count] [TYPE type]")
    .summary("Returns some keys, and the cursor from which to get more.");

fn scan(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let cursor = parse_cursor(args.get(1))?;
    let mut type_name = None;
    let scan = Scan::parse(args, 2, |option, options| match option {
        b"type" => options.value().map(|name| type_name = Some(name)),
        _ => Err(Error::SYNTAX),
    })?;
    let now = cx.db.now();
    let mut expired: Vec<Box<[u8]>> = Vec::new();
    reply_with_page(cx.reply, |page| {
        cx.db.current().scan(cursor, scan.count, |entry| {
            let is_named = |name: &[u8]| name.eq_ignore_ascii_case(entry.kind().name().as_bytes());
            if !scan.matches(entry.key()) {
                return;
            }
            if entry.is_due(now) {
                expired.push(entry.key().into());
            } else if type_name.is_none_or(is_named) {
                page.add(entry.key());
            }
        })
    });
    // Looking a key up removes it if it is due. Operators scan to reclaim memory that way.
    for name in expired {
        cx.db.contains(Key::new(&name));
    }
    Ok(())
}

const RANDOMKEY: Command =
    Command::new("randomkey", 1, randomkey).flags(READ_ONLY).summary("Returns a random key.");

fn randomkey(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.bulk_or_nil(cx.db.random_key(&mut cx.server.rng));
    Ok(())
}
