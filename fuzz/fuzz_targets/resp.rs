//! Parses each input whole, byte by byte, and in pieces whose lengths are its first four bytes.
//! The requests and the error must be the same. From the project's root:
//!
//! ```sh
//! mkdir -p fuzz/corpus/resp && cp tests/fixtures/data/*/appendonlydir/*.aof fuzz/corpus/resp
//! cargo fuzz run --sanitizer none resp -- -max_total_time=60
//! ```

#![no_main]

use ringkv::resp::{ArgBuffer, Limits, ParseError, Parser};

/// Only an unfinished request is held to `request`, so that limit does depend on the cuts.
const LIMITS: Limits = Limits { bulk: 50_000, request: usize::MAX };

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((cuts, stream)) = input.split_first_chunk::<4>() else { return };
    let whole = parse(stream, &[stream.len()]);
    assert_eq!(parse(stream, &[1]), whole);
    assert_eq!(parse(stream, &cuts.map(|cut| usize::from(cut) + 1)), whole);
});

fn parse(mut stream: &[u8], lengths: &[usize]) -> (Vec<Vec<Vec<u8>>>, Option<ParseError>) {
    let (mut parser, mut out, mut requests) = (Parser::default(), ArgBuffer::default(), Vec::new());
    for &length in lengths.iter().cycle() {
        if stream.is_empty() {
            break;
        }
        let mut piece = stream.split_off(..length.min(stream.len())).unwrap();
        loop {
            match parser.next(&mut piece, &mut out, LIMITS) {
                Ok(Some(at)) => requests.push(out.argv(at).tail(0).map(Vec::from).collect()),
                Ok(None) => break assert!(piece.is_empty()),
                Err(error) => return (requests, Some(error)),
            }
        }
    }
    (requests, None)
}
