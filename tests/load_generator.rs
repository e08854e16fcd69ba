//! The load generator's protocol code. A benchmark without a harness cannot hold tests itself.

#[path = "../benches/load/replies.rs"]
mod replies;
#[path = "../benches/load/template.rs"]
mod template;
#[path = "../benches/load/timeline.rs"]
mod timeline;

use std::time::Duration;

use replies::{Malformed, ReplyCounts, ReplyScanner};
use template::{BadTemplate, KEY_LIMIT, Number, Template};
use timeline::Timeline;

const REPLIES: [&[u8]; 9] = [
    b"+OK\r\n",
    b"$6\r\n-a\r\n$1\r\n",
    b"$0\r\n\r\n",
    b"$-1\r\n",
    b"*0\r\n",
    b"*3\r\n:1\r\n*2\r\n$1\r\nx\r\n*-1\r\n-ERR inside an array\r\n",
    b"%1\r\n+score\r\n,1.5\r\n",
    b"_\r\n",
    b"-ERR at the top\r\n",
];

#[test]
fn a_reply_counts_once_its_last_byte_arrives_however_the_stream_is_cut() {
    let stream = REPLIES.concat();
    let ends: Vec<usize> =
        (1..=REPLIES.len()).map(|count| REPLIES[..count].concat().len()).collect();
    for piece_size in 1..=stream.len() {
        let mut scanner = ReplyScanner::default();
        let mut counts = ReplyCounts::default();
        let (mut fed, mut replies) = (0, 0);
        for piece in stream.chunks(piece_size) {
            fed += piece.len();
            replies += scanner.scan(piece, &mut counts).unwrap() as usize;
            assert_eq!(replies, ends.partition_point(|&end| end <= fed));
        }
        let first_error = Some("ERR inside an array".into());
        assert_eq!(counts, ReplyCounts { errors: 2, nils: 3, first_error });
    }
}

#[test]
fn other_protocols_are_refused() {
    for input in ["HTTP/1.1 400\r\n", "$x\r\n", "$\r\n", "+OK\n", "*99999999999999999999\r\n"] {
        let scanned = ReplyScanner::default().scan(input.as_bytes(), &mut ReplyCounts::default());
        assert_eq!(scanned, Err(Malformed), "{input:?}");
    }
}

#[test]
fn placeholders_are_filled_in_at_a_fixed_width() {
    let template = Template::parse(" SET k:{key}\t<{value}> ; X {7-100}:{same}", 3).unwrap();
    let mut out = b"earlier".to_vec();
    let commands = template.render(&mut out, |number, previous| match number {
        Number::Key => KEY_LIMIT - 2,
        Number::Between(range) => *range.start(),
        Number::Same => previous,
    });
    assert_eq!(commands, 2);
    assert_eq!(
        String::from_utf8(out).unwrap(),
        "earlier*3\r\n$3\r\nSET\r\n$12\r\nk:9999999998\r\n$5\r\n<vvv>\r\n\
         *2\r\n$1\r\nX\r\n$7\r\n007:007\r\n"
    );
}

#[test]
fn a_faulty_template_says_what_is_wrong() {
    let fault = |text| Template::parse(text, 1).err();
    assert_eq!(fault(""), Some(BadTemplate::Empty));
    assert_eq!(fault("PING ;"), Some(BadTemplate::Empty));
    assert_eq!(fault("GET {key"), Some(BadTemplate::Unclosed("{key".into())));
    assert_eq!(fault("GET {kye}"), Some(BadTemplate::Unknown("kye".into())));
    assert_eq!(fault("GET {9-1}"), Some(BadTemplate::Unknown("9-1".into())));
    assert_eq!(fault("GET {same}"), Some(BadTemplate::NothingToRepeat));
}

#[test]
fn a_timeline_keeps_the_worst_latency_of_each_interval_over_all_threads() {
    let timeline_of = |samples: &[(u64, u64)]| {
        let mut timeline = Timeline::new(Duration::from_millis(10));
        for &(due, latency) in samples {
            timeline.record(Duration::from_millis(due), Duration::from_micros(latency));
        }
        timeline
    };
    let mut total = timeline_of(&[(0, 5), (9, 70), (10, 3), (2, 6)]);
    total.add(&timeline_of(&[(1, 8), (19, 4), (35, 90_000)]));
    assert_eq!(total.micros(), [70, 4, 0, 90_000]);
}
