//! The thread that writes the log, so that the worker never waits for the disk.
//!
//! All that arrives while it is busy goes into its next commit, which under `appendfsync always`
//! makes one sync serve many clients. A commit that fails is tried again until it succeeds, and
//! until then is not reported stored.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Store;
use crate::config::AppendFsync;
use crate::link::{Bell, Mailbox, Post, mailbox};
use crate::persist::disk::{Disk, DiskFile};
use crate::resp::{Cursor, Rope};
use crate::sys::cpus;

const RETRY_AFTER: Duration = Duration::from_millis(100);
const SYNC_EVERY: Duration = Duration::from_secs(1);

/// What must be done in order.
enum Job {
    /// Commands, with the offset in the stream of writes at which they end.
    Append(Rope, u64),
    Rotate,
    Install(PathBuf),
    Restart,
}

enum Order {
    Job(Job),
    Policy(AppendFsync),
    SyncNow(mpsc::Sender<io::Result<()>>),
}

pub enum Progress {
    /// All up to this offset is as safe as `appendfsync` asks. The rope is for reuse.
    Stored(u64, Rope),
    /// All up to this offset is on the disk.
    Synced(u64),
    /// Nothing more is stored until this passes.
    Failing(io::Error),
    /// What was reported stored may not have reached the disk.
    SyncFailed(String),
    Installed(io::Result<()>),
}

pub struct Appender {
    orders: mpsc::Sender<Order>,
    pub progress: Mailbox<Progress>,
    thread: JoinHandle<()>,
}

impl Appender {
    /// `keep` is dropped when the thread ends.
    pub fn start<D: Disk>(
        store: Store<D>,
        policy: AppendFsync,
        bell: &Arc<Bell>,
        keep: impl Send + 'static,
    ) -> io::Result<Self> {
        let (orders, queue) = mpsc::channel();
        let (post, progress) = mailbox(1024, bell);
        let (jobs, last_sync) = (VecDeque::new(), Instant::now());
        let thread = Thread {
            store,
            policy,
            post,
            jobs,
            failing: false,
            stored: 0,
            synced: 0,
            last_sync,
            syncing: None,
        };
        let thread = cpus::spawn("aof", move || {
            thread.run(&queue);
            drop(keep);
        })?;
        Ok(Self { orders, progress, thread })
    }

    /// Returns the thread, which makes a last attempt to write and ends.
    pub fn stop(self) -> JoinHandle<()> {
        self.thread
    }

    fn order(&self, order: Order) {
        self.orders.send(order).expect("the thread outlives the appender");
    }

    pub fn append(&self, commands: Rope, end: u64) {
        self.order(Order::Job(Job::Append(commands, end)));
    }

    pub fn rotate(&self) {
        self.order(Order::Job(Job::Rotate));
    }

    pub fn install(&self, snapshot: PathBuf) {
        self.order(Order::Job(Job::Install(snapshot)));
    }

    pub fn restart(&self) {
        self.order(Order::Job(Job::Restart));
    }

    pub fn set_policy(&self, policy: AppendFsync) {
        self.order(Order::Policy(policy));
    }

    /// Waits until all so far is on the disk.
    pub fn sync_now(&self) -> io::Result<()> {
        let (answer, outcome) = mpsc::channel();
        self.order(Order::SyncNow(answer));
        outcome.recv().expect("the thread answers")
    }
}

struct Thread<D: Disk> {
    store: Store<D>,
    policy: AppendFsync,
    post: Post<Progress>,
    /// Not empty for long unless a commit is failing.
    jobs: VecDeque<Job>,
    /// Whether the worker has been told that it is.
    failing: bool,
    stored: u64,
    synced: u64,
    last_sync: Instant,
    /// A sync running beside the writes, and the offset that it covers.
    syncing: Option<(JoinHandle<io::Result<()>>, u64)>,
}

