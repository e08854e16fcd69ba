//! BITOP: boolean operations on whole strings.

use crate::commands::prelude::*;
use crate::types::Str;
use crate::types::bits::{self, Operation};

pub const COMMANDS: &[Command] = &[BITOP];

const NOT_TAKES_ONE: Error = Error::fixed("ERR BITOP NOT must be called with a single source key.");

const BITOP: Command = Command::new("bitop", -4, bitop)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Overwrite, Keys::At(2))
    .keys_for(Access::Read, Keys::Range { first: 3, last: -1, step: 1 })
    .usage("AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]")
    .summary("Combines strings bit by bit, stores the result, and returns its length.");

fn bitop(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let word = args.word(1);
    let combine: fn(&[&[u8]]) -> Vec<u8> = match (&*word, args.len() - 3) {
        (b"and", _) => and,
        (b"or", _) => or,
        (b"xor", _) => xor,
        (b"one", _) => exactly_one,
        (b"not", 1) => |sources| bits::combine(Operation::Not, sources),
        (b"diff", 2..) => |sources| without(sources[0], &or(&sources[1..])),
        (b"diff1", 2..) => |sources| without(&or(&sources[1..]), sources[0]),
        (b"andor", 2..) => |sources| and(&[sources[0], &or(&sources[1..])]),
        (b"not", _) => return Err(NOT_TAKES_ONE),
        (b"diff" | b"diff1" | b"andor", _) => {
            let ending = " must be called with at least two source keys.";
            return Err(Error::quoting("ERR BITOP ", &word.to_ascii_uppercase(), ending));
        }
        _ => return Err(Error::SYNTAX),
    };
    let strings = cx.db.read_all::<Str>(args.tail(3))?.into_iter();
    let sources: Vec<_> = strings.map(|string| string.map_or(&[][..], Str::bytes)).collect();
    let result = combine(&sources);
    cx.reply.count(result.len());

    let key = args.key(2);
    // Valkey knows only the older operations.
    match &*word {
        b"and" | b"or" | b"xor" | b"not" => {}
        _ if result.is_empty() => cx.server.feed.instead(&[b"DEL", key.bytes]),
        _ => cx.server.feed.instead(&[b"SET", key.bytes, &result]),
    }
    if result.is_empty() {
        cx.db.slot(key).delete(Event::Del);
    } else {
        cx.db.slot(key).store(Str::from_buffer(key.bytes, result), Event::Set);
    }
    Ok(())
}

fn and(sources: &[&[u8]]) -> Vec<u8> {
    bits::combine(Operation::And, sources)
}

fn or(sources: &[&[u8]]) -> Vec<u8> {
    bits::combine(Operation::Or, sources)
}

fn xor(sources: &[&[u8]]) -> Vec<u8> {
    bits::combine(Operation::Xor, sources)
}

fn without(bits: &[u8], unwanted: &[u8]) -> Vec<u8> {
    xor(&[bits, &and(&[bits, unwanted])])
}

fn exactly_one(sources: &[&[u8]]) -> Vec<u8> {
    let len = sources.iter().map(|source| source.len()).max().unwrap_or(0);
    let (mut once, mut again) = (vec![0; len], vec![0; len]);
    for source in sources {
        for ((once, again), byte) in once.iter_mut().zip(&mut again).zip(*source) {
            *again |= *once & byte;
            *once |= byte;
        }
    }
    xor(&[&once, &again])
}
