//! Loading at start. A thread reads the files and builds the databases; the worker replays logged
//! commands through the one call path, and meanwhile answers clients with LOADING.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::Server;
use super::replay::{Failure, Replayer};
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::link::{Bell, Mailbox, Request, mailbox};
use crate::persist::Position;
use crate::persist::aof::Fault;
use crate::persist::load::{Commands, Piece, Source, TornTail};
use crate::sys::cpus;
use crate::sys::daemon::{self, Phase};

/// Clients wait this long before they are told LOADING, so that with little data none ever is.
const GRACE: Duration = Duration::from_millis(250);
const LOG_EVERY: Duration = Duration::from_secs(2);

enum News {
    Piece(Piece),
    End(io::Result<Option<TornTail>>),
}

pub struct Loading {
    pub started: Instant,
    pub total_bytes: u64,
    loaded_bytes: Arc<AtomicU64>,
    last_logged: Instant,
    /// `None` once it has been read, while a new log gets its base.
    source: Option<Source>,
    news: Mailbox<News>,
    replayer: Option<Box<Replayer>>,
    /// Where the snapshot stands in a replication stream.
    position: Option<Position>,
}

impl Loading {
    /// `bell` is the worker's.
    pub fn start(config: &Config, bell: &Arc<Bell>) -> io::Result<Self> {
        let source = Source::find(config)?;
        let total_bytes = source
            .files()
            .iter()
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum();
        let (post, news) = mailbox(16, bell);
        let loaded_bytes = Arc::new(AtomicU64::new(0));
        let (config, files, progress) = (config.clone(), source.clone(), loaded_bytes.clone());
        cpus::spawn("load", move || {
            let pass_on = |piece| {
                post.send(News::Piece(piece)).then_some(()).ok_or(io::ErrorKind::Interrupted.into())
            };
            post.send(News::End(files.read(&config, &progress, pass_on)));
        })?;
        let (started, source) = (Instant::now(), Some(source));
        Ok(Self {
            started,
            total_bytes,
            loaded_bytes,
            last_logged: started,
            source,
            news,
            replayer: None,
            position: None,
        })
    }

    pub fn loaded_bytes(&self) -> u64 {
        self.loaded_bytes.load(Ordering::Relaxed)
    }

    pub fn percent(&self) -> f64 {
        100.0 * self.loaded_bytes() as f64 / self.total_bytes.max(1) as f64
    }

    pub(super) fn has_news(&self) -> bool {
        self.news.has_news()
    }

    pub(super) fn keeps_clients_waiting(&self) -> bool {
        self.started.elapsed() < GRACE
    }
}

impl Server {
    /// Takes one step of loading. An error is final.
    pub(super) fn load_some(&mut self, keyspace: &mut Keyspace) -> io::Result<()> {
        let Some(loading) = &mut self.loading else { return Ok(()) };
        if loading.last_logged.elapsed() >= LOG_EVERY {
            loading.last_logged = Instant::now();
            tracing::info!("Loading: {:.0}% of {} bytes", loading.percent(), loading.total_bytes);
        }
        match loading.news.take() {
            Some(News::Piece(Piece::Snapshot(loaded))) => {
                if let Some(Source::Snapshot(_)) = loading.source {
                    loading.position = Position::from_aux(&loaded.aux, self.config.databases);
                }
                keyspace.replace_all(loaded.databases, loaded.libraries);
                self.invalidate_all(keyspace);
            }
            Some(News::Piece(Piece::Commands(commands))) => {
                let mut replayer = loading.replayer.take().unwrap_or_else(Replayer::of_files);
                self.replay(keyspace, &mut replayer, &commands)?;
                self.loading.as_mut().expect("no command ends loading").replayer = Some(replayer);
            }
            Some(News::End(torn)) => {
                let source = loading.source.take().expect("loading ends once");
                self.finish_reading(keyspace, source, torn?)?;
            }
            None => {}
        }
        self.end_loading_if_done()
    }

    pub(super) fn replay(
        &mut self,
        keyspace: &mut Keyspace,
        replayer: &mut Replayer,
        commands: &Commands,
    ) -> io::Result<()> {
        let resolve = |(args, _): &(std::ops::Range<usize>, u64)| {
            Request::resolve(&commands.args, args.clone(), &self.commands.directory)
        };
        let requests: Vec<_> = commands.list.iter().map(resolve).collect();
        if let Err(Failure { index, error }) =
            replayer.run(keyspace, self, &commands.args, &requests)
        {
            let (_, offset) = commands.list[index];
            let reason = format!("the write there fails: {error}");
            return Err(Fault::at(&commands.file, offset, reason).into());
        }
        Ok(())
    }

    fn finish_reading(
        &mut self,
        keyspace: &mut Keyspace,
        source: Source,
        torn: Option<TornTail>,
    ) -> io::Result<()> {
        if let Some(torn) = torn {
            self.deal_with_torn_tail(&source, &torn)?;
        }
        if let Some((first, loading)) = source.files().first().zip(self.loading.as_ref()) {
            let from =
                if let Source::Log(location, _) = &source { &location.directory } else { first };
            let keys: usize = keyspace.databases().iter().map(|db| db.len()).sum();
            tracing::info!(
                "Loaded {keys} keys from {} in {:.3?}",
                from.display(),
                loading.started.elapsed()
            );
        }
        keyspace.ledger.changes = 0;
        keyspace.ledger.stats = Default::default();
        self.reset_stats();
        self.persistence.loaded(source, keyspace, &self.config)?;
        if let Some(position) = self.loading.as_ref().and_then(|loading| loading.position) {
            self.resume_history(position);
        }
        self.connect_feed(keyspace);
        self.review_replication(keyspace);
        self.wake_persistence = true;
        Ok(())
    }

    fn deal_with_torn_tail(&self, source: &Source, torn: &TornTail) -> io::Result<()> {
        let (file, start, len) =
            (torn.file.display(), torn.span.start, torn.span.end - torn.span.start);
        let what = format!("{file}: at byte {start}: the last {len} bytes are an unfinished write");
        if !self.config.aof_load_truncated {
            return Err(io::Error::other(format!("{what}, and aof-load-truncated is no")));
        }
        if let Source::Log(..) = source {
            let side = torn.cut_off()?;
            tracing::warn!("{what}; moved them to {}", side.display());
        } else {
            tracing::warn!("{what}; left them out");
        }
        Ok(())
    }

    fn end_loading_if_done(&mut self) -> io::Result<()> {
        if self.persistence.rewrites.failures > 0 {
            return Err(io::Error::other("the append-only file could not be created"));
        }
        let log_is_live = self.persistence.log.as_ref().is_none_or(|log| log.live);
        if self.loading.take_if(|loading| loading.source.is_none() && log_is_live).is_some() {
            tracing::info!("Ready to accept connections on {}", self.facts.addresses);
            daemon::notify(Phase::Ready);
        }
        Ok(())
    }

    /// Whether the databases may still lack data.
    pub(super) fn is_reading_files(&self) -> bool {
        self.loading.as_ref().is_some_and(|loading| loading.source.is_some())
    }
}
