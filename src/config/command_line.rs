//! The command line: `ringkv [redis.conf] [--name value...]...`.
//!
//! A flag's values run up to the next `--name`, and may start with a dash (`--bind ::1 -::2`).
//! clap cannot express that, so the settings are split off here and applied as directives.
//! clap lists them in `--help`, and parses everything else.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{env, process};

use clap::{Arg, ArgAction, Command, value_parser};

use super::file::{INCLUDE, Loader, unreadable};
use super::format::Parsed;
use super::renames::RENAME_COMMAND;
use super::setting::Setting;
use super::users::USER;
use super::{Config, table};
use crate::text::split_words;

const FILES: &str = "files";
const STANDARD_INPUT: &str = "-";

/// Why the server should not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// Misuse of the command line, or a request for help or the version.
    #[error(transparent)]
    Usage(#[from] clap::Error),
    #[error("{0}")]
    Invalid(String),
}

impl StartError {
    /// Prints the message and exits: with 0 after help or the version, otherwise with 1.
    pub fn exit(self) -> ! {
        let error = match self {
            Self::Usage(error) => error,
            Self::Invalid(message) => {
                clap::Error::raw(clap::error::ErrorKind::InvalidValue, message + "\n")
            }
        };
        // If the stream is closed there is nowhere left to say so.
        let _ = error.print();
        process::exit(error.use_stderr().into())
    }
}

impl Config {
    /// Reads the file, then standard input if `-` is given, then the flags.
    ///
    /// The first argument is the program's name, as from `std::env::args_os`.
    pub fn from_command_line(args: impl IntoIterator<Item = OsString>) -> Result<Self, StartError> {
        Self::from_arguments(server_command(), args)
    }

    /// The same, with a `command` that adds to the help of [`server_command`].
    pub fn from_arguments(
        command: Command,
        args: impl IntoIterator<Item = OsString>,
    ) -> Result<Self, StartError> {
        let (flags, others) = split_off_flags(args).map_err(StartError::Invalid)?;
        let matches = command.try_get_matches_from(others)?;
        let sources = matches.get_many::<PathBuf>(FILES).unwrap_or_default();
        load(sources.collect(), &flags).map_err(StartError::Invalid)
    }
}

fn load(sources: Vec<&PathBuf>, flags: &[Flag]) -> Parsed<Config> {
    let mut loader = Loader::default();
    let is_piped = |path: &&PathBuf| path.as_os_str() == STANDARD_INPUT;
    let (piped, files): (Vec<_>, Vec<_>) = sources.into_iter().partition(is_piped);
    match files[..] {
        [] => {}
        [path] => {
            let failed = |error| unreadable(path, &error);
            loader.config.config_file = Some(path::absolute(path).map_err(failed)?);
            loader.config.started_in = env::current_dir().map_err(failed)?;
            loader.config.dir.clone_from(&loader.config.started_in);
            loader.load_file(path)?;
        }
        _ => return Err("give one configuration file; settings are written --name value".into()),
    }
    if !piped.is_empty() {
        let mut text = Vec::new();
        io::copy(&mut io::stdin(), &mut text)
            .map_err(|error| unreadable(Path::new(STANDARD_INPUT), &error))?;
        loader.load_text("standard input", &text)?;
    }
    loader.place = "command line".into();
    for flag in flags {
        loader
            .apply(&flag.name, &flag.values)
            .map_err(|reason| format!("command line: {reason}"))?;
    }
    Ok(loader.config)
}

struct Flag {
    name: Vec<u8>,
    values: Vec<Vec<u8>>,
}

impl Flag {
    /// Reads what follows `--`: `name`, `name=value`, or a whole directive such as `port 7000`.
    fn parse(text: &[u8]) -> Parsed<Self> {
        let name_len = text.iter().position(|byte| b"= \t".contains(byte));
        let (name, rest) = text.split_at(name_len.unwrap_or(text.len()));
        let values = match rest {
            [b'=', value @ ..] => vec![value.to_vec()],
            _ => split_words(rest).map_err(|error| format!("command line: {error}"))?,
        };
        let name = name.to_vec();
        Ok(Self { name, values })
    }

    /// redis-server takes a bare `--save` for `--save ""`.
    fn is_bare_save(&self) -> bool {
        self.values.is_empty() && self.name.eq_ignore_ascii_case(b"save")
    }
}

/// Separates the settings from the arguments that clap parses.
fn split_off_flags(args: impl IntoIterator<Item = OsString>) -> Parsed<(Vec<Flag>, Vec<OsString>)> {
    let (mut flags, mut others) = (Vec::<Flag>::new(), Vec::new());
    for arg in args {
        let bytes = arg.as_bytes();
        match (flags.last_mut(), bytes.strip_prefix(b"--")) {
            // A first value may look like anything: `--requirepass --secret--`.
            (Some(flag), _) if flag.values.is_empty() && !flag.is_bare_save() => {
                flag.values.push(bytes.to_vec());
            }
            _ if is_for_clap(&arg) => others.push(arg),
            (_, Some(text)) => flags.push(Flag::parse(text)?),
            (Some(flag), None) => flag.values.push(bytes.to_vec()),
            (None, None) => others.push(arg),
        }
    }
    for flag in flags.iter_mut().filter(|flag| flag.is_bare_save()) {
        flag.values.push(Vec::new());
    }
    Ok((flags, others))
}

