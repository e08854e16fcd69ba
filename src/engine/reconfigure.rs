//! Acts on settings that change while the server runs.

use std::fmt::Display;

use super::net_settings;
use super::{Call, Error, Result, Server, Session};
use crate::config::Config;
use crate::link::Outbound;
use crate::net::Identities;
use crate::sys::limits;

fn failed(setting: &str, reason: impl Display) -> Error {
    Error::new(format!(
        "ERR CONFIG SET failed (possibly related to argument '{setting}') - {reason}"
    ))
}

impl Call<'_> {
    /// Puts changed settings into effect, or fails and changes nothing.
    pub fn configure(&mut self, config: Config) -> Result<()> {
        let renewed = (config.tls != self.server.config.tls).then(|| Identities::load(&config.tls));
        let renewed = renewed.transpose().map_err(|error| failed(error.setting, error.reason))?;
        self.prepare_for(&config)?;
        if let Some(identities) = renewed {
            self.server.tls = identities;
        }
        let old = std::mem::replace(&mut self.server.config, config);
        if self.server.config.latency_tracking != old.latency_tracking {
            self.server.restart_latency_tracking();
        }
        if self.server.config.requirepass != old.requirepass {
            self.apply_requirepass();
        }
        if self.server.config.appendonly != old.appendonly {
            self.server.connect_feed(self.db);
        }
        self.server.review_replication(self.db);
        self.db.configure(&self.server.config);
        self.server.slow_log.entries.truncate(self.server.config.slowlog_max_len);
        self.server.client_memory.raise_alarm();
        if (self.server.config.maxmemory, self.server.config.maxmemory_policy)
            != (old.maxmemory, old.maxmemory_policy)
        {
            let used = self.server.counted_memory(self.db);
            self.server.memory_ceiling = if used > self.server.config.maxmemory { used } else { 0 };
        }
        let Server { config, clients, tls, .. } = self.server;
        super::log::set_level(config.loglevel);
        clients.configure(net_settings(config, tls));
        if config.client_output_buffer_limit != old.client_output_buffer_limit
            || config.replication.backlog_size != old.replication.backlog_size
        {
            let others = clients
                .others()
                .map(|Session { client, .. }| (client.conn, client.output_limit(config)));
            for (conn, limit) in others.collect::<Vec<_>>() {
                clients.send(conn, Outbound::Limit(limit));
            }
            self.update_output_limit();
        }
        Ok(())
    }

    /// The steps that can fail. The one that cannot be undone comes last.
    fn prepare_for(&mut self, config: &Config) -> Result<()> {
        let old = &self.server.config;
        let allowed = limits::make_room_for_clients(config.maxclients, self.server.facts.net_cores);
        if allowed < config.maxclients {
            let reason =
                "The operating system is not able to handle the specified number of clients";
            return Err(failed("maxclients", format_args!("{reason}, try with {allowed}")));
        }
        if config.appendonly != old.appendonly && self.server.loading.is_some() {
            return Err(Error::LOADING);
        }
        if config.dir != old.dir {
            if config.appendonly || self.server.persistence.log.is_some() {
                return Err(failed(
                    "dir",
                    "the append-only file cannot move; turn appendonly off first",
                ));
            }
            std::env::set_current_dir(&config.dir).map_err(|error| failed("dir", error))?;
        }
        self.server.switch_log(config).map_err(|error| failed("appendonly", error))
    }
}
