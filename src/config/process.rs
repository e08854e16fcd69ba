//! The settings of the process as a service: where it logs, who supervises it, how it stops.

use super::format::{Format, Parsed, one_of, optional_path, verbatim, yes_no};
use super::setting::Setting;
use super::values::log_level;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Supervision {
    #[default]
    No,
    Upstart,
    Systemd,
    Auto,
}

/// The options of the SHUTDOWN that a signal stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShutdownOptions {
    /// `None` leaves it to the save points.
    pub save: Option<bool>,
    pub now: bool,
    pub force: bool,
}

impl ShutdownOptions {
    fn parse(text: &[u8], _: &Self) -> Parsed<Self> {
        let mut options = Self::default();
        for word in text.to_ascii_lowercase().split(|&byte| byte == b' ') {
            match word {
                b"default" => {}
                b"now" => options.now = true,
                b"force" => options.force = true,
                b"save" | b"nosave" => {
                    let save = word == b"save";
                    if options.save.replace(save) == Some(!save) {
                        let refusal =
                            "shutdown options SAVE and NOSAVE can't be used simultaneously";
                        return Err(refusal.into());
                    }
                }
                _ => {
                    let choices = "default, save, nosave, now, force";
                    return Err(format!("argument(s) must be one of the following: {choices}"));
                }
            }
        }
        Ok(options)
    }

    fn print(&self) -> String {
        let words = [
            ("default", *self == Self::default()),
            ("save", self.save == Some(true)),
            ("nosave", self.save == Some(false)),
            ("now", self.now),
            ("force", self.force),
        ];
        let chosen: Vec<_> = words.iter().filter(|(_, on)| *on).map(|(word, _)| *word).collect();
        chosen.join(" ")
    }
}

pub(super) fn settings() -> Vec<Setting> {
    let supervision = one_of(&[
        ("upstart", Supervision::Upstart),
        ("systemd", Supervision::Systemd),
        ("auto", Supervision::Auto),
        ("no", Supervision::No),
    ]);
    let facility = one_of(&[
        ("user", libc::LOG_USER),
        ("local0", libc::LOG_LOCAL0),
        ("local1", libc::LOG_LOCAL1),
        ("local2", libc::LOG_LOCAL2),
        ("local3", libc::LOG_LOCAL3),
        ("local4", libc::LOG_LOCAL4),
        ("local5", libc::LOG_LOCAL5),
        ("local6", libc::LOG_LOCAL6),
        ("local7", libc::LOG_LOCAL7),
    ]);
    let on_signal = |name, field| {
        let options = Format::new("OPTION ...", ShutdownOptions::parse, ShutdownOptions::print);
        Setting::new(name, field, options).many_words()
    };
    vec![
        Setting::new("daemonize", |c| &mut c.daemonize, yes_no()).immutable().help(
            "Go to the background once listening, unless supervised. The log is then lost \
             without `logfile` or `syslog-enabled`.",
        ),
        Setting::new("supervised", |c| &mut c.supervised, supervision).immutable().help(
            "With `systemd` or `auto`, tell systemd when the data is loaded (`Type=notify`). \
             `upstart` is taken as `no`.",
        ),
        Setting::new("pidfile", |c| &mut c.pidfile, optional_path()).immutable().help(
            "File that holds the process ID while the server runs. Empty for none, or for \
             `/var/run/redis.pid` in the background.",
        ),
        Setting::new("loglevel", |c| &mut c.loglevel, log_level())
            .help("Least important messages to log."),
        Setting::new("logfile", |c| &mut c.logfile, optional_path()).immutable().help(
            "File to append the log to. Rotating it needs no signal. Empty for standard output.",
        ),
        Setting::new("syslog-enabled", |c| &mut c.syslog_enabled, yes_no())
            .immutable()
            .help("Send the log to syslog too."),
        Setting::new("syslog-ident", |c| &mut c.syslog_ident, verbatim("NAME"))
            .immutable()
            .help("The server's name in syslog."),
        Setting::new("syslog-facility", |c| &mut c.syslog_facility, facility)
            .immutable()
            .help("The server's facility in syslog."),
        on_signal("shutdown-on-sigterm", |c| &mut c.shutdown_on_sigterm)
            .help("SHUTDOWN's options for SIGTERM: `save` or `nosave`, `now`, `force`."),
        on_signal("shutdown-on-sigint", |c| &mut c.shutdown_on_sigint).help("The same for SIGINT."),
    ]
}
