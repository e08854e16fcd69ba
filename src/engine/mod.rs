//! The worker: client state, and the path by which every command runs.
//!
//! A command's handler sees a [`Call`] and its [`Args`]. Everything else that a command entails,
//! from the checks before it to the watches it breaks and the clients it wakes, happens here.

pub mod acl;
mod admission;
mod args;
mod blocking;
mod busy;
mod by_key;
mod call;
mod client;
mod client_memory;
mod clients;
mod command;
mod cores;
mod defrag;
mod dispatch;
mod dry_run;
mod durability;
mod error;
mod feed;
mod housekeeping;
mod inbox;
mod latency;
mod loading;
pub mod log;
mod memory_limit;
mod nested;
mod pause;
mod prefetch;
mod pubsub;
mod queue;
mod reconfigure;
mod registry;
mod renames;
mod replay;
pub mod replication;
mod scrape;
mod server;
mod stats;
mod watches;
mod worker;

pub use args::{Args, Options, Word};
pub use blocking::{Timeout, Wake};
pub use busy::LongRun;
pub use call::Call;
pub use client::{Client, Origin, ReplyMode};
pub use clients::Session;
pub use command::{Access, Categories, Command, Family, Handler, Keys, flags};
pub use cores::{Load, Thread};
pub use dry_run::DryRun;
pub use error::{Error, Result};
pub use feed::Feed;
pub use latency::{History, Stall, Stalls};
pub use loading::Loading;
pub use nested::{ScriptFlags, ScriptRights};
pub use pause::PauseScope;
pub use prefetch::{PREFETCH_WINDOW, prefetch};
pub use pubsub::Topic;
pub use registry::{QUOTED, Registered, Registry, clip};
pub use renames::RenameError;
pub use scrape::{Scrape, Scrapers};
pub use server::{Facts, Server, Wiring, net_settings};
pub use stats::{CommandStats, Totals};
pub use worker::Worker;
