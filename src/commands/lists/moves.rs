//! Moving one element between lists, at once or as soon as there is one.

use arrayvec::ArrayVec;

use super::pop::pop_one;
use super::push::push_event;
use super::{end_named, limit};
use crate::commands::prelude::*;
use crate::engine::Timeout;
use crate::resp::Writer;
use crate::text::Blob;
use crate::types::{End, List};

pub const COMMANDS: &[Command] = &[LMOVE, BLMOVE, RPOPLPUSH, BRPOPLPUSH];

const fn mover(command: Command, flags: Flags) -> Command {
    command
        .flags(WRITE | DENY_OOM | flags)
        .keys_for(Access::Take, Keys::First)
        .keys_for(Access::Insert, Keys::At(2))
}

const LMOVE: Command = mover(Command::new("lmove", 5, lmove), 0)
    .usage("source destination LEFT | RIGHT LEFT | RIGHT")
    .summary("Moves an element from an end of one list to an end of another, and returns it.");

const BLMOVE: Command = mover(Command::new("blmove", 6, lmove), BLOCKING)
    .usage("source destination LEFT | RIGHT LEFT | RIGHT timeout")
    .summary("Moves an element between lists and returns it, waiting for one if need be.");

fn lmove(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let end = |index| end_named(&args.word(index)).ok_or(Error::SYNTAX);
    move_element(cx, args, end(3)?, end(4)?, args.try_get(5))
}

const RPOPLPUSH: Command = mover(Command::new("rpoplpush", 3, rpoplpush), 0)
    .usage("source destination")
    .summary("Moves the tail of one list to the head of another, and returns it.");

const BRPOPLPUSH: Command = mover(Command::new("brpoplpush", 4, rpoplpush), BLOCKING)
    .usage("source destination timeout")
    .summary("Moves the tail of one list to the head of another, waiting for it if need be.");

fn rpoplpush(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    move_element(cx, args, End::Back, End::Front, args.try_get(3))
}

fn move_element(
    cx: &mut Call<'_>,
    args: Args<'_>,
    from: End,
    to: End,
    timeout: Option<&[u8]>,
) -> Result<()> {
    let timeout = timeout.map(|text| Timeout::from_seconds(text, cx.db.now())).transpose()?;
    let (source, limit) = (args.key(1), limit(cx));

    // The element has to outlive the borrow of its list.
    let mut short = ArrayVec::<u8, { Blob::LONG }>::new();
    let long;
    let element = match cx.db.slot(source).view::<List>()?.and_then(|list| list.peek(from)) {
        Some(Blob::Shared(element)) => {
            long = element.clone();
            Blob::Shared(&long)
        }
        Some(Blob::Borrowed(element)) => {
            short.try_extend_from_slice(element).expect("a long element is shared");
            Blob::Borrowed(&short)
        }
        None => {
            match timeout {
                Some(timeout) => cx.block::<List>(args, 1..2, timeout, Writer::nil),
                None => cx.reply.nil(),
            }
            return Ok(());
        }
    };

    // Pushing first refuses a destination of the wrong type before anything has changed, and keeps
    // a list of one element alive while it is rotated.
    let mut destination = cx.db.write_or_create::<List>(args.key(2))?;
    destination.push(to, element, limit);
    destination.changed_by(push_event(to), 0);
    drop(destination);

    let mut source = cx.db.write::<List>(source)?.expect("it had an element");
    pop_one(&mut source, from, limit, cx.reply);
    if timeout.is_some() {
        let name = |end| if matches!(end, End::Front) { &b"LEFT"[..] } else { b"RIGHT" };
        cx.server.feed.instead(&[b"LMOVE", args.get(1), args.get(2), name(from), name(to)]);
    }
    Ok(())
}
