//! Declarations of users: the lines of an ACL file, and `user` directives.
//!
//! An error quotes no rule but one about commands, as any other may be a mistyped password.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use super::rule::words;
use super::{DEFAULT_USER, RuleError, Rules, User, Users, is_word};
use crate::config::Config;
use crate::engine::Registry;

pub fn from_directives(config: &Config, registry: &Registry) -> Result<Users, String> {
    let lines = config.users.iter();
    let lines =
        lines.map(|line| (line.place.clone(), line.words.iter().map(Vec::as_slice).collect()));
    declare_all(lines, config, registry)
}

pub fn load(path: &Path, config: &Config, registry: &Registry) -> Result<Users, String> {
    let name = path.display();
    let text = fs::read(path)
        .map_err(|error| format!("Error loading ACLs, opening file '{name}': {error}"))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let lines = (1_u64..).zip(text.split(|&byte| byte == b'\n')).filter_map(|(number, line)| {
        let mut words = words(line);
        let keyword = words.next().filter(|word| !word.starts_with(b"#"))?;
        let declaration = words.filter(|_| keyword.eq_ignore_ascii_case(b"user"));
        Some((format!("{name}:{number}"), declaration.collect()))
    });
    declare_all(lines, config, registry)
}

/// Each line is its place, and a user's name and rules.
fn declare_all<'a>(
    lines: impl Iterator<Item = (String, Vec<&'a [u8]>)>,
    config: &Config,
    registry: &Registry,
) -> Result<Users, String> {
    let mut users = Users::new();
    for (place, words) in lines {
        declare(&mut users, &words, Rules::new(config, registry))
            .map_err(|reason| format!("{place}: {reason}"))?;
    }
    let initial = || Rc::new(User::initial(&config.requirepass, registry));
    users.entry(DEFAULT_USER.into()).or_insert_with(initial);
    Ok(users)
}

fn declare(users: &mut Users, words: &[&[u8]], rules: Rules<'_>) -> Result<(), String> {
    let Some((&name, given)) = words.split_first() else {
        return Err("a line should start with user keyword followed by the username".into());
    };
    if name.is_empty() || !is_word(name) {
        return Err("a username must be one word".into());
    }
    let shown = name.escape_ascii();
    if users.contains_key(name) {
        return Err(format!("Duplicate user '{shown}' found"));
    }
    let explain = |(rule, error): (Vec<u8>, _)| match error {
        RuleError::UnknownName if !rule.starts_with(b"(") => {
            format!("bad rule '{}' for user '{shown}': {error}", rule.escape_ascii())
        }
        _ => format!("bad rule for user '{shown}': {error}"),
    };
    let user = User::new(name, rules).with(given.iter().copied(), rules).map_err(explain)?;
    users.insert(name.into(), Rc::new(user));
    Ok(())
}
