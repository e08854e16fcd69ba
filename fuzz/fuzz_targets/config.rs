//! Loads each input as a configuration file. Nothing may panic, and if the file is accepted, a
//! change and CONFIG REWRITE must give one that loads with the same settings. From the project's root:
//!
//! ```sh
//! mkdir -p fuzz/corpus/config && cp scripts/ringkv.conf fuzz/corpus/config
//! TMPDIR=/dev/shm cargo fuzz run --sanitizer none config -- -max_total_time=60
//! ```

#![no_main]

use std::path::Path;
use std::{env, fs, process};

use libfuzzer_sys::fuzz_target;
use ringkv::config::{Config, Roster};
use ringkv::text::split_words;

fuzz_target!(|input: &[u8]| {
    // What follows a zero byte is a setting's name, another zero, and the value to set it to.
    let mut parts = input.splitn(3, |&byte| byte == 0);
    let [text, name, value] = [(); 3].map(|()| parts.next().unwrap_or_default());
    if includes_other_files(text) {
        return;
    }
    let path = env::temp_dir().join(format!("ringkv-fuzz-{}.conf", process::id()));
    fs::write(&path, text).unwrap();
    if let Some(config) = load(&path) {
        let config = config.with_changes(&[(name, value)], true).unwrap_or(config);
        config.rewrite_file(&Roster::default()).unwrap();
        assert_eq!(load(&path).unwrap().get(&[b"*"]), config.get(&[b"*"]));
    }
    fs::remove_file(&path).unwrap();
});

fn includes_other_files(text: &[u8]) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut words = text.split(|&byte| byte == b'\n').flat_map(split_words).flatten();
    words.any(|word| word.eq_ignore_ascii_case(b"include"))
}

fn load(path: &Path) -> Option<Config> {
    Config::from_command_line(["ringkv".into(), path.into()]).ok()
}
