//! `ringkv check`: loads data files as a server would, says what they hold, and repairs a log.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::config::Config;
use crate::engine::{DryRun, Registry};
use crate::keyspace::Keyspace;
use crate::persist::aof::Fault;
use crate::persist::load::{Piece, Source};
use crate::persist::rdb::Loaded;
use crate::persist::repair;
use crate::types::Kind;

/// Whatever its server's limits were, a file must not look damaged for passing the default ones.
const MOST_DATABASES: usize = 16_384;
const LONGEST_STRING: usize = u32::MAX as usize;

static COMMANDS: LazyLock<Registry> = LazyLock::new(|| Registry::new(crate::commands::FAMILIES));

pub fn command() -> Command {
    let path = Arg::new("FILE_OR_DIR")
        .required(true)
        .value_parser(value_parser!(PathBuf))
        .help("A snapshot, an append-only file or its directory, or a server's `dir`");
    let repair = Arg::new("repair").long("repair").action(ArgAction::SetTrue).help(
        "Cut an append-only file back to its last sound write, and move the rest to side files",
    );
    Command::new("check")
        .about("Verify data files and summarise what they hold")
        .after_help("The exit status is 0 if all is sound or has been repaired, and 1 if not.")
        .args([path, repair])
}

pub fn run(arguments: &ArgMatches) -> ExitCode {
    let path = arguments.get_one::<PathBuf>("FILE_OR_DIR").expect("it is required");
    match check_all(path, arguments.get_flag("repair")) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("ringkv: {}: {error}", path.display()),
    }
    ExitCode::FAILURE
}

/// A reader that has left must not stop a repair half way.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Returns whether all is sound in the end.
fn check_all(path: &Path, may_repair: bool) -> io::Result<bool> {
    let mut sound = true;
    for source in repair::sources_at(path)? {
        let _claim = may_repair.then(|| repair::claim(&source)).transpose()?;
        sound &= check(&source, may_repair)?;
    }
    Ok(sound)
}

fn check(source: &Source, may_repair: bool) -> io::Result<bool> {
    let config = Config {
        databases: MOST_DATABASES,
        proto_max_bulk_len: LONGEST_STRING,
        ..Config::default()
    };
    loop {
        let Err(error) = load(source, &config, DryRun::new(&config, &COMMANDS)?) else {
            say("  sound");
            return Ok(true);
        };
        say(format_args!("  damaged: {error}"));
        let Some(fault) = Fault::behind(&error) else {
            say("  only a file of commands can be repaired; restore this one from a backup");
            return Ok(false);
        };
        let tails = repair::tails_from(source, fault)?;
        if !may_repair || tails.is_empty() {
            let bytes: u64 = tails.iter().map(|tail| tail.span.end - tail.span.start).sum();
            say(format_args!("  --repair would move the last {bytes} bytes to side files"));
            return Ok(false);
        }
        for tail in tails {
            let (bytes, side) = (tail.span.end - tail.span.start, tail.cut_off()?);
            say(format_args!("  moved {bytes} bytes to {}", side.display()));
        }
    }
}

/// Describes the files, and the data if all of it loads.
fn load(source: &Source, config: &Config, mut run: DryRun) -> io::Result<()> {
    if let Source::Log(location, _) = source {
        say(location.manifest().display());
    }
    for file in source.files() {
        let size = file.metadata().map_or("missing".into(), |file| format!("{} bytes", file.len()));
        say(format_args!("{}: {size}", file.display()));
    }
    let mut commands = 0;
    let torn = source.read(config, &Default::default(), |piece| {
        match &piece {
            Piece::Snapshot(loaded) => describe_snapshot(loaded),
            Piece::Commands(piece) => commands += piece.list.len(),
        }
        run.apply(piece)
    })?;
    if !matches!(source, Source::Snapshot(_)) {
        say(format_args!("  commands: {commands}"));
    }
    describe_data(&run.keyspace);
    let Some(torn) = torn else { return Ok(()) };
    Err(Fault::at(&torn.file, torn.span.start, "the last write is unfinished").into())
}

fn describe_snapshot(loaded: &Loaded) {
    let writer = ["ringkv", "valkey", "redis"].into_iter().find_map(|server| {
        let field = format!("{server}-ver");
        let (_, version) = loaded.aux.iter().find(|(name, _)| name == field.as_bytes())?;
        Some(format!(" by {server} {}", version.escape_ascii()))
    });
    let Loaded { version, keys, expired_keys, .. } = loaded;
    let writer = writer.unwrap_or_default();
    say(format_args!("  snapshot: {version}{writer}, keys={keys}, expired={expired_keys}"));
}

fn describe_data(keyspace: &Keyspace) {
    for (db, keys) in keyspace.databases().iter().enumerate().filter(|(_, keys)| !keys.is_empty()) {
        let mut line = format!("  db{db}: keys={}, expires={}", keys.len(), keys.volatile());
        for kind in Kind::ALL {
            match keys.iter().filter(|entry| entry.kind() == kind).count() {
                0 => {}
                count => line += &format!(", {}={count}", kind.name()),
            }
        }
        say(line);
    }
    match keyspace.libraries().sources().len() {
        0 => {}
        count => say(format_args!("  libraries of functions: {count}")),
    }
}