impl<D: Disk> Thread<D> {
    fn run(mut self, orders: &mpsc::Receiver<Order>) {
        loop {
            let has_timer = !self.jobs.is_empty()
                || self.policy != AppendFsync::No && self.synced < self.stored;
            let first =
                match orders.recv_timeout(if has_timer { RETRY_AFTER } else { Duration::MAX }) {
                    Err(mpsc::RecvTimeoutError::Disconnected) => break,
                    first => first.ok(),
                };
            let mut waiting = None;
            for order in first.into_iter().chain(orders.try_iter()) {
                match order {
                    Order::Job(job) => self.jobs.push_back(job),
                    Order::Policy(policy) => self.policy = policy,
                    Order::SyncNow(answer) => waiting = Some(answer),
                }
            }
            let outcome = if waiting.is_some() { self.finish() } else { self.work() };
            // What was never reported stored is written again, so its failed sync does no harm.
            if let Some(reason) =
                self.store.take_sync_failure().filter(|_| self.synced < self.stored)
            {
                self.post.send(Progress::SyncFailed(reason));
            }
            match (waiting, outcome) {
                (Some(answer), outcome) => _ = answer.send(outcome),
                (None, Err(error)) if !self.failing => {
                    self.failing = true;
                    self.post.send(Progress::Failing(error));
                }
                (None, _) => {}
            }
            self.sync_in_background();
        }
        if let Err(error) = self.finish() {
            tracing::warn!("The end of the append-only file could not be written: {error}");
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        self.work()?;
        self.store.sync()
    }

    fn work(&mut self) -> io::Result<()> {
        loop {
            self.commit()?;
            match self.jobs.pop_front() {
                Some(Job::Rotate) => {
                    if let Err(error) = self.store.rotate() {
                        tracing::warn!("Cannot start a new part of the append-only file: {error}");
                    }
                }
                Some(Job::Install(snapshot)) => {
                    _ = self.post.send(Progress::Installed(self.store.install(&snapshot)))
                }
                Some(Job::Restart) => self.store.restart(),
                _ => return Ok(()),
            }
        }
    }

    /// Commits the appends at the front of the queue as one.
    fn commit(&mut self) -> io::Result<()> {
        let ropes = self.jobs.iter().map_while(|job| match job {
            Job::Append(rope, _) => Some(rope),
            _ => None,
        });
        let (count, sync) = (ropes.clone().count(), self.policy == AppendFsync::Always);
        if count == 0 {
            return Ok(());
        }
        self.store.commit(ropes.flat_map(|rope| rope.slices(Cursor::default())), sync)?;
        if let Some(Job::Append(rope, end)) = self.jobs.drain(..count).next_back() {
            (self.stored, self.failing) = (end, false);
            self.post.send(Progress::Stored(end, rope));
        }
        if sync {
            self.report_synced(self.stored);
        }
        Ok(())
    }

    fn report_synced(&mut self, offset: u64) {
        self.synced = self.synced.max(offset);
        self.post.send(Progress::Synced(self.synced));
    }

    /// Syncs about once a second, on yet another thread, so that writes need not wait for it.
    fn sync_in_background(&mut self) {
        if let Some((thread, offset)) = self.syncing.take_if(|(thread, _)| thread.is_finished()) {
            match thread.join().expect("syncing does not panic") {
                Ok(()) => self.report_synced(offset),
                Err(error) => _ = self.post.send(Progress::SyncFailed(error.to_string())),
            }
        }
        let due = self.synced < self.stored && self.last_sync.elapsed() >= SYNC_EVERY;
        if due && self.policy != AppendFsync::No && self.syncing.is_none() {
            self.last_sync = Instant::now();
            let file = self.store.file();
            match cpus::spawn("aof-sync", move || file.sync()) {
                Ok(thread) => self.syncing = Some((thread, self.stored)),
                Err(error) => _ = self.post.send(Progress::SyncFailed(error.to_string())),
            }
        }
    }
}
