//! Looking inside counters.

use crate::commands::prelude::*;
use crate::types::Str;
use crate::types::hyperloglog::{self, Counter, Observation, Registers, Run};

pub const COMMANDS: &[Command] = &[PFDEBUG, PFSELFTEST];

const MISSING: Error = Error::fixed("ERR The specified key does not exist");
const NOT_SPARSE: Error = Error::fixed("ERR HLL encoding is not sparse");

const PFDEBUG: Command = Command::new("pfdebug", 3, pfdebug)
    .flags(WRITE | DENY_OOM | ADMIN)
    .keys_for(Access::Refresh, Keys::At(2))
    .usage("GETREG|DECODE|ENCODING|TODENSE key")
    .summary("Shows the registers or the form of a HyperLogLog, or makes it dense.");

fn pfdebug(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut string = cx.db.write::<Str>(args.key(2))?.ok_or(MISSING)?;
    let counter = Counter::new(string.bytes())?;
    match &*args.word(1) {
        b"encoding" => cx.reply.status(if counter.is_dense() { "dense" } else { "sparse" }),
        b"decode" => {
            counter.check()?;
            let runs: Vec<_> = counter.runs().ok_or(NOT_SPARSE)?.map(describe).collect();
            cx.reply.bulk(runs.join(" "));
        }
        action @ (b"getreg" | b"todense") => {
            let converted = hyperloglog::make_dense(&mut string)?;
            if converted {
                string.changed(Event::PfAdd);
            }
            if action == b"todense" {
                cx.reply.integer(converted.into());
            } else {
                let values = Registers::of(Counter::new(string.bytes())?)?.in_order();
                cx.reply.array(values.len());
                values.into_iter().for_each(|value| cx.reply.integer(value.into()));
            }
        }
        _ => return Err(Error::quoting("ERR Unknown PFDEBUG subcommand '", args.get(1), "'")),
    }
    Ok(())
}

fn describe(run: Run) -> String {
    match run {
        Run { value: 0, len } if run.size() == 1 => format!("z:{len}"),
        Run { value: 0, len } => format!("Z:{len}"),
        Run { value, len } => format!("v:{value},{len}"),
    }
}

const PFSELFTEST: Command = Command::new("pfselftest", 1, pfselftest)
    .flags(ADMIN)
    .summary("Checks that both forms of HyperLogLog agree, and count to within 5%.");

fn pfselftest(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let [mut sparse, mut dense] = [(); 2].map(|()| Str::empty(b""));
    hyperloglog::start(&mut sparse);
    hyperloglog::start(&mut dense);
    hyperloglog::make_dense(&mut dense)?;
    for count in 1..=1_i64 << 15 {
        let seen = Observation::of(&count.to_le_bytes());
        hyperloglog::add(&mut sparse, seen, 1000)?;
        hyperloglog::add(&mut dense, seen, 0)?;
        if count.count_ones() == 1 {
            let first = Counter::new(sparse.bytes())?.estimate()?;
            let second = Counter::new(dense.bytes())?.estimate()?;
            if first != second || (first - count).abs() > count / 20 {
                let failure = format!("TESTFAILED {count} counted as {first} and {second}");
                return Err(Error::new(failure));
            }
        }
    }
    cx.reply.ok();
    Ok(())
}
