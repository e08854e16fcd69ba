//! What must hold for any rules. The fuzz target `acl_rules` shares this file.

use std::sync::LazyLock;

use ringkv::commands::FAMILIES;
use ringkv::engine::Registry;
use ringkv::engine::acl::{Rules, User};
use ringkv::resp::ArgBuffer;
use ringkv::text::Blob;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::new(FAMILIES));

/// If the rules are accepted, the saved user loads again and judges every command alike when it has
/// these arguments. Returns whether they were accepted.
pub fn check(given: &[&[u8]], arguments: &[&[u8]]) -> bool {
    let read = |given: Vec<&[u8]>, all_channels| {
        let rules = Rules { registry: &REGISTRY, all_channels };
        User::new(b"ann", rules).with(given, rules)
    };
    let Ok(user) = read(given.to_vec(), false) else { return false };
    let line = user.line();
    let words = line.split(u8::is_ascii_whitespace).skip(2).collect();
    let loaded = read(words, true).expect("a saved user loads");
    assert_eq!(loaded.line().escape_ascii().to_string(), line.escape_ascii().to_string());

    let mut buffer = ArgBuffer::default();
    [&b"name"[..]].iter().chain(arguments).for_each(|word| buffer.push(Blob::Borrowed(word)));
    let request = buffer.argv(0..buffer.len());
    for command in REGISTRY.all().iter().filter(|command| command.spec.accepts(request.len())) {
        let verdict = user.check(command, request);
        assert_eq!(loaded.check(command, request), verdict, "{}", command.full_name);
        assert!(verdict.is_ok() || !user.is_unrestricted());
    }
    true
}
