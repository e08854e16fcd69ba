//! The settings of snapshots and the append-only file.

use super::format::{
    Format, INT_MAX, Parsed, integer, memory, one_of, read_integer, words, yes_no,
};
use super::setting::Setting;

/// Save once this long has passed and this much has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavePoint {
    pub seconds: u64,
    pub changes: u64,
}

impl SavePoint {
    pub(super) const DEFAULTS: [Self; 3] = [
        Self { seconds: 3600, changes: 1 },
        Self { seconds: 300, changes: 100 },
        Self { seconds: 60, changes: 10_000 },
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AppendFsync {
    Always,
    #[default]
    EverySecond,
    No,
}

fn save_points() -> Format<Vec<SavePoint>> {
    let parse = |text: &[u8], _: &Vec<SavePoint>| -> Parsed<_> {
        let point = |pair: &[&[u8]]| {
            let seconds = read_integer(pair[0], 1, i64::MAX).ok()?;
            Some(SavePoint { seconds, changes: read_integer(pair.get(1)?, 0, i64::MAX).ok()? })
        };
        let points: Option<_> = words(text).chunks(2).map(point).collect();
        points.ok_or("Invalid save parameters".into())
    };
    Format::new("SECONDS CHANGES ...", parse, |points| {
        let pairs: Vec<_> =
            points.iter().map(|at| format!("{} {}", at.seconds, at.changes)).collect();
        pairs.join(" ")
    })
}

fn file_name(setting: &'static str) -> Format<String> {
    let parse = move |text: &[u8], _: &String| match str::from_utf8(text) {
        Ok("") => Err(format!("{setting} can't be empty")),
        Ok(name) if name.contains(['/', '\\']) || matches!(name, "." | "..") => {
            Err(format!("{setting} can't be a path, just a filename"))
        }
        Ok(name) if !name.contains(char::is_control) => Ok(name.to_owned()),
        _ => Err(format!("{setting} must be UTF-8 text with no control characters")),
    };
    Format::new("NAME", parse, String::clone)
}

pub(super) fn settings() -> Vec<Setting> {
    let fsync = one_of(&[
        ("everysec", AppendFsync::EverySecond),
        ("always", AppendFsync::Always),
        ("no", AppendFsync::No),
    ]);
    let ignored = |name, default, why| Setting::without_effect(name, default, yes_no()).help(why);
    vec![
        Setting::new("save", |c| &mut c.save, save_points()).many_words().help(
            "Takes a snapshot once SECONDS have passed with at least CHANGES writes, and at \
             shutdown. Empty for never.",
        ),
        Setting::new("dbfilename", |c| &mut c.dbfilename, file_name("dbfilename"))
            .protected()
            .help("The snapshot's file, in `dir`."),
        Setting::new("rdbcompression", |c| &mut c.rdbcompression, yes_no())
            .help("Compress strings in snapshots."),
        Setting::new(
            "stop-writes-on-bgsave-error",
            |c| &mut c.stop_writes_on_bgsave_error,
            yes_no(),
        )
        .help("While there are save points and the last snapshot has failed, refuse writes."),
        Setting::new("appendonly", |c| &mut c.appendonly, yes_no())
            .help("Log every write before it is acknowledged."),
        Setting::new("appendfsync", |c| &mut c.appendfsync, fsync)
            .help("When the log is synced to disk. `no` leaves it to the kernel."),
        Setting::new("appenddirname", |c| &mut c.appenddirname, file_name("appenddirname"))
            .immutable()
            .help("The log's directory, in `dir`."),
        Setting::new("appendfilename", |c| &mut c.appendfilename, file_name("appendfilename"))
            .immutable()
            .help("What the names of the log's files start with."),
        Setting::new("aof-load-truncated", |c| &mut c.aof_load_truncated, yes_no()).help(
            "Start from a log whose last write was cut short, moving that part to a side file.",
        ),
        Setting::new(
            "auto-aof-rewrite-percentage",
            |c| &mut c.auto_aof_rewrite_percentage,
            integer(0, INT_MAX),
        )
        .help("Rewrites the log once it has grown by this much. 0 for never."),
        Setting::new("auto-aof-rewrite-min-size", |c| &mut c.auto_aof_rewrite_min_size, memory(0))
            .help("The smallest log that is rewritten automatically."),
        ignored("rdbchecksum", true, "Checksums are always written and checked."),
        ignored(
            "rdb-save-incremental-fsync",
            true,
            "A snapshot is always written out as it grows.",
        ),
        ignored(
            "aof-rewrite-incremental-fsync",
            true,
            "A snapshot is always written out as it grows.",
        ),
        ignored("aof-use-rdb-preamble", true, "A log's base is always a snapshot."),
        ignored("no-appendfsync-on-rewrite", false, "Syncing never holds up the worker."),
    ]
}
