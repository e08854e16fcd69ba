//! The classes of keyspace notifications, and their letters in `notify-keyspace-events`.

use super::format::{Format, Parsed};

bitflags::bitflags! {
    /// Which channels notifications go to (`KEYSPACE`, `KEYEVENT`), and for which events.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EventClasses: u16 {
        const KEYSPACE = 1 << 0;
        const KEYEVENT = 1 << 1;
        const GENERIC = 1 << 2;
        const STRING = 1 << 3;
        const LIST = 1 << 4;
        const SET = 1 << 5;
        const HASH = 1 << 6;
        const ZSET = 1 << 7;
        const EXPIRED = 1 << 8;
        const EVICTED = 1 << 9;
        const STREAM = 1 << 10;
        const KEY_MISS = 1 << 11;
        const MODULE = 1 << 12;
        const NEW = 1 << 13;
    }
}

const USUAL_EVENTS: EventClasses = EventClasses::KEYSPACE
    .union(EventClasses::KEYEVENT)
    .union(EventClasses::KEY_MISS)
    .union(EventClasses::NEW)
    .complement();

/// In the order that CONFIG GET prints them.
const LETTERS: [(u8, EventClasses); 15] = [
    (b'A', USUAL_EVENTS),
    (b'g', EventClasses::GENERIC),
    (b'$', EventClasses::STRING),
    (b'l', EventClasses::LIST),
    (b's', EventClasses::SET),
    (b'h', EventClasses::HASH),
    (b'z', EventClasses::ZSET),
    (b'x', EventClasses::EXPIRED),
    (b'e', EventClasses::EVICTED),
    (b't', EventClasses::STREAM),
    (b'd', EventClasses::MODULE),
    (b'n', EventClasses::NEW),
    (b'K', EventClasses::KEYSPACE),
    (b'E', EventClasses::KEYEVENT),
    (b'm', EventClasses::KEY_MISS),
];

pub(super) fn event_classes() -> Format<EventClasses> {
    let parse = |text: &[u8], _: &EventClasses| text.iter().map(classes_of).collect();
    Format::new("LETTERS", parse, |&classes| letters_of(classes))
}

fn classes_of(wanted: &u8) -> Parsed<EventClasses> {
    match LETTERS.iter().find(|(letter, _)| letter == wanted) {
        Some(&(_, classes)) => Ok(classes),
        None => Err("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.".into()),
    }
}

fn letters_of(mut remaining: EventClasses) -> Vec<u8> {
    let mut letters = Vec::new();
    for (letter, classes) in LETTERS {
        if remaining.contains(classes) {
            remaining.remove(classes);
            letters.push(letter);
        }
    }
    letters
}
