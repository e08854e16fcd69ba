//! LOLWUT: by Redis's custom, a small piece of computer art and the version.

use std::f64::consts::TAU;

use super::REDIS_VERSION;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[LOLWUT];

/// In lines. A character is about half as wide as it is high.
const RADIUS: i32 = 8;
const SHADES: &[u8] = b"@#*+=-:.";

const LOLWUT: Command = Command::new("lolwut", -1, lolwut)
    .flags(READ_ONLY | FAST)
    .usage("[VERSION version]")
    .summary("Draws a ring buffer, and gives the server's version.");

fn lolwut(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.len() > 2 && &*args.word(1) == b"version" {
        args.int(2)?;
    }
    let head = cx.server.rng.f64();
    let mut text = String::new();
    for row in -RADIUS..=RADIUS {
        let columns = -2 * RADIUS..=2 * RADIUS;
        let line: String = columns.map(|x| shade(f64::from(x) / 2.0, row.into(), head)).collect();
        text += line.trim_end();
        text.push('\n');
    }
    text += &format!("\nringkv {}, as Redis ver. {REDIS_VERSION}\n", env!("CARGO_PKG_VERSION"));
    cx.reply.verbatim(text);
    Ok(())
}

/// Slots fade with their distance behind `head`, which is a fraction of a turn.
fn shade(x: f64, y: f64, head: f64) -> char {
    if !(0.6..1.05).contains(&(x.hypot(y) / f64::from(RADIUS))) {
        return ' ';
    }
    let age = (head - y.atan2(x) / TAU).rem_euclid(1.0);
    SHADES[(age * SHADES.len() as f64) as usize % SHADES.len()].into()
}
