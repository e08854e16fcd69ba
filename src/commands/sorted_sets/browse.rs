//! Reading members in no particular order: by cursor, or at random.

use crate::commands::prelude::*;
use crate::commands::sampling::Sample;
use crate::commands::scan::{Scan, parse_cursor, reply_with_page};
use crate::text::FloatText;
use crate::types::SortedSet;
use crate::types::sorted_set::Scored;

pub const COMMANDS: &[Command] = &[ZSCAN, ZRANDMEMBER];

const ZSCAN: Command = Command::new("zscan", -3, zscan)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key cursor [MATCH pattern] [COUNT count]")
    .summary("Returns some members with their scores, and a cursor to go on from.");

fn zscan(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let cursor = parse_cursor(args.get(2))?;
    let Some(set) = cx.db.read::<SortedSet>(args.key(1))? else {
        reply_with_page(cx.reply, |_| 0);
        return Ok(());
    };
    let scan = Scan::of_members(args)?;
    reply_with_page(cx.reply, |page| {
        let mut visit = |member: Scored<'_>| {
            if scan.matches(member.name) {
                page.add(member.name);
                page.add(FloatText::new(member.score).as_bytes());
            }
        };
        let Some(table) = set.table() else {
            set.iter().for_each(visit);
            return 0;
        };
        table.scan(cursor, scan.count, |member| visit(member.into()))
    });
    Ok(())
}

const ZRANDMEMBER: Command = Command::new("zrandmember", -2, zrandmember)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key [count [WITHSCORES]]")
    .summary("Returns members at random; with a negative count they may repeat.");

fn zrandmember(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    fn element(member: Scored<'_>) -> (&[u8], f64) {
        (member.name, member.score)
    }

    let sample = Sample::parse(args, Some(b"withscores"))?;
    let Some(set) = cx.db.read::<SortedSet>(args.key(1))? else { return sample.nothing(cx.reply) };
    match set.table() {
        Some(table) => sample.table(cx.reply, cx.server, table, |member| element(member.into())),
        None => sample.packed(cx.reply, cx.server, set.iter().map(element), set.len()),
    }
}