fn is_for_clap(arg: &OsStr) -> bool {
    let known = [STANDARD_INPUT, "-h", "--help", "-v", "--version"];
    known.iter().any(|&known| arg == known)
}

/// Describes the server's arguments, for `--help` and shell completions.
pub fn server_command() -> Command {
    let files = Arg::new(FILES)
        .value_name("FILE")
        .action(ArgAction::Append)
        .value_parser(value_parser!(PathBuf))
        .help("A file in redis.conf format, or `-` for standard input. Flags override it.");
    let version = Arg::new("version")
        .short('v')
        .long("version")
        .action(ArgAction::Version)
        .help("Print version");
    let include = Arg::new(INCLUDE)
        .long(INCLUDE)
        .value_name("PATH")
        .help("Read more settings from the files that match PATH");
    let rename = Arg::new(RENAME_COMMAND)
        .long(RENAME_COMMAND)
        .value_names(["COMMAND", "NAME"])
        .help("Give a command another name, or disable it with an empty one");
    let user = Arg::new(USER)
        .long(USER)
        .value_names(["NAME", "RULE"])
        .num_args(1..)
        .help("Declare a user, with rules as for ACL SETUSER");
    let settings = table::GROUPS.iter().flat_map(|(heading, settings)| {
        settings.iter().map(|setting| describe(setting).help_heading(*heading))
    });
    Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .override_usage("ringkv [FILE] [--SETTING VALUE...]...\n       ringkv COMMAND ...")
        .after_help(
            "Examples:\n  ringkv --port 7000 --bind 127.0.0.1 ::1\n  \
             ringkv redis.conf --worker-cpu 2 --net-cores 2 --net-cpus 3,4",
        )
        .disable_version_flag(true)
        .max_term_width(100)
        .args([files, include, rename, user, version])
        .args(settings)
}

fn describe(setting: &Setting) -> Arg {
    let (description, default) = (setting.description(), setting.default_text());
    let most_values = if setting.many_words { usize::MAX } else { 1 };
    Arg::new(setting.name)
        .long(setting.name)
        .value_name(setting.hint.clone())
        .num_args(1..=most_values)
        .hide(!setting.has_effect)
        .help(format!("{description} [default: {default}]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(args: &[&str]) -> Result<Config, StartError> {
        Config::from_command_line(["ringkv"].iter().chain(args).map(OsString::from))
    }

    #[test]
    fn no_arguments_give_the_defaults() {
        assert_eq!(parse(&[]).unwrap(), Config::default());
    }

    #[test]
    fn flags_override_the_file_and_earlier_flags() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "port 1\nhz 20").unwrap();
        let config = parse(&[file.path().to_str().unwrap(), "--port", "2", "--port", "3"]).unwrap();
        assert_eq!((config.port, config.hz), (3, 20));
        assert_eq!(config.config_file.as_deref(), Some(file.path()));
    }

    #[test]
    fn values_are_grouped_as_redis_server_groups_them() {
        let expected = parse(&["--bind", "127.0.0.1", "-::1", "--save", "", "--hz", "7"]).unwrap();
        assert_eq!((expected.bind.len(), expected.hz), (2, 7));
        for args in [
            &["--bind", "127.0.0.1 -::1", "--save", "--HZ", "7"][..],
            &["--bind 127.0.0.1 -::1", "--hz=7", "--save"],
        ] {
            assert_eq!(parse(args).unwrap(), expected, "{args:?}");
        }
    }

    #[test]
    fn a_value_may_start_with_dashes_or_hold_spaces() {
        let config = parse(&["--list-max-ziplist-size", "-5", "--requirepass", "--a 'b"]).unwrap();
        assert_eq!(config.list_max_listpack_size, -5);
        assert_eq!(config.requirepass, b"--a 'b");
    }

    #[test]
    fn mistakes_are_explained() {
        for (args, expected) in [
            (&["--prot", "1"][..], "nearest valid name is 'port'"),
            (&["--port"], "needs a value"),
            (&["--port", "1", "2"], "takes one value"),
            (&["port", "1"], "one configuration file"),
            (&["/no/such.conf"], "can't read '/no/such.conf'"),
            (&["-p", "1"], "unexpected argument '-p'"),
        ] {
            let message = parse(args).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn help_lists_every_setting_that_has_an_effect() {
        let help = parse(&["--port", "1", "--help"]).unwrap_err().to_string();
        for setting in table::settings() {
            assert_eq!(help.contains(&format!("--{} <", setting.name)), setting.has_effect);
        }
    }

    #[test]
    fn help_and_version_are_not_failures() {
        for flag in ["-h", "--help", "-v", "--version"] {
            let outcome = parse(&[flag]);
            assert!(matches!(outcome, Err(StartError::Usage(error)) if !error.use_stderr()));
        }
    }
}
