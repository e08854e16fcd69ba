//! Loads data files into a server that has no clients and writes nothing, to see whether they load.
//! The fuzzer runs its commands in such a server too.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::replay::Replayer;
use super::{Facts, Origin, Registry, Server, Wiring};
use crate::config::Config;
use crate::keyspace::{Keyspace, Reaper};
use crate::link::{Bell, Request};
use crate::net::{Backend, Identities};
use crate::persist::load::Piece;
use crate::resp::{ArgBuffer, Cursor, Rope};
use crate::sys::cpus;
use crate::sys::memory::ResidentGauge;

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
            resident: ResidentGauge::open(),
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

    /// Runs a request as if a client had sent it, at the keyspace's time and without blocking.
    /// Returns the reply, and adds to `log` what the append-only file would get.
    pub fn answer(&mut self, args: &ArgBuffer, log: &mut Vec<u8>) -> Vec<u8> {
        let bytes = |rope: &Rope| rope.slices(Cursor::default()).collect::<Vec<_>>().concat();
        let Self { keyspace, server, replayer } = self;
        let request = Request::resolve(args, 0..args.len(), &server.commands.directory);
        (server.feed.active, server.feed.log.open) = (true, true);
        keyspace.ledger.records_removals = true;
        replayer.client.origin = Origin::Network;
        replayer.client.set_user(server.acl.default_user().clone(), true);
        replayer.reply.rope.clear();
        replayer.call(keyspace, server).handle(args, &request);
        replayer.client.origin = Origin::Replay;
        server.feed.log.drain(|writes, _| log.extend(bytes(&std::mem::take(writes))));
        bytes(&replayer.reply.rope)
    }
}
