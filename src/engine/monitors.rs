//! MONITOR: clients that are sent a line for each command that runs.

use std::io::Write;

use super::{Call, Client, Command, Error, Server};
use crate::resp::Argv;
use crate::sys::clock;

/// Redis counts a monitor as a kind of replica.
pub(super) const NOT_FOR_MONITORS: Error =
    Error::fixed("ERR Replica can't interact with the keyspace");

impl Server {
    pub fn set_monitoring(&mut self, client: &mut Client, monitoring: bool) {
        if std::mem::replace(&mut client.monitors, monitoring) {
            self.monitors.retain(|&conn| conn != client.conn);
        }
        self.monitors.extend(monitoring.then_some(client.conn));
    }
}

impl Call<'_> {
    /// A command that runs others calls this itself, to be shown before them.
    #[inline]
    pub fn show_to_monitors(&mut self, argv: Argv<'_>) {
        if !self.server.monitors.is_empty() && self.server.loading.is_none() {
            self.tell_monitors(argv);
        }
    }

    fn tell_monitors(&mut self, argv: Argv<'_>) {
        let Some(command) = self.client.last_command else { return };
        let line = self.monitor_line(&self.server.commands.all()[command.index()].spec, argv);
        for &conn in &self.server.monitors {
            if let Some(output) = self.server.clients.push_to(conn) {
                output.status(&line);
            }
        }
    }

    fn monitor_line(&self, command: &Command, argv: Argv<'_>) -> Vec<u8> {
        let source = match (self.client.peer.addresses, &self.server.config.unixsocket) {
            _ if self.client.script.is_some() => "lua".to_owned(),
            (Some((remote, _)), _) => remote.to_string(),
            (None, path) => format!("unix:{}", path.clone().unwrap_or_default().display()),
        };
        let (now, db) = (clock::since_epoch(), self.client.db);
        let mut line = Vec::new();
        _ = write!(line, "{}.{:06} [{db} {source}]", now.as_secs(), now.subsec_micros());
        command.redacted(argv).for_each(|argument| append_quoted(&mut line, argument));
        line
    }
}

/// Tools parse these lines, so the escapes are exactly Redis's.
fn append_quoted(line: &mut Vec<u8>, argument: &[u8]) {
    line.extend(b" \"");
    for &byte in argument {
        match byte {
            b'\'' => line.push(byte),
            0x07 => line.extend(br"\a"),
            0x08 => line.extend(br"\b"),
            _ => line.extend(byte.escape_ascii()),
        }
    }
    line.push(b'"');
}
