//! Logs any number of elements as commands of a bounded size, since no server takes a request of
//! more than 2³¹ − 1 arguments. Like all that one request logs, they are replayed as one transaction.

use crate::engine::Feed;
use crate::resp::Writer;

const ELEMENTS_AT_ONCE: usize = 1 << 16;

/// Logs `command key` with `count` elements. `write_next` writes one, as `width` arguments. It is
/// not called while nothing is logged.
#[inline]
pub fn log_elements(
    feed: &mut Feed,
    (command, key): (&str, &[u8]),
    count: usize,
    width: usize,
    mut write_next: impl FnMut(&mut Writer),
) {
    let mut left = count;
    while left > 0 {
        let part = left.min(ELEMENTS_AT_ONCE);
        feed.instead_with(|out| {
            out.array(2 + width * part);
            out.bulk(command);
            out.bulk(key);
            (0..part).for_each(|_| write_next(out));
        });
        left -= part;
    }
}
