//! Feeds each input to the reader of logged commands and to the manifest's parser. Neither may
//! panic. The part of a log that is called whole must be, and a manifest must read back the same.
//! From the project's root:
//!
//! ```sh
//! mkdir -p fuzz/corpus/aof
//! cargo fuzz run --sanitizer none aof fuzz/corpus/aof tests/fixtures/data -- -max_total_time=60
//! ```

#![no_main]

use libfuzzer_sys::fuzz_target;
use ringkv::persist::aof::{Ending, Manifest, Reader};
use ringkv::resp::ArgBuffer;

fuzz_target!(|input: &[u8]| {
    let (_, whole) = read(input);
    assert_eq!(read(&input[..whole]), (Some(Ending::Whole), whole));
    // A crash can cut a sound log anywhere, and only what came before the cut may count.
    let cut = input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % (whole + 1);
    assert!(read(&input[..cut]).1 <= cut);

    if let Ok(manifest) = Manifest::parse(input) {
        assert!(manifest.parts().all(|part| !part.name.contains('/')));
        assert_eq!(Manifest::parse(manifest.to_string().as_bytes()), Ok(manifest));
    }
});

/// How the log ends, unless in damage, and how much of it is whole.
fn read(log: &[u8]) -> (Option<Ending>, usize) {
    let (mut reader, mut args) = (Reader::new(log, 0..log.len() as u64), ArgBuffer::default());
    let ending = loop {
        match reader.next(&mut args) {
            Ok(Some(command)) => assert!(!command.is_empty()),
            Ok(None) => break Some(reader.ending()),
            Err(damage) => {
                assert!((reader.whole_up_to()..=log.len() as u64).contains(&damage.offset));
                break None;
            }
        }
    };
    assert!(args.size() <= 4 * log.len());
    (ending, reader.whole_up_to() as usize)
}
