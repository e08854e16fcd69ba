//! Directives, and the redis.conf files that hold one on each line.
//!
//! A flag is a directive too, so both get the same checks. Errors say where and why but never
//! quote a value, because a line that failed to parse may hold a password anywhere.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::format::{Parsed, as_path, os_reason};
use super::renames::{RENAME_COMMAND, Rename};
use super::users::{USER, UserLine};
use super::{Config, table};
use crate::text::{Glob, split_words};

pub(super) const INCLUDE: &str = "include";
pub(super) const SAVE: &str = "save";
/// Settings whose value may be a password, which a missing space makes part of the name.
const SECRETS: [&str; 3] = ["requirepass", "masterauth", "primaryauth"];
/// Reached in practice only by files that include each other.
const MAX_INCLUDE_DEPTH: usize = 16;
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Applies directives to a `Config`, later ones over earlier ones.
#[derive(Default)]
pub(super) struct Loader {
    pub config: Config,
    /// Where the directive being applied comes from.
    pub place: String,
    depth: usize,
    /// Whether a `save` directive has been seen.
    saves: bool,
}

impl Loader {
    pub fn load_file(&mut self, path: &Path) -> Parsed<()> {
        let text = fs::read(path).map_err(|error| unreadable(path, &error))?;
        self.load_text(&path.to_string_lossy(), &text)
    }

    pub fn load_text(&mut self, source: &str, text: &[u8]) -> Parsed<()> {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        for (number, line) in (1_u64..).zip(text.split(|&byte| byte == b'\n')) {
            self.place = format!("{source}:{number}");
            self.load_line(line.trim_ascii())
                .map_err(|reason| format!("{source}:{number}: {reason}"))?;
        }
        Ok(())
    }

    fn load_line(&mut self, line: &[u8]) -> Parsed<()> {
        // Either would make a file that starts with a comment pass for one that sets nothing.
        if line.contains(&b'\r') {
            return Err("a line ends in CR alone; save the file with LF or CRLF line ends".into());
        }
        if line.contains(&0) {
            return Err("there is a NUL byte; save the file as UTF-8, not UTF-16".into());
        }
        if line.starts_with(b"#") {
            return Ok(());
        }
        let words = split_words(line).map_err(|error| error.to_string())?;
        match words.split_first() {
            Some((name, values)) => self.apply(name, values),
            None => Ok(()),
        }
    }

    pub fn apply(&mut self, name: &[u8], values: &[Vec<u8>]) -> Parsed<()> {
        if name.eq_ignore_ascii_case(INCLUDE.as_bytes()) {
            return match values {
                [pattern] => self.include(pattern),
                _ => Err(wrong_count(INCLUDE, values)),
            };
        }
        if name.eq_ignore_ascii_case(RENAME_COMMAND.as_bytes()) {
            self.config.renames.push(Rename::parse(values, &self.place)?);
            return Ok(());
        }
        if name.eq_ignore_ascii_case(b"loadmodule") {
            return Err("'loadmodule' is not supported. There are no modules.".into());
        }
        if name.eq_ignore_ascii_case(USER.as_bytes()) {
            values.first().ok_or_else(|| wrong_count(USER, values))?;
            self.config.users.push(UserLine { place: self.place.clone(), words: values.to_vec() });
            return Ok(());
        }
        let (name, setting) = table::find(name).ok_or_else(|| unknown(name))?;
        if values.is_empty() || (values.len() > 1 && !setting.many_words) {
            return Err(wrong_count(name, values));
        }
        let mut text = values.join(&b' ');
        // The first `save` replaces the default, later ones add to it, and an empty one clears all.
        if name == SAVE && std::mem::replace(&mut self.saves, true) && !text.is_empty() {
            text = [setting.get(&mut self.config), text].join(&b' ');
        }
        setting.set(&mut self.config, &text).map_err(|reason| {
            if has_comment(values) {
                wrong_count(name, values)
            } else {
                format!("bad value for '{name}': {reason}")
            }
        })
    }

    fn include(&mut self, pattern: &[u8]) -> Parsed<()> {
        if self.depth == MAX_INCLUDE_DEPTH {
            return Err("includes nest too deeply; does a file include itself?".into());
        }
        // Redis changes directory as soon as it reads `dir`, so later includes start from there.
        let pattern = self.config.dir.join(as_path(pattern));
        let paths = expand(&pattern).map_err(|error| unreadable(&pattern, &error))?;
        self.depth += 1;
        let outcome = paths.iter().try_for_each(|path| self.load_file(path));
        self.depth -= 1;
        outcome
    }
}

/// The files that `pattern` names, sorted. Any of its components may have wildcards, and those
/// may match nothing.
fn expand(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    let has_wildcard = |text: &[u8]| text.iter().any(|byte| b"*?[".contains(byte));
    if !has_wildcard(pattern.as_os_str().as_bytes()) || pattern.exists() {
        return Ok(vec![pattern.to_owned()]);
    }
    let (Some(parent), Some(wanted)) = (pattern.parent(), pattern.file_name()) else {
        return Ok(Vec::new());
    };
    let wanted = wanted.as_bytes();
    let mut paths = Vec::new();
    for directory in expand(parent)?.iter().filter(|path| path.is_dir()) {
        for entry in fs::read_dir(directory)? {
            let name = entry?.file_name();
            // As in a shell, wildcards skip hidden files, such as an editor's backups.
            let hidden = name.as_bytes().starts_with(b".") && !wanted.starts_with(b".");
            if !hidden && Glob::new(wanted).matches(name.as_bytes()) {
                paths.push(directory.join(name));
            }
        }
    }
    paths.sort();
    Ok(paths)
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("can't read '{}': {}", path.display(), os_reason(error))
}

