//! LCS: the longest common subsequence of two strings.

use crate::commands::prelude::*;
use crate::resp::Writer;
use crate::types::Str;
use crate::types::subsequence::{Run, common_runs};

pub const COMMANDS: &[Command] = &[LCS];

const NOT_STRINGS: Error = Error::fixed("ERR The specified keys must contain string values");
const LEN_WITH_IDX: Error =
    Error::fixed("ERR If you want both the length and indexes, please just use IDX.");
const TOO_BIG: Error =
    Error::fixed("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");

#[derive(Default)]
struct LcsOptions {
    only_len: bool,
    indexes: bool,
    min_run: usize,
    with_run_len: bool,
}

impl LcsOptions {
    fn parse(args: Args<'_>) -> Result<Self> {
        let mut lcs = Self::default();
        let mut options = args.options(3);
        while let Some(option) = options.word() {
            match &*option {
                b"len" => lcs.only_len = true,
                b"idx" => lcs.indexes = true,
                b"minmatchlen" => lcs.min_run = options.int()?.max(0) as usize,
                b"withmatchlen" => lcs.with_run_len = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        if lcs.only_len && lcs.indexes { Err(LEN_WITH_IDX) } else { Ok(lcs) }
    }

    fn write_runs(&self, reply: &mut Writer, runs: &[Run]) {
        let wanted = runs.iter().filter(|run| run.len >= self.min_run);
        reply.array(wanted.clone().count());
        for run in wanted {
            reply.array(2 + usize::from(self.with_run_len));
            for start in run.starts {
                reply.array(2);
                reply.count(start);
                reply.count(start + run.len - 1);
            }
            if self.with_run_len {
                reply.count(run.len);
            }
        }
    }
}

const LCS: Command = Command::new("lcs", -3, lcs)
    .flags(READ_ONLY)
    .keys(Keys::Range { first: 1, last: 2, step: 1 })
    .usage("key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]")
    .summary("Returns the longest common subsequence of two strings.");

fn lcs(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let strings = cx.db.read_all::<Str>(args.tail(1).take(2)).map_err(|_| NOT_STRINGS)?;
    let [first, second] = [0, 1].map(|index| strings[index].map_or(&[][..], Str::bytes));
    let options = LcsOptions::parse(args)?;
    // Redis's limit, of four bytes a cell. This table is smaller, but the limit also bounds time.
    let cells = (first.len() + 1).saturating_mul(second.len() + 1);
    if cells > cx.server.config.proto_max_bulk_len / 4 {
        return Err(TOO_BIG);
    }

    let runs = common_runs(first, second);
    let len = runs.iter().map(|run| run.len).sum();
    if options.indexes {
        cx.reply.map(2);
        cx.reply.bulk("matches");
        options.write_runs(cx.reply, &runs);
        cx.reply.bulk("len");
        cx.reply.count(len);
    } else if options.only_len {
        cx.reply.count(len);
    } else {
        let parts = runs.iter().rev().map(|run| &first[run.starts[0]..][..run.len]);
        cx.reply.bulk(parts.collect::<Vec<_>>().concat());
    }
    Ok(())
}
