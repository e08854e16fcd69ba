//! The worker's share of a Prometheus scrape: one INFO, and copies of the histograms.

use std::sync::mpsc;

use super::replay::Replayer;
use super::{Args, Server};
use crate::keyspace::Keyspace;
use crate::link::Request;
use crate::resp::{ArgBuffer, Cursor};
use crate::sys::durations::Durations;
use crate::text::Blob;

#[derive(Debug)]
pub struct Scrape {
    /// INFO's reply.
    pub info: String,
    /// By the name of the command, and of the core.
    pub commands: Vec<(&'static str, Durations)>,
    pub cores: Vec<(String, Durations)>,
}

/// Where requests for a scrape arrive, each with the way back.
pub type Scrapers = mpsc::Receiver<mpsc::Sender<Scrape>>;

impl Server {
    /// The commands that have been timed, unless `latency-tracking` is off.
    pub fn command_durations(&self) -> impl Iterator<Item = (&'static str, &Durations)> {
        let names = self.commands.all().iter().map(|command| command.full_name.as_str());
        let all = names.zip(self.stats.commands.iter().map(|stats| &stats.durations));
        all.filter(|(_, durations)| self.config.latency_tracking && durations.count() > 0)
    }

    pub(super) fn answer_scraper(&mut self, keyspace: &mut Keyspace) {
        let Ok(scraper) = self.scrapers.try_recv() else { return };
        let cores =
            self.cores.all.iter().filter(|core| core.does_io() && self.config.latency_tracking);
        let cores = cores.map(|core| (core.thread.name.clone(), core.durations())).collect();
        let commands = self.command_durations().map(|(name, all)| (name, all.clone())).collect();
        // One that has given up waiting is gone.
        _ = scraper.send(Scrape { info: self.info(keyspace), commands, cores });
    }

    /// Calls INFO's handler directly, so that a scrape shows in no statistics.
    fn info(&mut self, db: &mut Keyspace) -> String {
        let (mut buffer, words) =
            (ArgBuffer::default(), ["info", "default", "cores", "commandstats"]);
        words.iter().for_each(|word| buffer.push(Blob::Borrowed(word.as_bytes())));
        let request = Request::resolve(&buffer, 0..words.len(), &self.commands.directory);
        let info = self.commands.find(b"info").and_then(|command| command.spec.handler);
        let mut client = Replayer::of_files();
        let mut cx = client.call(db, self);
        _ = info.expect("INFO is a command")(&mut cx, Args::new(&request.argv(&buffer), &request));
        let text = client.reply.rope.slices(Cursor::default()).collect::<Vec<_>>().concat();
        String::from_utf8_lossy(&text).into_owned()
    }
}