fn has_comment(values: &[Vec<u8>]) -> bool {
    values.iter().skip(1).any(|word| word.starts_with(b"#"))
}

fn wrong_count(name: &str, values: &[Vec<u8>]) -> String {
    let advice = match values {
        [] => "it needs a value",
        _ if has_comment(values) => "a comment needs a line of its own",
        _ => "it takes one value, in quotes if that has spaces",
    };
    format!("wrong number of arguments for '{name}': {advice}")
}

fn unknown(given: &[u8]) -> String {
    // Only what looks like a name is shown: in `masterauth=secret` the value is part of the word.
    let given: String = given
        .iter()
        .take(64)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect();
    let likeness = |name: &str| strsim::jaro_winkler(&given, name);
    let nearest = table::names()
        .map(|(name, _)| name)
        .chain([INCLUDE, RENAME_COMMAND, USER])
        .max_by(|left, right| likeness(left).total_cmp(&likeness(right)))
        .unwrap_or(INCLUDE);
    if given.starts_with(nearest) && (given == nearest || SECRETS.contains(&nearest)) {
        return format!("'{nearest}' must be followed by a space, then its value");
    }
    format!("unknown setting '{given}'; the nearest valid name is '{nearest}'")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Parsed<Config> {
        let mut loader = Loader::default();
        loader.load_text("test.conf", text.as_bytes())?;
        Ok(loader.config)
    }

    #[test]
    fn an_untidy_file_loads_like_a_clean_one() {
        let clean = load("port 7000\nrequirepass 'a #b'\nproto-max-bulk-len 2097152").unwrap();
        let untidy = "\u{feff}PORT\t1\r\n\r\n  # it's a comment\r\nPort 7000 \r\n\
                      \trequirepass \"a\\x20#b\"\r\nproto-max-bulk-len 2MB\r\n";
        assert_eq!(load(untidy).unwrap(), clean);
        assert_eq!((clean.port, &clean.requirepass[..]), (7000, &b"a #b"[..]));
    }

    #[test]
    fn start_up_settings_are_read_and_printed() {
        for (name, given, printed) in [
            ("bind", "LocalHost -::1 * -::*", "127.0.0.1 -::1 * -::*"),
            ("bind", "''", ""),
            ("unixsocketperm", "0770", "770"),
            ("net-cpus", "8,2-4", "8,2,3,4"),
            ("net-cores", "0", "0"),
            ("busy-poll-us", "AUTO", "auto"),
            ("shutdown-on-sigint", "NOW nosave", "nosave now"),
            ("cluster-enabled", "NO", "no"),
            ("oom-score-adj-values", "1 2 3", "1 2 3"),
        ] {
            let found = load(&format!("{name} {given}")).unwrap().get(&[name.as_bytes()]);
            assert_eq!(found[0].1, printed.as_bytes(), "{name} {given}");
        }
    }

    #[test]
    fn errors_name_the_file_the_line_and_the_cause() {
        for (line, cause) in [
            ("prot 1", "nearest valid name is 'port'"),
            ("max_clients 1", "nearest valid name is 'maxclients'"),
            ("inclde x", "nearest valid name is 'include'"),
            ("port=1", "'port' must be followed by a space"),
            ("port", "needs a value"),
            ("port 1 # why", "a comment needs a line of its own"),
            ("port 65536", "between 0 and 65535"),
            ("logfile \"x", "unbalanced quotes"),
            ("bind 1.2.3", "must be an IP address"),
            ("unixsocketperm 1000", "octal"),
            ("net-cores 129", "between 0 and 128"),
            ("net-cpus 3-2", "must list CPUs"),
            ("net-cpus 0-99999999999", "must list CPUs"),
            ("net-cpus 1-3,2", "CPU 2 is listed twice"),
            ("save 3600", "Invalid save parameters"),
            ("save 60 1 # why", "a comment needs a line of its own"),
            ("# mine\rrequirepass x\r", "ends in CR alone"),
            ("#\0 \0m\0", "not UTF-16"),
            ("cluster-enabled yes", "only no is supported. There is no cluster mode."),
            ("loadmodule /a.so b", "There are no modules"),
            ("rename-command CONFIG", "a command and its new name"),
            ("rename_command CONFIG x", "nearest valid name is 'rename-command'"),
            ("shutdown-on-sigterm save nosave", "simultaneously"),
        ] {
            let error = load(&format!("hz 5\n\n{line}")).unwrap_err();
            assert!(error.starts_with("test.conf:3: "), "{error}");
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn errors_never_echo_a_password() {
        for line in [
            "requirepass hunter2 hunter2",
            "requirepass 'hunter2",
            "requirpass hunter2",
            "masterauth=hunter2",
            "requirepasshunter2",
            "bind ::1 requirepass hunter2",
        ] {
            assert!(!load(line).unwrap_err().contains("hunter2"), "{line}");
        }
    }

    #[test]
    fn includes_apply_in_place_and_in_name_order() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("conf.d")).unwrap();
        for (name, text) in [
            ("conf.d/b.conf", "port 2\nhz 2"),
            ("conf.d/a.conf", "port 1\ntimeout 1"),
            ("conf.d/.hidden.conf", "nonsense"),
            ("loop.conf", "include loop.conf"),
        ] {
            fs::write(dir.path().join(name), text).unwrap();
        }
        let load_in_dir = |text| load(&format!("dir {:?}\n{text}", dir.path()));
        let config = load_in_dir("include conf.?/*.conf\ninclude none/*\nhz 3").unwrap();
        assert_eq!((config.port, config.timeout, config.hz), (2, 1, 3));
        let error_of = |text| load_in_dir(text).unwrap_err();
        assert!(error_of("include none.conf").contains("No such file"));
        assert!(error_of("include loop.conf").contains("include itself"));
    }
}
