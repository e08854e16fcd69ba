//! CONFIG GET and CONFIG SET.

use std::path;

use super::setting::Access;
use super::{Config, table};
use crate::text::Glob;

/// Why CONFIG SET changed nothing. It displays as Redis's error, without the leading "ERR ".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetError {
    #[error("Unknown option or number of arguments for CONFIG SET - '{0}'")]
    Unknown(String),
    #[error("CONFIG SET failed (possibly related to argument '{name}') - {reason}")]
    Refused { name: String, reason: String },
}

impl SetError {
    fn refused(name: &[u8], reason: impl Into<String>) -> Self {
        Self::Refused { name: one_line(name), reason: reason.into() }
    }
}

/// An error reply is a single line, whatever the client sent.
fn one_line(name: &[u8]) -> String {
    String::from_utf8_lossy(name).replace(['\r', '\n'], " ")
}

impl Config {
    /// Whether a setting's value may appear in logs. An unknown name may be a password's, mistyped.
    pub fn is_public(name: &[u8]) -> bool {
        table::find(name).is_some_and(|(name, setting)| {
            !matches!(&*setting.hint, "PASSWORD" | "USER") && !name.ends_with("-pass")
        })
    }

    /// Each name and alias that matches any of the glob patterns, once, with its value.
    pub fn get(&self, patterns: &[&[u8]]) -> Vec<(&'static str, Vec<u8>)> {
        let is_wanted = |name: &str| {
            let matches = |pattern| Glob::new(pattern).ignore_case().matches(name.as_bytes());
            patterns.iter().copied().any(matches)
        };
        let mut shown = self.clone();
        // Backup tools on the client's side join this with a file name.
        shown.dir = path::absolute(&self.dir).unwrap_or(shown.dir);
        table::names()
            .filter(|(name, _)| is_wanted(name))
            .map(|(name, setting)| (name, setting.get(&mut shown)))
            .collect()
    }

    /// The settings that have no effect and were given another value than their default.
    pub fn ignored_settings(&self) -> Vec<&'static str> {
        let (mut given, mut usual) = (self.clone(), Self::default());
        let ignored = table::settings().filter(|setting| !setting.has_effect);
        let changed = ignored.filter(|setting| setting.get(&mut given) != setting.get(&mut usual));
        changed.map(|setting| setting.name).collect()
    }

    /// A copy with every change made, or the first refusal.
    ///
    /// As in Redis, all the names are checked before any value.
    pub fn with_changes(
        &self,
        pairs: &[(&[u8], &[u8])],
        protected_allowed: bool,
    ) -> Result<Config, SetError> {
        let mut changes: Vec<(&str, _, _)> = Vec::new();
        for &(given, value) in pairs {
            let (name, setting) =
                table::find(given).ok_or_else(|| SetError::Unknown(one_line(given)))?;
            let refusal = match setting.access {
                Access::Immutable => "can't set immutable config",
                Access::Protected if !protected_allowed => "can't set protected config",
                _ if changes.iter().any(|&(earlier, ..)| earlier == name) => "duplicate parameter",
                _ => {
                    changes.push((name, setting, value));
                    continue;
                }
            };
            return Err(SetError::refused(given, refusal));
        }
        let mut changed = self.clone();
        for (name, setting, value) in changes {
            changed.tls.edits += u64::from(name.starts_with("tls-"));
            setting
                .set(&mut changed, value)
                .map_err(|reason| SetError::refused(name.as_bytes(), reason))?;
        }
        Ok(changed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(pairs: &[(&str, &str)]) -> Result<Config, SetError> {
        let pairs: Vec<_> = pairs.iter().map(|(n, v)| (n.as_bytes(), v.as_bytes())).collect();
        Config::default().with_changes(&pairs, false)
    }

    fn reason(pairs: &[(&str, &str)]) -> String {
        let message = set(pairs).unwrap_err().to_string();
        message.split_once(" - ").unwrap().1.to_owned()
    }

    #[test]
    fn get_lists_each_matching_name_and_alias_once() {
        let found = Config::default().get(&[b"HZ", b"h?", b"list-max-*", b"nothing"]);
        let expected = [
            ("hz", b"10".to_vec()),
            ("list-max-listpack-size", b"-2".to_vec()),
            ("list-max-ziplist-size", b"-2".to_vec()),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn values_come_back_in_redis_spelling() {
        for (name, given, printed) in [
            ("LogLevel", "WARNING", "warning"),
            ("hz", "0", "1"),
            ("hz", "1000", "500"),
            ("proto-max-bulk-len", "1GB", "1073741824"),
            ("hash-max-ziplist-value", "1k", "1000"),
            ("notify-keyspace-events", "KEA", "AKE"),
            ("notify-keyspace-events", "mKnlgd", "gldnKm"),
            ("lazyfree-lazy-expire", "YES", "yes"),
            ("maxmemory", "0mb", "0"),
            ("maxmemory-policy", "NoEviction", "noeviction"),
            ("save", "", ""),
            (
                "client-output-buffer-limit",
                "REPLICA 1mb 1k 5",
                "normal 0 0 0 slave 1048576 1000 5 pubsub 33554432 8388608 60",
            ),
        ] {
            let found = set(&[(name, given)]).unwrap().get(&[name.as_bytes()]);
            assert_eq!(found[0].1, printed.as_bytes(), "{name} {given}");
        }
    }

    #[test]
    fn bad_values_are_refused_with_the_reason() {
        for (name, given, expected) in [
            ("timeout", "1k", "couldn't be parsed into an integer"),
            ("timeout", "-1", "between 0 and 2147483647 inclusive"),
            ("protected-mode", "1", "must be 'yes' or 'no'"),
            ("loglevel", "x", "debug, verbose, notice, warning, nothing"),
            ("proto-max-bulk-len", "-1", "must be a memory value"),
            ("proto-max-bulk-len", "99999999999999999gb", "between"),
            ("client-output-buffer-limit", "normal 1", "Wrong number"),
            ("client-output-buffer-limit", "master 1 1 1", "client class"),
            ("client-output-buffer-limit", "normal 1 1 -1", "soft_seconds"),
            ("notify-keyspace-events", "K?", "Invalid event class"),
            ("save", "60", "Invalid save parameters"),
            ("appendfsync", "sometimes", "everysec, always, no"),
            ("maxmemory-policy", "lru", "volatile-lru, volatile-lfu"),
            ("dynamic-hz", "maybe", "must be 'yes' or 'no'"),
        ] {
            let reason = reason(&[(name, given)]);
            assert!(reason.contains(expected), "{name} {given}: {reason}");
        }
    }

    #[test]
    fn names_are_checked_before_values() {
        let after_bad_value = |name| reason(&[("hz", "x"), (name, "1")]);
        assert_eq!(after_bad_value("port"), "can't set immutable config");
        assert_eq!(after_bad_value("dir"), "can't set protected config");
        assert_eq!(after_bad_value("HZ"), "duplicate parameter");
        assert_eq!(after_bad_value("no\r\npe"), "'no  pe'");
    }

    #[test]
    fn dir_must_be_a_directory_and_is_shown_absolute() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let set_dir = |dir: &[u8]| Config::default().with_changes(&[(b"dir", dir)], true);
        assert_eq!(set_dir(b"/.").unwrap().get(&[b"dir"])[0].1, b"/");
        assert_eq!(
            set_dir(file.path().as_os_str().as_encoded_bytes()).unwrap_err().to_string(),
            "CONFIG SET failed (possibly related to argument 'dir') - Not a directory"
        );
        assert!(Config::default().get(&[b"dir"])[0].1.starts_with(b"/"));
    }
}
