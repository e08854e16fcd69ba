//! Loads data files into a server that has no clients and writes nothing, to see whether they load.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::replay::Replayer;
use super::{Facts, Registry, Server, Wiring};
use crate::config::Config;
use crate::keyspace::{Keyspace, Reaper};
use crate::link::Bell;
use crate::net::{Backend, Identities};
use crate::persist::load::Piece;
use crate::sys::cpus;

pub struct DryRun {
    pub keyspace: Keyspace,
    server: Server,
    replayer: Box<Replayer>,
}

impl DryRun {
    pub fn new(config: &Config, commands: &'static Registry) -> io::Result<Self> {
        let config = Config { save: Vec::new(), appendonly: false, ..config.clone() };
        let (reaper, reap) = Reaper::new();
        cpus::spawn("free", reap)?;
        let facts = Facts {
            threads: Vec::new(),
            started: Instant::now(),
            run_id: String::new(),
            backend: Backend::Epoll,
            net_cores: 0,
            traffic: Vec::new(),
            startup_memory: 0,
            addresses: String::new(),
            describe_client: |_| String::new(),
        };
        let wiring = Wiring {
            scrapers: std::sync::mpsc::channel().1,
            ends: Vec::new(),
            bell: Arc::new(Bell::new()?),
            terminate: Arc::default(),
            own_network: None,
        };
        let tls = Identities::default();
        Ok(Self {
            keyspace: Keyspace::new(&config, reaper),
            server: Server::new(config, tls, facts, commands, wiring)?,
            replayer: Replayer::of_files(),
        })
    }

    pub fn apply(&mut self, piece: Piece) -> io::Result<()> {
        match piece {
            Piece::Snapshot(loaded) => {
                self.keyspace.replace_all(loaded.databases, loaded.libraries)
            }
            Piece::Commands(commands) => {
                self.server.replay(&mut self.keyspace, &mut self.replayer, &commands)?
            }
        }
        Ok(())
    }
}
